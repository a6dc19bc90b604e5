package evaluate

import (
	"context"
	"math"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"eshop/evaluation/score"
	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/trainer/corpus"
)

// Try returns how a judge does on the episodes. It runs the judge's model, if there is one.
func Try(judge predictor.Judge, all corpus.Episodes) Trial {
	p := newPlayer(judge, judge.Fallback, true)
	_ = playAll(context.Background(), judge.Model, all, p) // Only the end of the context could fail it, and this one never ends.
	return p.trial(judge.Fallback)
}

func (p *player) trial(point policy.Point) Trial {
	figures := p.tally.Figures()
	point.Lead, _ = p.tally.Lead(50)
	return Trial{Point: point, Ready: figures.Ready, HeldMs: figures.HeldMs, Wasted: figures.Wasted, Expected: figures.Ready, risked: p.risked}
}

// Tuning is the points that were chosen, with how they did on the validation UEs.
type Tuning struct {
	Known         Trial `json:"known_cells"`
	Unknown       Trial `json:"unknown_cells"`
	Rule          Trial `json:"rule"`
	PlainRule     Trial `json:"plain_rule"`
	Extrapolation Trial `json:"extrapolation"`
	// RMSE is that of the model's countdown.
	RMSE score.Figure `json:"rmse,omitempty"`
}

// Validation is what a model made of some UEs that it was not fitted to.
type Validation struct {
	// AtHome has its outputs as they are, and Elsewhere those that it would give if it knew none of the cells.
	AtHome, Elsewhere *Recording
}

// Validate runs the model over the episodes.
func Validate(m *model.Model, all corpus.Episodes) Validation {
	return Validation{Record(m, all), Record(m.Elsewhere(), all)}
}

// Tune sets the model's operating points and its baselines', for the card's preparation time and goal, with at most that many targets at once.
func Tune(m *model.Model, validation Validation, targets int) Tuning {
	recording := validation.AtHome
	goal := Goal{m.Ready, recording.Episodes.Size().Handovers}
	withoutModel := func(point policy.Point) predictor.Judge { return baseline(m, point) }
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
		Rule:          recording.choose(m.Ready, rulePoints(targets), withoutModel),
		PlainRule:     recording.choose(m.Ready, plainRulePoints(m, targets), withoutModel),
		Extrapolation: recording.choose(m.Ready, countdownPoints(m, policy.Extrapolation), withoutModel),
	}
	m.Points.Rule, m.Points.PlainRule, m.Points.LineTrigger = tuning.Rule.Point, tuning.PlainRule.Point, tuning.Extrapolation.Point

	points := networkPoints(m, targets)
	tuning.Unknown = validation.Elsewhere.chooseByRate(m, points, amongUnknown)
	m.Points.Unknown = tuning.Unknown.Point
	m.Points.ServesUnknown = m.Forest != nil && goal.Beats(tuning.Unknown, tuning.Rule)
	tuning.Known = recording.chooseByRate(m, points, asServed)
	m.Points.Known = tuning.Known.Point
	m.Points.BeatsRule = goal.Beats(tuning.Known, tuning.Rule)

	tuning.RMSE = recording.play(newPlayer(predictor.ByModel(m), m.Points.Known, false)).tally.Figures().RMSE
	frontier := recording.frontier(m.Preparation)
	price := func(trial *Trial, played *Recording, judgeAt func(policy.Point) predictor.Judge) {
		trial.CostRatio = new(frontier.CostRatio(&played.play(newPlayer(judgeAt(trial.Point), trial.Point, true)).tally))
	}
	price(&tuning.Known, recording, asServed)
	price(&tuning.Unknown, validation.Elsewhere, amongUnknown)
	price(&tuning.Rule, recording, withoutModel)
	return tuning
}

// Sweep returns how a judge does at each point.
func (r *Recording) Sweep(points []policy.Point, judgeAt func(policy.Point) predictor.Judge) []Trial {
	return inParallel(points, func(point policy.Point) Trial {
		return r.play(newPlayer(judgeAt(point), point, true)).trial(point)
	})
}

func (r *Recording) choose(ready float64, points []policy.Point, judgeAt func(policy.Point) predictor.Judge) Trial {
	goal, trials := Goal{ready, r.Episodes.Size().Handovers}, r.Sweep(points, judgeAt)
	m := judgeAt(points[0]).Model
	if m != nil && m.Forest != nil {
		goal.rescaleRisks(trials)
	}
	goal.expect(trials)
	return trials[goal.best(trials)]
}

// ratedHandovers is how many handovers a report rate needs to have its own threshold tuned.
const ratedHandovers = 50

// chooseByRate gives a model of trees a threshold for each report rate. A rate with few handovers shares the threshold of the
// whole recording, and one with none keeps that of the general trees.
func (r *Recording) chooseByRate(m *model.Model, points []policy.Point, judgeAt func(policy.Point) predictor.Judge) Trial {
	whole := r.choose(m.Ready, points, judgeAt)
	if m.Forest == nil {
		return whole
	}
	var byClass [policy.NoticeClasses]Recording
	for i, frames := range r.Frames {
		class := &byClass[policy.NoticeClass(m.Preparation, frames[len(frames)/2].Interval)]
		class.Append(&Recording{r.Episodes[i : i+1], r.Frames[i : i+1]})
	}
	point, total := whole.Point, r.Episodes.Size().Handovers
	slack := point.Enter - point.Keep
	points = slices.DeleteFunc(slices.Clone(points), func(other policy.Point) bool { return math.Abs(float64(other.Enter-other.Keep-slack)) > 0.01 })
	for class := range byClass {
		handovers := byClass[class].Episodes.Size().Handovers
		switch {
		case handovers == 0 && !m.Card.Forest.Notices[class]:
			point.Shifts[class] = m.Card.Forest.Thresholds.At(class, m.Ready) - point.Enter
		case handovers >= ratedHandovers && total-handovers >= ratedHandovers:
			point.Shifts[class] = byClass[class].choose(m.Ready, points, judgeAt).Point.Enter - point.Enter
		}
	}
	byRate := r.Sweep([]policy.Point{point}, judgeAt)[0]
	if float64(byRate.Ready) >= m.Ready || point == whole.Point {
		return byRate
	}
	// Some rate cannot reach the goal, as when UEs report only with their events. The others must make up for it, as they do under the rule.
	return r.choose(m.Ready, append(eagerer(point), whole.Point), judgeAt)
}

// eagerer lowers all of the point's thresholds alike, step by step.
func eagerer(point policy.Point) (points []policy.Point) {
	for tenths := 0; tenths <= 60; tenths += 2 {
		lowered := point
		lowered.Enter -= float32(tenths) / 10
		lowered.Keep -= float32(tenths) / 10
		points = append(points, lowered)
	}
	return points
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
	for tenths := 20; tenths >= -80; tenths-- {
		logOdds := float32(tenths) / 10
		for _, slack := range []float32{policy.UsualSlack, 1, 3} {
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
