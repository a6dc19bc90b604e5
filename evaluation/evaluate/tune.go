package evaluate

import (
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"eshop/evaluation/score"
	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/trainer/corpus"
)

// Try returns how a judge does on the episodes. The model to run is the judge's own, or any if it has none.
func Try(judge predictor.Judge, network *model.Model, all corpus.Episodes) Trial {
	p := newPlayer(judge, judge.Fallback, true)
	_ = playAll(context.Background(), network, all, p) // Only the end of the context could fail it, and this one never ends.
	return p.trial(judge.Fallback)
}

func (p *player) trial(point policy.Point) Trial {
	figures := p.tally.Figures()
	point.Lead, _ = p.tally.Lead(50)
	return Trial{point, figures.Ready, figures.HeldMs, figures.Wasted, figures.Ready, p.risked}
}

// Tuning is the points that were chosen, with how they did on the validation UEs.
type Tuning struct {
	Known         Trial `json:"known_cells"`
	Unknown       Trial `json:"unknown_cells"`
	Rule          Trial `json:"rule"`
	PlainRule     Trial `json:"plain_rule"`
	Extrapolation Trial `json:"extrapolation"`
}

// Tune sets the model's operating points and its baselines' on validation episodes, for the card's
// preparation time and goal, with at most that many targets at once.
func Tune(m *model.Model, validation corpus.Episodes, targets int) Tuning {
	goal, recording := Goal{m.Ready, validation.Size().Handovers}, Record(m, m.Encoder, validation)
	choose := func(recording *Recording, points []policy.Point, judgeAt func(policy.Point) predictor.Judge) Trial {
		trials := inParallel(points, func(point policy.Point) Trial {
			return recording.play(newPlayer(judgeAt(point), point, true)).trial(point)
		})
		goal.expect(trials)
		return trials[goal.best(trials)]
	}
	withoutNetwork := func(point policy.Point) predictor.Judge { return baseline(m, point) }
	asServed := func(point policy.Point) predictor.Judge {
		judge := predictor.ByModel(m)
		judge.Known = point
		return judge
	}
	amongUnknown := func(point policy.Point) predictor.Judge {
		judge := asServed(point)
		judge.Unknown = point
		return judge
	}
	m.Points.Line = tuneLine(m, recording)
	tuning := Tuning{
		Rule:          choose(recording, rulePoints(targets), withoutNetwork),
		PlainRule:     choose(recording, plainRulePoints(m, targets), withoutNetwork),
		Extrapolation: choose(recording, countdownPoints(m, policy.Extrapolation), withoutNetwork),
	}
	m.Points.Rule, m.Points.PlainRule, m.Points.LineTrigger = tuning.Rule.Point, tuning.PlainRule.Point, tuning.Extrapolation.Point

	points := networkPoints(m, targets)
	tuning.Known = choose(recording, points, asServed)
	tuning.Unknown = choose(Record(m, m.Encoder.WithoutCells(), validation), points, amongUnknown)
	m.Points.Known, m.Points.Unknown = tuning.Known.Point, tuning.Unknown.Point
	m.Points.BeatsRule = goal.Beats(tuning.Known, tuning.Rule)
	return tuning
}

// tuneLine returns the extrapolation with the least countdown error.
func tuneLine(m *model.Model, recording *Recording) policy.Line {
	var lines []policy.Line
	for _, entry := range []float32{-1, 0, 1, 2} {
		for _, smoothing := range []float32{4, 8, 16, 32} {
			for _, longest := range []float32{1, 1.25, 1.5, 2} {
				lines = append(lines, policy.Line{EntryDB: m.Settings.EntryMargin() + entry, Smoothing: smoothing, Longest: longest * m.Scale.Mean})
			}
		}
	}
	misses := inParallel(lines, func(line policy.Line) score.Figure {
		judge := baseline(m, m.Points.Rule)
		judge.Line = line
		return recording.play(newPlayer(judge, judge.Fallback, false)).tally.Figures().RMSE
	})
	return lines[max(slices.Index(misses, slices.Min(misses)), 0)]
}

func inParallel[T, R any](inputs []T, work func(T) R) []R {
	results := make([]R, len(inputs))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, input := range inputs {
		group.Go(func() error {
			results[i] = work(input)
			return nil
		})
	}
	_ = group.Wait() // None of the goroutines returns an error.
	return results
}

func networkPoints(m *model.Model, targets int) (points []policy.Point) {
	if len(m.Leads) == 0 {
		return countdownPoints(m, policy.Countdown)
	}
	for tenths := 20; tenths >= -70; tenths-- {
		logOdds := float32(tenths) / 10
		for _, slack := range []float32{2, 3} {
			points = append(points, policy.Point{Signal: policy.Due, Enter: logOdds, Keep: logOdds - slack, Targets: targets})
		}
	}
	return points
}

func countdownPoints(m *model.Model, signal policy.Signal) (points []policy.Point) {
	for lead := m.Period.Seconds() / 2; lead <= 32*m.Period.Seconds()+4*m.Preparation.Seconds(); lead *= 1.1 {
		for _, keep := range []float32{2, 1.25} {
			points = append(points, policy.Point{Signal: signal, Enter: -float32(lead), Keep: -keep * float32(lead), Targets: 1})
		}
	}
	return points
}

// rulePoints lie around the entry condition.
func rulePoints(mostTargets int) (points []policy.Point) {
	for lead := float32(2); lead >= -12; lead -= 0.5 {
		for _, slack := range []float32{1, 0, 2} {
			for _, targets := range slices.Compact([]int{1, mostTargets}) {
				points = append(points, policy.Point{Signal: policy.Lead, Enter: lead, Keep: lead - slack, Targets: targets})
			}
		}
	}
	return points
}

// plainRulePoints lie around the margin at which the event most often enters.
func plainRulePoints(m *model.Model, mostTargets int) []policy.Point {
	points := rulePoints(mostTargets)
	for i := range points {
		points[i].Signal = policy.Margin
		points[i].Enter += m.Settings.EntryMargin()
		points[i].Keep += m.Settings.EntryMargin()
	}
	return points
}
