package evaluate

import (
	"cmp"
	"fmt"

	"eshop/evaluation/score"
)

const (
	// leastShortfall is the smallest gap in readiness that is called a failing.
	leastShortfall = 0.01
	// dearer is the factor by which the model's cost must pass the rule's to be called higher.
	dearer = 1.1
)

// Verdict sums up how the model, as it is served, did on the scored handovers. Its training's scores have no part in it.
// If isWarning is true, no better news should be put before it.
func (r Report) Verdict() (text string, isWarning bool) {
	ours, rule := 100*r.Model.Ready, 100*r.Rule.Ready
	goal := score.Figure(r.Goal)
	switch {
	case r.Handovers == 0:
		return "There are no handovers to score.", false
	case r.IsUnderOtherSettings():
		return fmt.Sprintf("The model was trained for other event settings, so the rule triggers. It is ready for %.1f%% of handovers.", ours), true
	case r.fallsShort(r.Model.Ready, min(r.Rule.Ready, cmp.Or(goal, 1))):
		return fmt.Sprintf("The model does worse than the rule here: it is ready for %.1f%% of handovers, and the rule for %.1f%%.", ours, rule), true
	case !r.BeatsRule:
		return fmt.Sprintf("The model did not beat the no-model rule in training, so the rule triggers. It is ready for %.1f%% of handovers.", ours), true
	case r.IsMostlyUnfit():
		return fmt.Sprintf("The model was not trained for these cells, this rate or this timer, so %s mostly triggers. It is ready for %.1f%% of handovers.", r.amongUnknown(), ours), true
	case r.fallsShort(r.Model.Ready, goal):
		return fmt.Sprintf("The model misses its goal of %.4g%% here: it is ready for %.1f%% of handovers, and the rule for %.1f%%.", 100*goal, ours, rule), true
	case !r.fallsShort(r.Rule.Ready, r.Model.Ready) && costOf(r.Model) > dearer*costOf(r.Rule):
		return fmt.Sprintf("The model costs more than the rule here: it is ready for %.1f%% of handovers, and the rule for %.1f%%.", ours, rule), true
	}
	return fmt.Sprintf("The model has the right cell ready for %.1f%% of handovers, and the rule for %.1f%%.", ours, rule), false
}

// fallsShort reports whether a readiness lies below the bar by more than chance would explain.
func (r Report) fallsShort(ready, bar score.Figure) bool {
	// The variance is taken between the two, as at a bar of 1 it would be zero.
	chance := 2 * Goal{Handovers: r.Handovers}.standardError(float64(ready+bar)/2)
	return float64(bar-ready) > max(leastShortfall, chance)
}

func costOf(scores score.Scores) score.Figure {
	return Trial{HeldMs: scores.HeldMs, Wasted: scores.Wasted}.cost()
}

// IsMostlyUnfit reports whether most reports were unlike those that the model was trained on.
func (r Report) IsMostlyUnfit() bool {
	return 2*(r.Unfit.Cell+r.Unfit.Interval+r.Unfit.Event+r.Unfit.Settings) > r.Reports
}

// Cost sets what the model's triggers cost beside the rule's.
func (r Report) Cost() string {
	text := fmt.Sprintf("For each handover it holds targets for %.0f ms and wastes %.2f preparations, against the rule's %.0f ms and %.2f.",
		r.Model.HeldMs, r.Model.Wasted, r.Rule.HeldMs, r.Rule.Wasted)
	if r.CostRatio.Defined() {
		text += fmt.Sprintf(" That is %.2f of what the best plain rule costs at the same readiness.", r.CostRatio)
	}
	return text
}
