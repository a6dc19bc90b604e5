// Package closedloop compares handover schemes in the simulator, on the same UEs, and times the event by speed
// and hysteresis. Of eshop it imports schemas, the producers' and predictor's packages, and score.
package closedloop

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"eshop/evaluation/score"
	"eshop/predictor"
	"eshop/predictor/policy"
	"eshop/producers/simulator/handover"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

// Mode is how a closed loop ran.
type Mode string

// The modes.
const (
	InProcess Mode = "in lockstep, without a bus"
	Lockstep  Mode = "in lockstep over the bus"
	RealTime  Mode = "in real time over the bus"
)

// Drive is one run in closed loop.
type Drive struct {
	Mode Mode           `json:"mode"`
	Logs []handover.Log `json:"-"`
	// Triggers counts them by the model that decided.
	Triggers map[string]int `json:"triggers"`
	// Unanswered counts the bursts during which the predictor was silent.
	Unanswered int `json:"unanswered_bursts"`
	// Behind counts those that a run in real time published late.
	Behind int `json:"late_bursts"`
	delays []time.Duration
}

// Receive counts a trigger that reaches the gNB a delay after its report did.
func (d *Drive) Receive(trigger schemas.Trigger, uplink, delay time.Duration) handover.Advice {
	if d.Triggers == nil {
		d.Triggers = map[string]int{}
	}
	d.Triggers[trigger.Model]++
	d.delays = append(d.delays, delay)
	return handover.Advice{Trigger: trigger, Arrives: trigger.Time.Add(uplink + delay)}
}

// Advised closes the loop with the predictor's own stage, and no bus between.
func Advised(ctx context.Context, simulator *sim.Simulator, judge predictor.Judge) (drive Drive, err error) {
	stage, delays := predictor.NewStage(judge), &simulator.Scenario.Handover
	drive.Mode = InProcess
	drive.Logs, err = simulator.Run(ctx, handover.ESHOP, func(batch *schemas.Batch, _ schemas.Time) (advice []handover.Advice, _ error) {
		output, _ := stage.Handle(batch) // The simulator sends no late records.
		for _, trigger := range output.Triggers {
			advice = append(advice, drive.Receive(trigger, delays.Report, delays.Trigger))
		}
		return advice, nil
	})
	return drive, err
}

// Comparison is every scheme's results on the same drives.
type Comparison struct {
	Scenario  string  `json:"scenario"`
	UEs       int     `json:"ues"`
	DurationS float64 `json:"duration_s"`
	Seed      uint64  `json:"seed"`
	// PreparationMs is the least and the most that a target takes to prepare.
	PreparationMs [2]score.Figure `json:"preparation_ms"`
	Drive
	// TriggerMs is the time from a report to its trigger, by percentile.
	TriggerMs map[int]score.Figure        `json:"trigger_ms"`
	RuleDB    float32                     `json:"rule_db"`
	Schemes   map[handover.Scheme]Outcome `json:"schemes"`
	// Change is ESHOP's figures less legacy's.
	Change Outcome `json:"eshop_less_legacy"`

	overstatesFailures bool
}

// Compare sets a drive under ESHOP beside the other schemes.
func Compare(ctx context.Context, simulator *sim.Simulator, eshop Drive, rule policy.Point) (*Comparison, error) {
	config := simulator.Config()
	c := &Comparison{
		Scenario: simulator.Scenario.Name, UEs: config.UEs, DurationS: config.Duration.Seconds(), Seed: config.Seed, Drive: eshop,
		TriggerMs: map[int]score.Figure{50: score.None, 99: score.None}, Schemes: map[handover.Scheme]Outcome{},
		overstatesFailures: simulator.Scenario.OverstatesFailures(),
	}
	least, most := simulator.Scenario.Handover.Preparation()
	c.RuleDB = rule.MarginDB(simulator.Scenario.Labelling().EventSettings(), most, simulator.Scenario.Report.Period)
	c.PreparationMs = [2]score.Figure{milliseconds(least), milliseconds(most)}
	delays := slices.Sorted(slices.Values(eshop.delays))
	if len(delays) > 0 {
		for percentile := range c.TriggerMs {
			c.TriggerMs[percentile] = milliseconds(delays[len(delays)*percentile/100])
		}
	}
	for _, scheme := range handover.Schemes {
		drive, err := eshop, error(nil)
		if scheme == handover.Rule {
			judge := predictor.ByRule(rule)
			judge.Preparation = most
			drive, err = Advised(ctx, simulator, judge)
		} else if scheme != handover.ESHOP {
			drive.Logs, err = simulator.Run(ctx, scheme, nil)
		}
		if err != nil {
			return nil, err
		}
		c.Schemes[scheme] = outcomeOf(drive.Logs, config.Duration)
	}
	c.Change = c.Schemes[handover.ESHOP].less(c.Schemes[handover.Legacy])
	return c, nil
}

func milliseconds(duration time.Duration) score.Figure {
	return score.Figure(duration) / score.Figure(time.Millisecond)
}

