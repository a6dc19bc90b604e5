package feed

import (
	"cmp"
	"iter"
	"slices"

	"eshop/internal/packed"
	"eshop/processors/events"
	"eshop/schemas"
)

// assembler makes the records of one UE at one time from its fragments.
type assembler struct {
	tally         *Tally
	reader        packed.Reader
	formerServing string

	isReport bool
	serving  string
	latest   string // the serving cell of the last row, which a coarse clock lets differ from the first's
	cells    []openCell
	events   []schemas.Record
	tooMany  bool

	// isRevisit is set once rows come back to the time in hand. Their order then says nothing of a change of cell.
	isRevisit bool
	conflicts []sample // those of the last call of add
	dropped   map[sample]bool

	// Finished reports are cut from these, to allocate seldom.
	cellBlock  []schemas.Cell
	beamBlock  []int32
	levelBlock []float32
	beams      []int32 // the last cell's, which the next shares if it has the same
}

type openCell struct {
	schemas.Cell
	hasOwnLevel bool
	seen        [schemas.MaxBeams / 64]uint64
}

func (a *assembler) add(statements []byte) {
	var cell *openCell
	var id string
	a.conflicts = a.conflicts[:0]
	for r := &a.reader; len(statements) > 0; {
		if isLevel(statements) {
			if cell == nil && a.latest == a.serving {
				cell = a.cell(id)
			}
			statements = a.addLevels(id, cell, statements)
			continue
		}
		switch r.Data = statements[1:]; statements[0] {
		case opCell:
			id, cell = a.text(a.formerCell()), nil
		case opReport:
			a.formerServing = a.text(a.formerServing)
			a.report(a.formerServing)
		case opServing: // with carrier aggregation several cells are flagged, and the first is the primary
			if flagged := r.Text(); a.serving == "" {
				a.report(flagged)
			}
		default:
			a.event(schemas.Record{Kind: schemas.Kind(r.Text()), Serving: r.Text(), Target: r.Text()})
		}
		statements = r.Data
	}
}

// addLevels takes the levels that come next, and returns what follows them.
func (a *assembler) addLevels(id string, cell *openCell, statements []byte) []byte {
	// A row from after the UE changed cell would show the report its future.
	isFuture := a.latest != a.serving
	for isLevel(statements) {
		beam, level, rest := readLevel(statements)
		statements = rest
		if !isFuture && (cell == nil || cell.measure(beam, level)) {
			continue
		}
		if !isFuture && cell.levelOf(beam) == level {
			a.tally.Repeats++
		} else {
			a.drop(sample{subject{id, beam}, a.latest, level})
		}
	}
	return statements
}

// text reads an id. Most are as in the report before, and to guess so is quicker than to look them up.
func (a *assembler) text(guess string) string {
	if data := a.reader.Data; len(guess) < min(len(data), 0x80) && int(data[0]) == len(guess) && string(data[1:1+len(guess)]) == guess {
		a.reader.Data = data[1+len(guess):]
		return guess
	}
	return a.reader.Text()
}

// formerCell is the id that the next cell had in an earlier report.
func (a *assembler) formerCell() string {
	if len(a.cells) == cap(a.cells) {
		return ""
	}
	return a.cells[:len(a.cells)+1][len(a.cells)].ID
}

func (a *assembler) report(serving string) {
	a.isReport = true
	if a.serving == "" {
		a.serving, a.latest = serving, serving
		return
	}
	if serving == "" || serving == a.latest {
		return
	}
	if !a.isRevisit {
		a.event(schemas.Record{Kind: schemas.KindHandover, Serving: a.latest, Target: serving})
	}
	a.latest = serving
}

// revisit is called before a fragment that comes back to the time in hand.
func (a *assembler) revisit() {
	a.isRevisit = true
	a.latest = a.serving
}

// maxEvents bounds the changes of cell within one tick of a clock.
const maxEvents = 16

// event keeps the first of each kind, and of handovers the first to each cell.
func (a *assembler) event(record schemas.Record) {
	if len(a.events) < maxEvents && !slices.ContainsFunc(a.events, func(e schemas.Record) bool {
		return e.Kind == record.Kind && (e.Kind != schemas.KindHandover || e.Target == record.Target)
	}) {
		a.events = append(a.events, record)
	}
}

