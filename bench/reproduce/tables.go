package main

import (
	"fmt"
	"slices"
	"strings"

	"eshop/evaluation/closedloop"
	"eshop/evaluation/score"
	"eshop/producers/simulator/handover"
	"eshop/producers/simulator/scenario"
)

// mean gives a figure's mean over the runs.
func mean(results []result, format string, figure func(result) score.Figure) string {
	var sum score.Figure
	for _, r := range results {
		sum += figure(r)
	}
	return (sum / score.Figure(len(results))).Show(format)
}

// spread is mean, with the least and the most in brackets.
func spread(results []result, format string, figure func(result) score.Figure) string {
	var values []score.Figure
	for _, r := range results {
		values = append(values, figure(r))
	}
	return fmt.Sprintf("%s (%s to %s)", mean(results, format, figure), slices.Min(values).Show(format), slices.Max(values).Show(format))
}

type markdown struct{ strings.Builder }

func (m *markdown) row(cells ...string) { m.WriteString("| " + strings.Join(cells, " | ") + " |\n") }

func (m *markdown) head(cells ...string) {
	m.WriteString("\n")
	m.row(cells...)
	m.WriteString(strings.Repeat("|---", len(cells)) + "|\n")
}

func tables(results map[setting][]result) string {
	var countdown, loop markdown
	countdown.head("Scene", "Method", "R²", "RMSE, s", "Ready", "Held, ms")
	loop.head("Scene", "Scheme", "No wait, %", "Event to command, ms", "RSRP lost, dB", "Failures, %", "Held, ms", "Messages: cells, air")
	for _, name := range scenarios {
		var runs []result
		for _, speed := range speeds {
			for _, hysteresis := range hystereses {
				scene, ours := fmt.Sprintf("%s, %d m/s, %d dB", name, speed, hysteresis), results[setting{name, speed, hysteresis, "compact"}]
				countdownRows(&countdown, scene, results[setting{name, speed, hysteresis, "paper"}], ours)
				if speed == 25 && hysteresis == 1 {
					table2 := score.PaperNLOS
					if name == scenario.PaperLOS {
						table2 = score.PaperLOS
					}
					countdown.row("", "*Table 2*", table2[0].Show("*%.3f*"), table2[4].Show("*%.3f*"), "", "")
				}
				runs = append(runs, ours...)
			}
		}
		loopRows(&loop, name, runs)
	}
	return countdown.String() + loop.String()
}

func countdownRows(table *markdown, scene string, papers, ours []result) {
	add := func(scene, method string, results []result, of func(result) *score.Scores) {
		table.row(scene, method,
			spread(results, "%.3f", func(r result) score.Figure { return of(r).R2 }), spread(results, "%.3f", func(r result) score.Figure { return of(r).RMSE }),
			mean(results, "%.3f", func(r result) score.Figure { return of(r).Ready }), mean(results, "%.0f", func(r result) score.Figure { return of(r).HeldMs }))
	}
	// These are the model's own scores, even where it lost to the rule and the rule triggers in its place.
	modelScores := func(r result) *score.Scores {
		if r.Network != nil {
			return r.Network
		}
		return &r.Model
	}
	add(scene, "**ours**", ours, modelScores)
	add("", "the paper's model", papers, modelScores)
	table.row("", "rule", "", "", mean(ours, "%.3f", func(r result) score.Figure { return r.Rule.Ready }), mean(ours, "%.0f", func(r result) score.Figure { return r.Rule.HeldMs }))
}

func loopRows(table *markdown, scene string, results []result) {
	for _, scheme := range handover.Schemes {
		of := func(figure func(closedloop.Outcome) score.Interval) func(result) score.Figure {
			return func(r result) score.Figure { return figure(r.Loop.Schemes[scheme]).Value }
		}
		table.row(scene, string(scheme),
			spread(results, "%.1f", of(func(o closedloop.Outcome) score.Interval { return o.NoWait })),
			mean(results, "%.1f", of(func(o closedloop.Outcome) score.Interval { return o.DelayMs })),
			mean(results, "%.2f", of(func(o closedloop.Outcome) score.Interval { return o.LostDB })),
			spread(results, "%.1f", of(func(o closedloop.Outcome) score.Interval { return o.Failed })),
			mean(results, "%.0f", of(func(o closedloop.Outcome) score.Interval { return o.HeldMs })),
			mean(results, "%.1f", of(func(o closedloop.Outcome) score.Interval { return o.NetworkMessages }))+", "+
				mean(results, "%.1f", of(func(o closedloop.Outcome) score.Interval { return o.AirMessages })))
		scene = ""
	}
}
