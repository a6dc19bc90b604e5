package main

import (
	"fmt"
	"slices"
	"strings"

	"eshop/evaluation/closedloop"
	"eshop/evaluation/score"
	"eshop/producers/simulator/handover"
)

func pool(results []result, of func(result) closedloop.Outcome) closedloop.Outcome {
	var outcomes []closedloop.Outcome
	for _, r := range results {
		outcomes = append(outcomes, of(r))
	}
	return closedloop.Pool(outcomes...)
}

func under(scheme handover.Scheme) func(result) closedloop.Outcome {
	return func(r result) closedloop.Outcome { return r.Schemes[scheme] }
}

// columns are the figures of every table.
var columns = []struct {
	name, format string
	of           func(closedloop.Outcome) score.Interval
}{
	{"No wait, %", "%.1f", func(o closedloop.Outcome) score.Interval { return o.NoWait }},
	{"Event to command, ms", "%.1f", func(o closedloop.Outcome) score.Interval { return o.DelayMs }},
	{"Failures, %", "%.2f", func(o closedloop.Outcome) score.Interval { return o.Failed }},
	{"Failures an hour", "%.1f", func(o closedloop.Outcome) score.Interval { return o.FailuresPerHour }},
	{"That cut the link, %", "%.2f", func(o closedloop.Outcome) score.Interval { return o.Interrupted }},
	{"Ping-pongs an hour", "%.1f", func(o closedloop.Outcome) score.Interval { return o.PingPongsPerHour }},
	{"Reserved, ms", "%.0f", func(o closedloop.Outcome) score.Interval { return o.HeldMs }},
	{"Refused, %", "%.1f", func(o closedloop.Outcome) score.Interval { return o.Refused }},
	{"Messages over the air", "%.2f", func(o closedloop.Outcome) score.Interval { return o.AirMessages }},
	{"Early, %", "%.0f", func(o closedloop.Outcome) score.Interval { return o.Early }},
}

type markdown struct{ strings.Builder }

func (m *markdown) head(title string) {
	fmt.Fprintf(&m.Builder, "\n| %s |", title)
	for _, column := range columns {
		fmt.Fprintf(&m.Builder, " %s |", column.name)
	}
	fmt.Fprintf(&m.Builder, "\n%s|\n", strings.Repeat("|---", 1+len(columns)))
}

func (m *markdown) row(name string, outcome closedloop.Outcome) {
	fmt.Fprintf(&m.Builder, "| %s |", name)
	for _, column := range columns {
		fmt.Fprintf(&m.Builder, " %s |", column.of(outcome).Cell(column.format))
	}
	m.WriteString("\n")
}

// tables pools the UEs of all seeds.
func tables(name string, results []result) string {
	var text markdown
	text.head(name)
	pooled := map[handover.Scheme]closedloop.Outcome{}
	for _, scheme := range handover.Schemes {
		pooled[scheme] = pool(results, under(scheme))
		text.row(string(scheme), pooled[scheme])
	}
	fixed := slices.Clone(results[0].Fixed)
	for i := range fixed {
		fixed[i].Outcome = pool(results, func(r result) closedloop.Outcome { return r.Fixed[i].Outcome })
		text.row("legacy at "+fixed[i].Name(), fixed[i].Outcome)
	}

	text.head("Differences, UE by UE")
	text.row("eshop-conditional less conditional", pooled[handover.ESHOPConditional].Less(pooled[handover.Conditional]))
	for _, scheme := range []handover.Scheme{handover.ESHOP, handover.MRO, handover.Early} {
		text.row(string(scheme)+" less legacy", pooled[scheme].Less(pooled[handover.Legacy]))
	}
	text.row("early less eshop", pooled[handover.Early].Less(pooled[handover.ESHOP]))
	rival := closedloop.BestFixed(fixed, pooled[handover.Early])
	if rival != nil {
		text.row("early less the best setting that fails as seldom, "+rival.Name(), pooled[handover.Early].Less(rival.Outcome))
	}

	text.head("Each seed")
	for i, r := range results {
		for _, scheme := range handover.Schemes {
			text.row(fmt.Sprintf("%d: %s", i+1, scheme), r.Schemes[scheme])
		}
	}
	if results[0].busy != nil {
		text.head("Busy")
		for _, scheme := range busySchemes {
			text.row(string(scheme), pool(results, func(r result) closedloop.Outcome { return r.busy[scheme] }))
		}
	}
	for i, r := range results {
		fmt.Fprintf(&text.Builder, "\nSeed %d, with %d handovers: %s\n", i+1, r.Schemes[handover.Legacy].Handovers, r.Optimisation)
	}
	return text.String()
}
