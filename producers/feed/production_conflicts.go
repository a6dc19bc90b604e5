package feed

import (
	"fmt"

	"eshop/producers/feed/assemble"
	"eshop/producers/feed/input"
	"eshop/producers/feed/reject"
)

// setAsideConflicts keeps the levels with which a fragment contradicts the report in hand.
func (p *production) setAsideConflicts(from input.Position, rows int) error {
	index, now := p.unkey(p.key)
	u := &p.ues[index]
	if !u.wasContradicted && !p.isContradicted {
		p.assembler.Tally.ClockSteps++
	}
	p.isContradicted = true

	conflicts := p.assembler.Conflicts
	fault := reject.Errorf("conflict", "%s gives this UE another level or serving cell at the same time; a clock was set back, or two UEs share an id", p.placeOf(p.first))
	return p.setAside(from, min(rows, len(conflicts)), assemble.ConflictingReport(conflicts, u.id, now), fault)
}

// servedRow is where a report began, and its serving cell.
type servedRow struct {
	input.Position
	serving string
}

// warnOfInterleaving warns where sorting has put a report of another serving cell between two that lie together
// in their file. Two passes of a clock look like that, but so does a true ping-pong in an unsorted file, so
// nothing is set aside.
func (p *production) warnOfInterleaving(u *ue, now servedRow) {
	before, between := u.recent[0], u.recent[1]
	u.recent = [2]servedRow{between, now}
	isPingPong := before.serving == now.serving && between.serving != now.serving
	liesApart := between.File != now.File || between.Line < before.Line || between.Line > now.Line
	if !isPingPong || !liesApart || before.File != now.File || before.Line > now.Line || p.hasWarned {
		return
	}
	p.hasWarned = true
	p.Tally.AddWarnings(fmt.Sprintf("%s falls in time between two rows of its UE in another serving cell, as at %s; "+
		"if a clock was set back, give each pass a UE id of its own, or its changes of cell will count as handovers",
		p.placeOf(between.Position), p.placeOf(now.Position)))
}
