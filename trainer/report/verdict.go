package report

import (
	"fmt"

	"eshop/producers/handover"
	"eshop/trainer/evaluate"
	"eshop/trainer/score"
	"eshop/trainer/study"
)

type verdict struct {
	Headline  string
	Sentences []string
	Tiles     []tile
}

// tile is a headline figure beside what it is to be judged against.
type tile struct{ Name, Value, Unit, Against string }

// verdict lets the closed loop speak first, where there is one.
func (c Content) verdict() (v verdict) {
	if c.Loop != nil {
		v = loopVerdict(c.Loop)
	}
	if c.Scores != nil {
		scores := scoresVerdict(c.Scores)
		if c.Scores.Starter {
			v.Sentences, scores.Sentences = append(v.Sentences, evaluate.StarterNote), append(scores.Sentences, evaluate.StarterNote)
		}
		if c.Loop == nil {
			return scores
		}
		v.Tiles = append(v.Tiles, scores.Tiles[:min(1, len(scores.Tiles))]...)
		if !c.Scores.BeatsRule || c.Scores.IsMostlyUnfit() {
			v.Sentences = append(v.Sentences, scores.Headline)
		}
	}
	return v
}

func loopVerdict(loop *study.Comparison) verdict {
	ours, legacy, rule := loop.Schemes[handover.ESHOP], loop.Schemes[handover.Legacy], loop.Schemes[handover.Rule]
	if !ours.DelayMs.Value.Defined() || !legacy.DelayMs.Value.Defined() {
		return verdict{Headline: "No UE handed over, so there is nothing to compare."}
	}
	v := verdict{
		Headline:  "ESHOP sends the handover command no sooner than legacy does.",
		Sentences: append(loop.Caveats(), loop.Failures()),
		Tiles: []tile{
			{"No wait for preparation", ours.NoWait.Value.Show("%.1f"), "%", rule.NoWait.Value.Show("rule: %.1f%%")},
			{"Event to command", ours.DelayMs.Value.Show("%.1f"), "ms", legacy.DelayMs.Value.Show("legacy: %.1f ms")},
			{"Handover failures", ours.Failed.Value.Show("%.1f"), "%", legacy.Failed.Value.Show("legacy: %.1f%%")},
			{"Target held", ours.HeldMs.Value.Show("%.0f"), "ms", rule.HeldMs.Value.Show("rule: %.0f ms")},
		},
	}
	if len(loop.Caveats()) == 0 {
		v.Sentences = append(v.Sentences, fmt.Sprintf("With no model, the %s leaves %.1f%% without a wait, and holds targets for %.0f ms where ESHOP takes %.0f.",
			loop.Name(handover.Rule), rule.NoWait.Value, rule.HeldMs.Value, ours.HeldMs.Value))
	}
	if saved := -loop.Change.DelayMs.Value; saved >= 0.5 {
		v.Headline = fmt.Sprintf("ESHOP sends the handover command %.0f ms sooner than legacy does%s.", saved, doubt(loop.Change.DelayMs))
	}
	return v
}

// doubt qualifies a difference whose interval holds zero.
func doubt(change score.Interval) string {
	if change.High < 0 || change.Low > 0 || change.Value == 0 {
		return ""
	}
	return ", which may be chance"
}

func scoresVerdict(r *evaluate.Report) verdict {
	if r.Handovers == 0 {
		return verdict{Headline: "The feed has no handovers to score."}
	}
	ours, rule := r.Model, r.Rule
	v := verdict{Tiles: []tile{
		{"Countdown RMSE", ours.RMSE.Show("%.3f"), "s", r.Extrapolation.RMSE.Show("no model: %.3f s")},
		{"Target ready in time", (100 * ours.Ready).Show("%.1f"), "%", (100 * rule.Ready).Show("rule: %.1f%%")},
		{"Target held", ours.HeldMs.Show("%.0f"), "ms", rule.HeldMs.Show("rule: %.0f ms")},
		{"Wasted per handover", ours.Wasted.Show("%.2f"), "", rule.Wasted.Show("rule: %.2f")},
	}}
	if !r.IsMostlyUnfit() {
		v.Sentences = []string{r.AgainstRule()}
	}
	switch {
	case !r.BeatsRule:
		v.Headline = fmt.Sprintf("The network did not beat the no-model rule, so the rule triggers. It is ready for %.1f%% of handovers.", 100*ours.Ready)
	case r.IsMostlyUnfit():
		v.Headline = fmt.Sprintf("The model was not trained for these cells or this rate, so the rule mostly triggers. It is ready for %.1f%% of handovers.", 100*ours.Ready)
	default:
		v.Headline = fmt.Sprintf("The model has the right cell ready for %.1f%% of handovers, and the rule for %.1f%%.", 100*ours.Ready, 100*rule.Ready)
	}
	return v
}
