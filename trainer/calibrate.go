package trainer

import (
	"cmp"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/trainer/score"
)

// wasteCostMs is how many milliseconds of holding one wasted preparation's signalling is taken to cost.
const wasteCostMs = 100

// Choice is an operating point and how it did on the validation UEs.
type Choice struct {
	Point      policy.Point   `json:"point"`
	Validation score.Triggers `json:"validation"`
	// Reached is false if no point met the goal; Point is then the readiest.
	Reached bool `json:"reached"`
}

// choose returns the cheapest of the points that are ready for the goal's share of handovers.
func (r *replay) choose(points []policy.Point, goal float64) Choice {
	choices := make([]Choice, len(points))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, point := range points {
		group.Go(func() error {
			triggers := r.score(point).Triggers
			choices[i] = Choice{point, triggers, float64(triggers.Ready) >= goal}
			return nil
		})
	}
	_ = group.Wait() // nothing in it fails
	return slices.MinFunc(choices, func(a, b Choice) int { return compareTriggers(a.Validation, b.Validation, goal) })
}

// compareTriggers puts the better first: the readier up to the goal, then the cheaper.
func compareTriggers(a, b score.Triggers, goal float64) int {
	shortfall := func(t score.Triggers) float64 { return max(goal-float64(t.Ready), 0) }
	cost := func(t score.Triggers) score.Figure { return t.HeldMs + wasteCostMs*t.Wasted }
	return cmp.Or(cmp.Compare(shortfall(a), shortfall(b)), cmp.Compare(cost(a), cost(b)))
}

func modelPoints(m *model.Model) (points []policy.Point) {
	for horizon := range m.Horizons {
		for logOdds := float32(2); logOdds >= -7; logOdds -= 0.25 {
			points = append(points, policy.Point{Signal: policy.Chance, Horizon: horizon, Enter: logOdds, Keep: logOdds - 1})
		}
	}
	if len(points) > 0 {
		return points
	}
	for periods := float32(0.5); periods <= 32; periods *= 1.1 {
		lead := periods * float32(m.Period.Seconds())
		points = append(points, policy.Point{Signal: policy.Countdown, Enter: -lead, Keep: -2 * lead})
	}
	return points
}

func rulePoints() (points []policy.Point) {
	for margin := float32(6); margin >= -6; margin -= 0.5 {
		for _, slack := range []float32{1, 0, 2} {
			points = append(points, policy.Point{Signal: policy.Margin, Enter: margin, Keep: margin - slack})
		}
	}
	return points
}
