package evaluate

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"eshop/trainer/score"
)

// rows names the figures, in the order of score.Figures.List.
var rows = []struct{ name, format string }{
	{"R²", "%.3f"}, {"Explained variance", "%.3f"}, {"MAPE, % (countdowns above 0)", "%.1f"}, {"MAE, s", "%.3f"}, {"RMSE, s", "%.3f"},
	{"RMSE in the last 0.5 s, s", "%.3f"}, {"Right target in the last 0.5 s", "%.3f"},
	{"Ready", "%.3f"}, {"Held per handover, ms", "%.0f"}, {"Wasted per handover", "%.3f"},
	{"Precision within 80 ms", "%.3f"}, {"Recall within 80 ms", "%.3f"}, {"F1 within 80 ms", "%.3f"},
}

// fewHandovers is where the standard error of a readiness near 0.9 passes 0.02.
const fewHandovers = 200

// Table lays the scores out for a terminal, with notes on how to read them.
func (r Report) Table() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d UEs, %d reports, %d handovers; a target takes %g ms to prepare. In brackets: 95%% intervals over UEs.\n\n",
		r.UEs, r.Reports, r.Handovers, r.PreparationMs)
	names, methods := []string{"model"}, []*score.Scores{&r.Model}
	if r.Network != nil {
		names, methods = append(names, "its network alone"), append(methods, r.Network)
	}
	names, methods = append(names, fmt.Sprintf("rule at %g dB", r.RuleDB), "extrapolation"), append(methods, &r.Rule, &r.Extrapolation)

	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	line := func(cells ...string) { _, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) } // a Builder does not fail
	line("", strings.Join(names, "\t"), "paper: LOS, NLOS")
	for i, row := range rows {
		cells, paper := []string{row.name}, "-"
		for _, method := range methods {
			cell := show(row.format, *method.List()[i])
			if low := *method.Low.List()[i]; low.Defined() {
				cell += " (" + show(row.format, low) + " to " + show(row.format, *method.High.List()[i]) + ")"
			}
			cells = append(cells, cell)
		}
		if i < len(score.PaperLOS) {
			paper = fmt.Sprint(score.PaperLOS[i], ", ", score.PaperNLOS[i])
		}
		line(append(cells, paper)...)
	}
	leads := []string{"Lead, ms (5, 50, 95%)"}
	for _, method := range methods {
		leads = append(leads, show("%.0f", method.LeadMs[5])+", "+show("%.0f", method.LeadMs[50])+", "+show("%.0f", method.LeadMs[95]))
	}
	line(append(leads, "-")...)
	_ = table.Flush()
	return text.String() + "\n" + strings.Join(r.notes(), "\n") + "\n"
}

func show(format string, figure score.Figure) string {
	if !figure.Defined() {
		return "-"
	}
	return fmt.Sprintf(format, figure)
}

func (r Report) notes() (notes []string) {
	note := func(applies bool, format string, values ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, values...))
		}
	}
	network := r.Model
	if r.Network != nil {
		network = *r.Network
	}
	compare := func(ours, theirs score.Figure, more, same, less string) string {
		return []string{less, same, more}[1+cmp.Compare(ours, theirs)]
	}
	note(r.Handovers == 0, "There are no handovers to score.")
	note(r.Handovers > 0, "Against the rule, the network is ready %s, holds targets %s, and wastes %s preparations.",
		compare(network.Ready, r.Rule.Ready, "more often", "as often", "less often"),
		compare(network.HeldMs, r.Rule.HeldMs, "for longer", "as long", "for less time"),
		compare(network.Wasted, r.Rule.Wasted, "more", "as many", "fewer"))
	note(!r.BeatsRule, "The network did not beat the rule on its validation UEs, so this model triggers by the rule.")
	note(r.Model.R2 < 0.1, "The countdown is little or no better than always guessing its mean.")
	note(r.Unfit.Cell > 0, "%d reports came from cells that the model does not know; there it triggers by the rule.", r.Unfit.Cell)
	note(r.Unfit.Interval > 0, "The rule stood in on %d reports that came at a rate that the model was not trained on.", r.Unfit.Interval)
	note(r.Handovers > 0 && r.Handovers < fewHandovers, "With so few handovers, these scores are rough.")
	note(true, "The rule and the extrapolation were tuned on the model's validation UEs. The paper's figures are from its own simulator.")
	return notes
}
