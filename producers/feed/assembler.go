package feed

import (
	"fmt"
	"slices"

	"eshop/schemas"
)

// assembler gathers rows into records. A UE's report is complete when its next row has a later
// time, so a file may be grouped by UE, merged by time, or anything between.
type assembler struct {
	ues     map[string]*instant
	order   []*instant // as first seen
	records []schemas.Record
	repeats int

	// Finished reports are cut from these, to allocate seldom.
	cells  []schemas.Cell
	beams  []int32
	levels []float32
}

// instant is the rows so far of one UE at one time.
type instant struct {
	ue       string
	time     schemas.Time
	isReport bool
	serving  string
	cells    []openCell
	events   []schemas.Record
}

type openCell struct {
	schemas.Cell
	hasOwnLevel bool
	seen        [schemas.MaxBeams / 64]uint64
}

// at returns the UE's instant for that time, finishing the one before.
func (a *assembler) at(ue string, time schemas.Time) (*instant, error) {
	now := a.ues[ue]
	switch {
	case now == nil:
		now = &instant{ue: ue}
		a.ues[ue], a.order = now, append(a.order, now)
	case time < now.time:
		return nil, fmt.Errorf("UE %q goes back in time, from %s to %s; each UE's rows must be in time order", ue, now.time, time)
	case time > now.time:
		a.finish(now)
	}
	now.time = time
	return now, nil
}

func (now *instant) report(serving string) error {
	now.isReport = true
	if now.serving == "" {
		now.serving = serving
	} else if serving != now.serving && serving != "" {
		return fmt.Errorf("UE %q has two serving cells at %s, %q and %q", now.ue, now.time, now.serving, serving)
	}
	return nil
}

func (now *instant) event(kind schemas.Kind, serving, target string) {
	if !slices.ContainsFunc(now.events, func(event schemas.Record) bool { return event.Kind == kind }) {
		now.events = append(now.events, schemas.Record{Kind: kind, UE: now.ue, Time: now.time, Serving: serving, Target: target})
	}
}

// measure adds a level. Of two for the same cell and beam, the first stands.
func (a *assembler) measure(now *instant, id string, beam int, level float32) error {
	index := len(now.cells) - 1
	for index >= 0 && now.cells[index].ID != id {
		index--
	}
	if index < 0 {
		if index = len(now.cells); index == schemas.MaxCells {
			return fmt.Errorf("a report has more than %d cells", schemas.MaxCells)
		}
		now.cells = slices.Grow(now.cells, 1)[:index+1]
		used := &now.cells[index]
		*used = openCell{Cell: schemas.Cell{ID: id, Beams: used.Beams[:0], BeamRSRP: used.BeamRSRP[:0]}}
	}
	switch cell := &now.cells[index]; {
	case beam == noBeam && !cell.hasOwnLevel:
		cell.RSRP, cell.hasOwnLevel = level, true
	case beam != noBeam && cell.seen[beam/64]&(1<<(beam%64)) == 0:
		cell.seen[beam/64] |= 1 << (beam % 64)
		cell.Beams, cell.BeamRSRP = append(cell.Beams, int32(beam)), append(cell.BeamRSRP, level)
	default:
		a.repeats++
	}
	return nil
}

// finish emits the instant's report, then its events.
func (a *assembler) finish(now *instant) {
	if now.isReport {
		cells := carve(&a.cells, len(now.cells))
		for i := range cells {
			open := &now.cells[i]
			cells[i] = schemas.Cell{ID: open.ID, RSRP: open.RSRP, Beams: carve(&a.beams, len(open.Beams)), BeamRSRP: carve(&a.levels, len(open.Beams))}
			copy(cells[i].Beams, open.Beams)
			copy(cells[i].BeamRSRP, open.BeamRSRP)
			if !open.hasOwnLevel {
				cells[i].RSRP = slices.Max(open.BeamRSRP)
			}
		}
		a.records = append(a.records, schemas.Record{Kind: schemas.KindReport, UE: now.ue, Time: now.time, Serving: now.serving, Cells: cells})
	}
	a.records = append(a.records, now.events...)
	now.isReport, now.serving, now.cells, now.events = false, "", now.cells[:0], now.events[:0]
}

// carve cuts n values off a block. Blocks are small, because one live report keeps its whole block alive.
func carve[T any](block *[]T, n int) []T {
	if n == 0 {
		return nil
	}
	if len(*block) < n {
		*block = make([]T, 16*n)
	}
	part := (*block)[:n:n]
	*block = (*block)[n:]
	return part
}
