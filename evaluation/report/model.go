package report

import (
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/plotter"

	"eshop/evaluation/evaluate"
	"eshop/evaluation/score"
)

func modelFigures(scores *evaluate.Report, curves evaluate.Curves) []figure {
	return []figure{trace(curves.Countdowns), agreement(curves.Countdowns), frontier(scores, curves), leads(scores)}
}

// trace shows the first stretch that has labels, not a chosen one.
func trace(episodes [][]evaluate.Countdown) figure {
	const reports = 400
	f := newFigure("Predicted and actual countdown", "Fig. 12", "seconds into the drive", "seconds to T0")
	f.Caption = "The first drive that has a label. T0 is when the event's entry condition begins to hold."
	for _, episode := range episodes {
		first := slices.IndexFunc(episode, func(c evaluate.Countdown) bool { return !math.IsNaN(c.Actual) })
		if first < 0 {
			continue
		}
		var actual, predicted plotter.XYs
		for _, c := range episode[first:min(first+reports, len(episode))] {
			actual, predicted = append(actual, plotter.XY{X: c.Since, Y: c.Actual}), append(predicted, plotter.XY{X: c.Since, Y: c.Predicted})
		}
		f.line("predicted", blue, predicted)
		f.line("actual", vermilion, actual, 3, 2)
		f.plot.Y.Min = 0
		break
	}
	return f
}

// agreement sorts all labelled reports into equal groups by their true countdown.
func agreement(episodes [][]evaluate.Countdown) figure {
	const groups, leastInGroup = 40, 20
	f := newFigure("Predicted against actual, all drives", "Fig. 12", "actual seconds to T0", "predicted seconds")
	f.Caption = "The band holds the middle 90% of predictions. A perfect model would lie on the dashed line."
	all := slices.DeleteFunc(slices.Concat(episodes...), func(c evaluate.Countdown) bool { return math.IsNaN(c.Actual) })
	slices.SortStableFunc(all, func(a, b evaluate.Countdown) int { return int(math.Round(1e6 * (a.Actual - b.Actual))) })
	var low, middle, high plotter.XYs
	for group := range slices.Chunk(all, max(len(all)/groups+1, leastInGroup)) {
		var predicted []float64
		for _, c := range group {
			predicted = append(predicted, c.Predicted)
		}
		slices.Sort(predicted)
		at := func(percent int) plotter.XY {
			return plotter.XY{X: group[len(group)/2].Actual, Y: predicted[len(predicted)*percent/100]}
		}
		low, middle, high = append(low, at(5)), append(middle, at(50)), append(high, at(95))
	}
	if len(middle) > 1 {
		slices.Reverse(high)
		f.area(translucent(blue, 0x40), append(low, high...))
		f.line("median", blue, middle)
		f.line("perfect", vermilion, plotter.XYs{{}, {X: high[0].X, Y: high[0].X}}, 3, 2)
	}
	return f
}

func frontier(scores *evaluate.Report, curves evaluate.Curves) figure {
	f := newFigure("Ready against held", "", "ms held per handover", "% ready in time")
	f.Caption = "Each line tries every threshold; up and to the left is better. The dots are the thresholds that training chose, on other UEs."
	network := &scores.Model
	if scores.Network != nil {
		network = scores.Network
	}
	reach, floor := 1.0, 80.0
	for _, method := range []struct {
		name   string
		colour color.NRGBA
		trials []evaluate.Trial
		chosen *score.Scores
	}{{"model", blue, curves.Network, network}, {"rule", orange, curves.Rule, &scores.Rule}} {
		var points plotter.XYs
		for _, trial := range method.trials {
			points = append(points, plotter.XY{X: float64(trial.HeldMs), Y: 100 * float64(trial.Ready)})
		}
		chosen := plotter.XY{X: float64(method.chosen.HeldMs), Y: 100 * float64(method.chosen.Ready)}
		f.line(method.name, method.colour, points)
		f.dots(method.colour, 4, chosen)
		if isFinite(chosen) {
			reach, floor = max(reach, 1.6*chosen.X), min(floor, max(chosen.Y-20, 0))
		}
	}
	f.plot.X.Min, f.plot.X.Max, f.plot.Y.Min, f.plot.Y.Max = 0, reach, floor, 100+(100-floor)/40
	return f
}

func leads(scores *evaluate.Report) figure {
	f := newFigure("How early the target is prepared", "", "ms from the trigger to the event report", "% of used preparations")
	f.Caption = fmt.Sprintf("Left of the dashed line, the %g ms of preparation are not over in time. Far to its right, resources wait idle.", scores.PreparationMs)
	add := func(name string, colour color.NRGBA, method *score.Scores) {
		var points plotter.XYs
		for _, percentile := range score.Percentiles {
			points = append(points, plotter.XY{X: float64(method.LeadMs[percentile]), Y: float64(percentile)})
		}
		f.line(name, colour, points)
		f.dots(colour, 2.5, points...)
	}
	add("model", blue, &scores.Model)
	add("rule", orange, &scores.Rule)
	if !f.empty {
		f.line("", ink, plotter.XYs{{X: scores.PreparationMs}, {X: scores.PreparationMs, Y: 100}}, 3, 2)
	}
	f.plot.X.Min = 0
	return f
}
