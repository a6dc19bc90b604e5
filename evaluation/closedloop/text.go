package closedloop

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"eshop/evaluation/score"
	"eshop/producers/simulator/handover"
	"eshop/schemas"
)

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

// PreparationTable compares the schemes that differ in when they prepare a target.
func (c *Comparison) PreparationTable() score.Table {
	return c.table(whenToPrepare, handover.Legacy, handover.ESHOP, handover.Rule, handover.Oracle, handover.Conditional, handover.ESHOPConditional)
}

// TimingTable compares those that differ in when they hand over. It ends with the fixed setting that fails least.
func (c *Comparison) TimingTable() score.Table {
	table := c.table(whenToHandOver, handover.Legacy, handover.MRO, handover.ESHOP, handover.Early)
	safest := SafestFixed(c.Fixed)
	addColumn(&table, whenToHandOver, "legacy at "+safest.Name(), safest.Outcome)
	return table
}

func (c *Comparison) table(asked question, schemes ...handover.Scheme) (table score.Table) {
	table.Rows = []score.Row{{Name: "Handovers"}}
	for _, measure := range measures {
		if measure.answers&asked != 0 {
			table.Rows = append(table.Rows, score.Row{Name: measure.name})
		}
	}
	for _, scheme := range schemes {
		addColumn(&table, asked, c.Name(scheme), c.Schemes[scheme])
	}
	return table
}

func addColumn(table *score.Table, asked question, name string, outcome Outcome) {
	cells := []score.Cell{{Value: fmt.Sprint(outcome.Handovers)}}
	for _, measure := range measures {
		if measure.answers&asked != 0 {
			cells = append(cells, measure.field(&outcome).Cell(measure.format))
		}
	}
	table.Columns = append(table.Columns, name)
	for i, cell := range cells {
		table.Rows[i].Cells = append(table.Rows[i].Cells, cell)
	}
}

// Setting says what was run.
func (c *Comparison) Setting() string {
	return fmt.Sprintf("%d UEs for %g s in %s (seed %d), %s; a target takes %s to prepare, for up to %d UEs at once.",
		c.UEs, c.DurationS, c.Scenario, c.Seed, c.Mode, c.Preparation(), c.Contexts)
}

// Preparation says how long one takes.
func (c *Comparison) Preparation() string {
	least, most := c.PreparationMs[0], c.PreparationMs[1]
	if least == most {
		return fmt.Sprintf("%g ms", most)
	}
	return fmt.Sprintf("%g to %g ms", least, most)
}

// Notes say how to read the preparation table.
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
	if c.HasHandovers() {
		notes = append(notes, c.conditionalFinding())
	}
	return append(notes, "Failures are counted as in TR 36.839. Messages over the air leave out the periodic reports, which only the schemes that predict need.")
}

func (c *Comparison) conditionalFinding() string {
	ours, plain := c.Schemes[handover.ESHOPConditional], c.Schemes[handover.Conditional]
	chooser := "the model"
	if !c.HasModel {
		chooser = "the rule"
	}
	return fmt.Sprintf("With its candidates chosen by %s, conditional handover reserves targets for %.0f ms, against %.0f ms without. In failures that makes %s.",
		chooser, ours.HeldMs.Value, plain.HeldMs.Value, finding(ours.Less(plain).Failed, "percentage points"))
}

// finding claims a difference only if its interval leaves out zero.
func finding(change score.Interval, unit string) string {
	if change.High < 0 || change.Low > 0 {
		return fmt.Sprintf("a change of %s %s", change.Cell("%+.1f"), unit)
	}
	return "no clear difference"
}

// TimingFindings say what MRO and early handover do to legacy's failures.
func (c *Comparison) TimingFindings() []string {
	legacy := c.Schemes[handover.Legacy]
	compare := func(name string, scheme handover.Scheme) string {
		outcome := c.Schemes[scheme]
		return fmt.Sprintf("%s has %.1f failures per UE-hour, and legacy %.1f: %s.",
			name, outcome.FailuresPerHour.Value, legacy.FailuresPerHour.Value, finding(outcome.Less(legacy).FailuresPerHour, "per UE-hour"))
	}
	findings := []string{compare("MRO, which needs no model,", handover.MRO)}
	if c.hasEarlyHandovers() {
		early := compare(fmt.Sprintf("Early handover for %.0f%% of the UEs", 100*earlyShare), handover.Early)
		findings = append(findings, fmt.Sprintf("%s Preparing ahead, which it includes, has %.1f by itself.", early, c.Schemes[handover.ESHOP].FailuresPerHour.Value))
	}
	return findings
}

func (c *Comparison) hasEarlyHandovers() bool { return c.Schemes[handover.Early].Early.Value > 0 }

// TimingNotes say how to read the timing table.
func (c *Comparison) TimingNotes() []string {
	return append(c.TimingFindings(), c.earlyBesideFixed(), c.Optimisation.String())
}

func (c *Comparison) earlyBesideFixed() string {
	early := c.Schemes[handover.Early]
	rival := BestFixed(c.Fixed, early)
	switch {
	case !c.hasEarlyHandovers():
		return "No handover was commanded early. That takes a confident model; the rule and the paper's model never ask for it."
	case rival == nil:
		return "No fixed setting fails as seldom as early handover."
	}
	return fmt.Sprintf("Early handover has %.1f ping-pongs per UE-hour. With hindsight, the best fixed setting that fails no more often is %s, with %.1f failures and %.1f ping-pongs.",
		early.PingPongsPerHour.Value, rival.Name(), rival.FailuresPerHour.Value, rival.PingPongsPerHour.Value)
}

// Failures compares ESHOP's failures with legacy's.
func (c *Comparison) Failures() string {
	ours, legacy := c.Schemes[handover.ESHOP].Failed.Value, c.Schemes[handover.Legacy].Failed.Value
	text := fmt.Sprintf("Under ESHOP %.1f%% of handovers fail, and under legacy %.1f%%: %s.", ours, legacy, finding(c.Change.Failed, "percentage points"))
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
	text := "In closed loop: " + c.Setting() + " In brackets: 95% intervals over UEs.\n\n" + c.PreparationTable().String() + "\n" + strings.Join(lines, "\n") + "\n"
	if c.HasHandovers() {
		text += "\nWhen to hand over:\n\n" + c.TimingTable().String() + "\n" + strings.Join(c.TimingNotes(), "\n") + "\n"
	}
	return text
}
