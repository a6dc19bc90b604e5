package report

import (
	"fmt"

	"eshop/producers/handover"
	"eshop/trainer/evaluate"
	"eshop/trainer/study"
)

type verdict struct {
	Headline  string
	IsWarning bool
	Sentences []string
	Tiles     []tile
}

// tile is a headline figure beside what it is to be judged against.
type tile struct{ Name, Value, Unit, Against string }

// verdict lets the closed loop speak first, unless the scores have a warning.
func (c Content) verdict() verdict {
	switch {
	case c.Scores == nil && c.Loop == nil:
		return verdict{}
	case c.Scores == nil:
		return loopVerdict(c.Loop)
	case c.Loop == nil:
		return scoresVerdict(c.Scores)
	}
	v, scores := loopVerdict(c.Loop), scoresVerdict(c.Scores)
	v.Tiles = append(v.Tiles, scores.Tiles[:min(1, len(scores.Tiles))]...)
	if scores.IsWarning {
		v.Sentences = append([]string{v.Headline}, v.Sentences...)
		v.Headline = scores.Headline
	}
	if float64(c.Loop.PreparationMs[1]) != c.Scores.PreparationMs {
		v.Sentences = append(v.Sentences, fmt.Sprintf("A preparation takes %s in the closed loop, and %g ms in the trigger's scores.", c.Loop.Preparation(), c.Scores.PreparationMs))
	}
	if c.Scores.Starter {
		v.Sentences = append(v.Sentences, evaluate.StarterNote)
	}
	return v
}

func loopVerdict(loop *study.Comparison) (v verdict) {
	v.Headline, v.IsWarning = loop.Verdict()
	if !loop.HasHandovers() {
		return v
	}
	ours, legacy, rule := loop.Schemes[handover.ESHOP], loop.Schemes[handover.Legacy], loop.Schemes[handover.Rule]
	v.Tiles = []tile{
		{"No wait for preparation", ours.NoWait.Value.Show("%.1f"), "%", rule.NoWait.Value.Show("rule: %.1f%%")},
		{"Event to command", ours.DelayMs.Value.Show("%.1f"), "ms", legacy.DelayMs.Value.Show("legacy: %.1f ms")},
		{"Handover failures", ours.Failed.Value.Show("%.1f"), "%", legacy.Failed.Value.Show("legacy: %.1f%%")},
		{"Target held", ours.HeldMs.Value.Show("%.0f"), "ms", rule.HeldMs.Value.Show("rule: %.0f ms")},
	}
	v.Sentences = loop.Caveats()
	if len(v.Sentences) == 0 {
		v.Sentences = append(v.Sentences, fmt.Sprintf("With no model, the %s leaves %.1f%% without a wait, and holds targets for %.0f ms where ESHOP takes %.0f.",
			loop.Name(handover.Rule), rule.NoWait.Value, rule.HeldMs.Value, ours.HeldMs.Value))
	}
	v.Sentences = append(v.Sentences, loop.Failures())
	return v
}

func scoresVerdict(r *evaluate.Report) (v verdict) {
	v.Headline, v.IsWarning = r.Verdict()
	if r.Handovers == 0 {
		return v
	}
	ours, rule := r.Model, r.Rule
	v.Tiles = []tile{
		{"Countdown RMSE", ours.RMSE.Show("%.3f"), "s", r.Extrapolation.RMSE.Show("no model: %.3f s")},
		{"Target ready in time", (100 * ours.Ready).Show("%.1f"), "%", (100 * rule.Ready).Show("rule: %.1f%%")},
		{"Target held", ours.HeldMs.Show("%.0f"), "ms", rule.HeldMs.Show("rule: %.0f ms")},
		{"Wasted per handover", ours.Wasted.Show("%.2f"), "", rule.Wasted.Show("rule: %.2f")},
	}
	v.Sentences = []string{r.Cost()}
	if r.Starter {
		v.Sentences = append(v.Sentences, evaluate.StarterNote)
	}
	return v
}
