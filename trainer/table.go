package trainer

import (
	"fmt"
	"math"
	"strings"
	"text/tabwriter"

	"eshop/predictor/policy"
	"eshop/trainer/score"
)

// Table lays the test scores out for a terminal, beside the rule's and the paper's.
func (r Result) Table() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Scores on %d unseen UEs (%d reports, %d handovers)\n\n", r.Test.UEs, r.Test.Reports, r.Test.Handovers)
	table := tabwriter.NewWriter(&text, 0, 0, 3, ' ', tabwriter.AlignRight)
	row := func(name, format string, figures ...score.Figure) {
		cells := fmt.Sprintf("%-22s\t", name)
		for _, figure := range figures {
			if math.IsNaN(float64(figure)) {
				cells += "-\t"
			} else {
				cells += fmt.Sprintf(format+"\t", figure)
			}
		}
		_, _ = fmt.Fprintln(table, cells) // a Builder does not fail
	}
	none := score.Figure(math.NaN())
	_, _ = fmt.Fprintf(table, "\t%s model\trule %d dB\ttuned rule\tpaper LOS\tpaper NLOS\t\n", r.Preset, policy.DefaultRuleDB)
	ours, los, nlos := r.Model.Countdown, score.PaperLOS, score.PaperNLOS
	row("R²", "%.3f", ours.R2, none, none, los.R2, nlos.R2)
	row("Explained variance", "%.3f", ours.EVS, none, none, los.EVS, nlos.EVS)
	row("MAPE, %", "%.2f", ours.MAPE, none, none, los.MAPE, nlos.MAPE)
	row("MAE, s", "%.3f", ours.MAE, none, none, los.MAE, nlos.MAE)
	row("RMSE, s", "%.3f", ours.RMSE, none, none, los.RMSE, nlos.RMSE)
	row("Ready", "%.3f", r.Model.Triggers.Ready, r.Rule.Ready, r.TunedRule.Ready, none, none)
	row("Held per handover, ms", "%.0f", r.Model.Triggers.HeldMs, r.Rule.HeldMs, r.TunedRule.HeldMs, none, none)
	row("Wasted per handover", "%.3f", r.Model.Triggers.Wasted, r.Rule.Wasted, r.TunedRule.Wasted, none, none)
	_ = table.Flush()
	return text.String() + "\n" + strings.Join(r.notes(), "\n") + "\n"
}

// fewHandovers is where the standard error of a readiness near 0.9 passes 0.02.
const fewHandovers = 200

func (r Result) notes() []string {
	notes := []string{
		verdict(r.Model.Triggers, r.TunedRule),
		fmt.Sprintf("The tuned rule prepares at %g dB. It and the model were set on %d other UEs, for a readiness of %g.",
			r.RuleChoice.Point.Enter, r.Validation.UEs, r.ReadyGoal),
	}
	if !r.ModelChoice.Reached {
		notes = append(notes, fmt.Sprintf("That goal is out of the model's reach, so it uses its readiest setting, which gave %.3f there.", r.ModelChoice.Validation.Ready))
	}
	if r.Model.Countdown.R2 < 0.1 {
		notes = append(notes, "The countdown is little or no better than always guessing its mean.")
	}
	if unfit := r.Model.Unfit.Cell + r.Model.Unfit.Interval; unfit > 0 {
		notes = append(notes, fmt.Sprintf("The rule stood in on %d reports, from a cell or at a rate that the model was not trained on.", unfit))
	}
	if r.Test.Handovers < fewHandovers {
		notes = append(notes, "With so few handovers, these scores are rough.")
	}
	return append(notes, "The paper's figures come from its own simulator, not from this data.")
}

func verdict(model, rule score.Triggers) string {
	compare := func(ours, theirs score.Figure, more, same, less string) string {
		switch {
		case ours > theirs:
			return more
		case ours < theirs:
			return less
		}
		return same
	}
	return fmt.Sprintf("Against the tuned rule, the model is ready %s, holds targets %s, and wastes %s preparations.",
		compare(model.Ready, rule.Ready, "more often", "as often", "less often"),
		compare(model.HeldMs, rule.HeldMs, "for longer", "as long", "for less time"),
		compare(model.Wasted, rule.Wasted, "more", "as many", "fewer"))
}