// Name is what tables call a scheme.
func (c *Comparison) Name(scheme handover.Scheme) string {
	switch scheme {
	case handover.ESHOP:
		return "ESHOP"
	case handover.Rule:
		return fmt.Sprintf("rule at %g dB", c.RuleDB)
	default:
		return string(scheme)
	}
}

// Table has a column for each scheme.
func (c *Comparison) Table() (table score.Table) {
	table.Rows = []score.Row{{Name: "Handovers"}}
	for _, measure := range measures {
		table.Rows = append(table.Rows, score.Row{Name: measure.name})
	}
	for _, scheme := range handover.Schemes {
		outcome := c.Schemes[scheme]
		table.Columns, table.Rows[0].Cells = append(table.Columns, c.Name(scheme)), append(table.Rows[0].Cells, score.Cell{Value: fmt.Sprint(outcome.Handovers)})
		for i, measure := range measures {
			table.Rows[1+i].Cells = append(table.Rows[1+i].Cells, measure.field(&outcome).Cell(measure.format))
		}
	}
	return table
}

// Setting says what was run.
func (c *Comparison) Setting() string {
	return fmt.Sprintf("%d UEs for %g s in %s (seed %d), %s; a target takes %s to prepare.", c.UEs, c.DurationS, c.Scenario, c.Seed, c.Mode, c.Preparation())
}

// Preparation says how long one takes.
func (c *Comparison) Preparation() string {
	least, most := c.PreparationMs[0], c.PreparationMs[1]
	if least == most {
		return fmt.Sprintf("%g ms", most)
	}
	return fmt.Sprintf("%g to %g ms", least, most)
}

// Notes say how to read the table.
func (c *Comparison) Notes() (notes []string) {
	if c.Change.DelayMs.Value.Defined() {
		notes = append(notes, fmt.Sprintf("UE by UE, ESHOP changes legacy's delay by %s ms.", c.Change.DelayMs.Cell("%+.1f")), c.Failures())
	}
	var deciders []string
	for _, id := range slices.Sorted(maps.Keys(c.Triggers)) {
		name := fmt.Sprintf("model %.40s", id)
		if id == schemas.RuleID {
			name = "the rule"
		}
		deciders = append(deciders, fmt.Sprintf("%d from %s", c.Triggers[id], name))
	}
	if len(deciders) > 0 {
		notes = append(notes, fmt.Sprintf("ESHOP's triggers: %s. They took %.1f ms at the median, and %.1f ms at the 99th percentile.",
			strings.Join(deciders, ", "), c.TriggerMs[50], c.TriggerMs[99]))
	}
	return append(notes, "Failures are counted as in TR 36.839. Messages over the air leave out the periodic reports, which ESHOP and the rule need and the others do not.")
}

// Failures compares ESHOP's failures with legacy's. It claims a difference only if its interval leaves out zero.
func (c *Comparison) Failures() string {
	ours, legacy := c.Schemes[handover.ESHOP].Failed.Value, c.Schemes[handover.Legacy].Failed.Value
	change := c.Change.Failed
	finding := "no clear difference"
	if change.High < 0 || change.Low > 0 {
		finding = fmt.Sprintf("a change of %s percentage points", change.Cell("%+.1f"))
	}
	text := fmt.Sprintf("Under ESHOP %.1f%% of handovers fail, and under legacy %.1f%%: %s.", ours, legacy, finding)
	if c.overstatesFailures {
		text += " The scenario overstates failures: remove its qout_window, qin_window and filter_basis to get those of its carrier."
	}
	return text
}

// ByRule reports whether the rule, not a model, gave most of ESHOP's triggers.
func (c *Comparison) ByRule() bool { return 2*c.Triggers[schemas.RuleID] > len(c.delays) }

// Caveats say why ESHOP's figures are not those of a model at work.
func (c *Comparison) Caveats() (caveats []string) {
	caveat := func(applies bool, format string, values ...any) {
		if applies {
			caveats = append(caveats, fmt.Sprintf(format, values...))
		}
	}
	caveat(len(c.Triggers) == 0, "No trigger came, so ESHOP's handovers are legacy's.")
	caveat(c.Unanswered > 0, "The predictor was silent for %d SSB bursts, when handovers fell back to legacy.", c.Unanswered)
	caveat(c.Behind > 0, "The simulator published %d SSB bursts late, which made their triggers late too; fewer UEs would keep pace.", c.Behind)
	caveat(c.ByRule(), "Most of ESHOP's triggers came from the no-model rule, not from a model.")
	return caveats
}

// Summary is the comparison for a terminal.
func (c *Comparison) Summary() string {
	verdict, _ := c.Verdict()
	lines := slices.Concat([]string{verdict}, c.Caveats(), c.Notes())
	return "In closed loop: " + c.Setting() + " In brackets: 95% intervals over UEs.\n\n" + c.Table().String() + "\n" + strings.Join(lines, "\n") + "\n"
}
