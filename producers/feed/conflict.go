package feed

import (
	"fmt"

	"eshop/schemas"
)

// A conflict is a second, different level for one UE, cell, carrier, beam, quantity and time, or a second value of a number. The first stands.
//
// A coarse clock makes conflicts between rows that follow one another, and a wide row makes them when it
// lists one PCI on two carriers. Those are further samples of the report, so they are only counted.
// A row that comes back to a time which its UE had left, or that lies in another file, contradicts
// the report, and its conflicting levels become a dead letter.

// ConflictCauses explains a count of conflicts to the user.
const ConflictCauses = "the first stands, and the usual causes are a coarse clock, one PCI on two carriers with no carrier column, or two UEs under one id"

// sample is one level as a row gives it, with the serving cell of that row.
type sample struct {
	subject
	serving string
	value   float64
}

// levelOf returns the level that the cell already has for the beam.
func (c *openCell) levelOf(beam int) float32 {
	for i, known := range c.Beams {
		if int(known) == beam {
			return c.BeamRSRP[i]
		}
	}
	return c.RSRP
}

// drop counts a level that does not enter the report. A conflict that is given again is a repeat, so that
// a file which is read twice has no more conflicts than it has once.
func (a *assembler) drop(s sample) {
	if a.dropped[s] {
		a.tally.Repeats++
		return
	}
	if a.dropped == nil {
		a.dropped = map[sample]bool{}
	}
	a.dropped[s] = true
	a.tally.Conflicts++
	a.conflicts = append(a.conflicts, s)
}

// conflictingReport makes a report of the conflicting levels, for their dead letter.
func conflictingReport(conflicts []sample, ue string, now schemas.Time) []schemas.Record {
	var p fragment
	p.report(conflicts[0].serving, "")
	for _, s := range conflicts {
		p.measure(s.subject, s.value)
	}
	return assemble(p.statements, ue, now)
}

// setAsideConflicts keeps the levels with which a fragment contradicts the report in hand.
func (p *production) setAsideConflicts(from position, rows int) error {
	index, now := p.unkey(p.key)
	u := &p.ues[index]
	if !u.wasContradicted && !p.isContradicted {
		p.assembler.tally.ClockSteps++
	}
	p.isContradicted = true

	conflicts := p.assembler.conflicts
	fault := faultf("conflict", "%s gives this UE another level or serving cell at the same time; a clock was set back, or two UEs share an id", p.placeOf(p.first))
	return p.setAside(from, min(rows, len(conflicts)), conflictingReport(conflicts, u.id, now), fault)
}

// servedRow is where a report began, and its serving cell.
type servedRow struct {
	position
	serving string
}

// doubtInterleaving warns where sorting has put a report of another serving cell between two that lie together
// in their file. Two passes of a clock look like that, but so does a true ping-pong in an unsorted file, so
// nothing is set aside.
func (p *production) doubtInterleaving(u *ue, now servedRow) {
	before, between := u.recent[0], u.recent[1]
	u.recent = [2]servedRow{between, now}
	isPingPong := before.serving == now.serving && between.serving != now.serving
	liesApart := between.file != now.file || between.line < before.line || between.line > now.line
	if !isPingPong || !liesApart || before.file != now.file || before.line > now.line || p.hasDoubted {
		return
	}
	p.hasDoubted = true
	p.Tally.doubt(fmt.Sprintf("%s falls in time between two rows of its UE in another serving cell, as at %s; "+
		"if a clock was set back, give each pass a UE id of its own, or its changes of cell will count as handovers",
		p.placeOf(between.position), p.placeOf(now.position)))
}