// cell is nil if the report has too many.
func (a *assembler) cell(id string) *openCell {
	for i := len(a.cells) - 1; i >= 0; i-- {
		if a.cells[i].ID == id {
			return &a.cells[i]
		}
	}
	if len(a.cells) == schemas.MaxCells {
		a.tooMany = true
		return nil
	}
	a.cells = slices.Grow(a.cells, 1)[:len(a.cells)+1]
	used := &a.cells[len(a.cells)-1]
	*used = openCell{Cell: schemas.Cell{ID: id, RSRP: schemas.MinRSRP, Beams: used.Beams[:0], BeamRSRP: used.BeamRSRP[:0]}}
	return used
}

// measure reports false for a second level of one beam. The first stands.
func (c *openCell) measure(beam int, level float32) bool {
	if beam == noBeam {
		isFirst := !c.hasOwnLevel
		if isFirst {
			c.RSRP, c.hasOwnLevel = level, true
		}
		return isFirst
	}
	seen, bit := &c.seen[byte(beam)/64], uint64(1)<<(byte(beam)%64)
	if *seen&bit != 0 {
		return false
	}
	*seen |= bit
	c.Beams = append(c.Beams, int32(beam))
	c.BeamRSRP = append(c.BeamRSRP, level)
	if !c.hasOwnLevel {
		c.RSRP = max(c.RSRP, level)
	}
	return true
}

// finish appends the report, then its events. With a fault, those are not to be passed on.
func (a *assembler) finish(records []schemas.Record, ue string, now schemas.Time) (_ []schemas.Record, fault error) {
	var cells []schemas.Cell
	if a.isReport {
		cells = carve(&a.cellBlock, len(a.cells))
		for i := range cells {
			open := &a.cells[i]
			if !slices.Equal(a.beams, open.Beams) {
				a.beams = carve(&a.beamBlock, len(open.Beams))
				copy(a.beams, open.Beams)
			}
			cells[i] = schemas.Cell{ID: open.ID, RSRP: open.RSRP, Beams: a.beams, BeamRSRP: carve(&a.levelBlock, len(open.Beams))}
			copy(cells[i].BeamRSRP, open.BeamRSRP)
		}
		records = append(records, schemas.Record{Kind: schemas.KindReport, UE: ue, Time: now, Serving: a.serving, Cells: cells})
	}
	if a.tooMany {
		fault = faultf("past a limit", "a report has more than %d cells", schemas.MaxCells)
	}
	closes := false
	for _, event := range a.events {
		if event.UE, event.Time = ue, now; event.Kind == schemas.KindClose {
			closes = true
			continue
		} else if best := events.BestNeighbours(cells, a.serving)[0]; event.Target == "" && best != nil {
			event.Target = best.ID
		} else if event.Target == "" {
			fault = cmp.Or(fault, faultf("no value", "the %s event names no target, and its report has no neighbour", event.Kind))
		}
		records = append(records, event)
	}
	if closes {
		records = append(records, schemas.Record{Kind: schemas.KindClose, UE: ue, Time: now})
	}
	a.isReport, a.serving, a.latest, a.cells, a.events, a.tooMany = false, "", "", a.cells[:0], a.events[:0], false
	a.isRevisit, a.dropped = false, nil
	return records, fault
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

// assemble makes the records of some statements on their own.
func assemble(statements []byte, ue string, now schemas.Time) []schemas.Record {
	apart := assembler{tally: new(Tally)}
	apart.add(statements)
	records, _ := apart.finish(nil, ue, now) // they are not passed on
	return records
}

// levelsOf lists what a report measures. A cell's own level is left out where its best beam tells it.
func levelsOf(report *schemas.Record) iter.Seq2[subject, float32] {
	return func(yield func(subject, float32) bool) {
		for _, cell := range report.Cells {
			if (len(cell.Beams) == 0 || cell.RSRP != slices.Max(cell.BeamRSRP)) && !yield(subject{cell.ID, noBeam}, cell.RSRP) {
				return
			}
			for i, beam := range cell.Beams {
				if !yield(subject{cell.ID, int(beam)}, cell.BeamRSRP[i]) {
					return
				}
			}
		}
	}
}
