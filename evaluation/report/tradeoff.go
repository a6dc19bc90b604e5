package report

import (
	"fmt"
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"

	"eshop/evaluation/closedloop"
	"eshop/producers/simulator/handover"
)

// tradeOffFigures show failures against ping-pongs: once whole, and once around the schemes, which lie close together.
func tradeOffFigures(loop *closedloop.Comparison) []figure {
	var all, schemes plotter.XYs
	for _, scheme := range handover.Schemes {
		schemes = append(schemes, pointOf(loop.Schemes[scheme]))
	}
	for _, fixed := range loop.Fixed {
		all = append(all, pointOf(fixed.Outcome))
	}
	whole := tradeOff(loop, "Failures against ping-pongs", append(all, schemes...), 1.1)
	whole.Caption = "Each line is legacy with one time-to-trigger in every cell, at offsets from -1 to 6 dB. A larger offset has fewer ping-pongs. Nearer the origin is better."
	near := tradeOff(loop, "The same, near the schemes", schemes, 1.4)
	near.Caption = "A scheme is worth having if it lies below the lines. The table has the intervals, which are often wider than the gaps."
	return []figure{whole, near}
}

func pointOf(outcome closedloop.Outcome) plotter.XY {
	return plotter.XY{X: float64(outcome.PingPongsPerHour.Value), Y: float64(outcome.FailuresPerHour.Value)}
}

// tradeOff fits the axes to those points, with that much room.
func tradeOff(loop *closedloop.Comparison, title string, shown plotter.XYs, room float64) figure {
	f := newFigure(title, "", "ping-pongs per UE-hour", "failures per UE-hour")
	_, right, _, top := plotter.XYRange(shown)
	right, top = room*max(right, 1), room*max(top, 1)
	isInside := func(point plotter.XY) bool { return point.X <= right && point.Y <= top }
	f.shapedKey("legacy at fixed settings", silver, "line")
	for rest := loop.Fixed; len(rest) > 0; {
		var line plotter.XYs
		timeToTrigger := rest[0].TimeToTriggerMs
		for ; len(rest) > 0 && rest[0].TimeToTriggerMs == timeToTrigger; rest = rest[1:] {
			line = append(line, pointOf(rest[0].Outcome))
		}
		f.line("", silver, line)
		f.dots(silver, 2, line...)
		first := slices.IndexFunc(line, isInside)
		if first >= 0 && line[first].X > right/4 {
			f.write(fmt.Sprintf("%g ms ", timeToTrigger), line[first], text.XRight)
		}
	}
	for _, scheme := range handover.Schemes {
		f.key(loop.Name(scheme), schemeColours[scheme])
		f.dots(schemeColours[scheme], 3.5, pointOf(loop.Schemes[scheme]))
	}
	f.plot.X.Min, f.plot.X.Max, f.plot.Y.Min, f.plot.Y.Max = 0, right, 0, top
	return f
}
