package evaluate

import (
	"slices"
	"time"

	"eshop/evaluation/score"
	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/trainer/corpus"
)

// curveRows bounds the rows that curves are drawn from.
const curveRows = 300_000

// Curves are what a report draws of a model. Nothing is chosen by them.
type Curves struct {
	// Network and Rule are what each would do at other thresholds, from the most reluctant to the most eager.
	Network, Rule []Trial
	// Countdowns are by episode, without their warm-up. An unknown truth is NaN.
	Countdowns [][]Countdown
}

// Countdown is one report's, in seconds.
type Countdown struct{ Since, Actual, Predicted float64 }

// Draw plays the model over the episodes, for targets that take that long to prepare.
func Draw(m *model.Model, all corpus.Episodes, preparation time.Duration) Curves {
	recording := Record(m, all.AtMost(curveRows))
	sweep := func(tuned policy.Point, enters []float32, judgeAt func(policy.Point) predictor.Judge) []Trial {
		return inParallel(enters, func(enter float32) Trial {
			point := tuned
			point.Shifts = [policy.NoticeClasses]float32{} // One threshold then holds at every report rate.
			point.Enter, point.Keep = enter, enter-(tuned.Enter-tuned.Keep)
			if tuned.Signal == policy.Countdown {
				point.Keep = enter * tuned.Keep / tuned.Enter
			}
			p := newPlayer(judgeAt(point), point, true)
			p.tally.Preparation = preparation
			return recording.play(p).trial(point)
		})
	}
	var curves Curves
	curves.Rule = sweep(predictor.ByModel(m).Fallback, thresholds(rulePoints(1)), func(point policy.Point) predictor.Judge { return baseline(m, point) })
	// The model has a curve only if the data has settings that it fits, because under others it decides nothing.
	if slices.ContainsFunc(all.Settings(m.Features.Event), m.FitsSettings) {
		curves.Network = sweep(m.Points.Known, thresholds(networkPoints(m, 1)), func(point policy.Point) predictor.Judge {
			judge := predictor.ByOutputs(m)
			judge.Known, judge.Unknown = point, point
			return judge
		})
	}
	judge := predictor.ByModel(m)
	for _, episode := range recording.Frames {
		var memory predictor.Memory
		var countdowns []Countdown
		for i := range episode {
			row := &episode[i].Row
			countdown := Countdown{row.Time.Sub(row.Episode).Seconds(), row.TEF, float64(judge.Decide(&memory, &episode[i].Input, new(predictor.Output)))}
			if !row.Labelled() {
				countdown.Actual = float64(score.None)
			}
			if countdown.Since >= score.WarmUp.Seconds() {
				countdowns = append(countdowns, countdown)
			}
		}
		curves.Countdowns = append(curves.Countdowns, countdowns)
	}
	return curves
}

func thresholds(points []policy.Point) (enters []float32) {
	for _, point := range points {
		enters = append(enters, point.Enter)
	}
	return slices.Compact(enters)
}
