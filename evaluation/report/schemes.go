package report

import (
	"fmt"
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"

	"eshop/evaluation/closedloop"
	"eshop/evaluation/score"
	"eshop/producers/simulator/handover"
)

var schemeColours = map[handover.Scheme]color.NRGBA{
	handover.Legacy: grey, handover.ESHOP: blue, handover.Rule: orange, handover.Conditional: green, handover.Oracle: purple,
	handover.ESHOPConditional: sky, handover.MRO: ink, handover.Early: vermilion,
}

func schemeFigures(loop *closedloop.Comparison) []figure {
	return []figure{
		bars(loop, "Delay", "ms from the event to the command", "%.1f", func(o closedloop.Outcome) score.Interval { return o.DelayMs },
			"The event is the moment at which the UE asks for the handover. What a ready target still costs is the report's and the command's time in the air. "+
				"An early handover is timed from its trigger, which comes well before the event."),
		losses(loop),
		bars(loop, "Failures", "% of handovers", "%.1f", func(o closedloop.Outcome) score.Interval { return o.Failed },
			"A command counts as failed if it comes while the link is so poor that the timer T310 runs. Conditional handover gets its command earlier."),
		bars(loop, "Reserved until arrival", "ms of a target cell, per handover", "%.0f", func(o closedloop.Outcome) score.Interval { return o.HeldMs },
			"From the start of each preparation until the UE arrives or it is cancelled. It is longer than “held”, which ends at the event report."),
		bars(loop, "Preparations refused", "% of requests", "%.1f", func(o closedloop.Outcome) score.Interval { return o.Refused },
			"A target refuses while all of its contexts are reserved for other UEs. The handover then waits for one."),
		bars(loop, "Signalling between cells", "messages per handover", "%.2f", func(o closedloop.Outcome) score.Interval { return o.NetworkMessages },
			"A request and its acknowledgement for each preparation, and a cancel for each that is wasted."),
		bars(loop, "Signalling over the air", "messages per handover", "%.2f", func(o closedloop.Outcome) score.Interval { return o.AirMessages },
			"Event reports, commands and their completions. The periodic reports that a prediction rests on come on top."),
	}
}

// bars draws one figure of every scheme, with its interval.
func bars(loop *closedloop.Comparison, title, unit, format string, of func(closedloop.Outcome) score.Interval, caption string) figure {
	f := newFigure(title, "", unit, "")
	f.Caption, f.height = caption, 210
	var names plot.ConstantTicks
	longest := 1.0
	for _, scheme := range handover.Schemes {
		if interval := of(loop.Schemes[scheme]); interval.Value.Defined() {
			longest = max(longest, end(interval))
		}
	}
	for i, scheme := range handover.Schemes {
		interval, y := of(loop.Schemes[scheme]), -float64(i)
		names = append(names, plot.Tick{Value: y, Label: loop.Name(scheme)})
		if !interval.Value.Defined() {
			continue
		}
		x := float64(interval.Value)
		f.box(schemeColours[scheme], 0, x, y-0.32, y+0.32)
		f.line("", ink, plotter.XYs{{X: float64(interval.Low), Y: y}, {X: float64(interval.High), Y: y}})
		f.write(interval.Value.Show(format), plotter.XY{X: end(interval) + 0.02*longest, Y: y}, text.XLeft)
	}
	f.plot.Y.Tick.Marker, f.plot.Y.Tick.Label.Color = names, ink
	f.plot.X.Min, f.plot.X.Max, f.plot.Y.Min, f.plot.Y.Max = 0, 1.18*longest, 0.5-float64(len(names)), 0.5
	return f
}

func end(interval score.Interval) float64 {
	if interval.High.Defined() {
		return float64(max(interval.Value, interval.High))
	}
	return float64(interval.Value)
}

// losses leaves out the rule and the oracle, whose curves would hide ESHOP's.
func losses(loop *closedloop.Comparison) figure {
	f := newFigure("RSRP lost before the command", "Fig. 14", "dB that the serving cell lost since the event", "% of handovers")
	f.height = 170
	for _, scheme := range []handover.Scheme{handover.Legacy, handover.ESHOP} {
		lost := loop.Schemes[scheme].Losses
		var points plotter.XYs
		for step := 1; step < 200 && len(lost) > 0; step++ {
			points = append(points, plotter.XY{X: lost[step*len(lost)/200], Y: float64(step) / 2})
		}
		if scheme == handover.Legacy {
			f.broadLine(loop.Name(scheme), silver, points)
		} else {
			f.line(loop.Name(scheme), schemeColours[scheme], points)
		}
		if len(lost) > 0 {
			f.Caption += fmt.Sprintf("Under %s the worst 2%% lose %.1f dB or more. ", loop.Name(scheme), slices.Min(lost[len(lost)*98/100:]))
		}
	}
	f.Caption += "The level is without fast fading; shadowing can raise it too."
	f.plot.Y.Min, f.plot.Y.Max = 0, 100
	return f
}
