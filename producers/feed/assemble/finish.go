package assemble

import (
	"cmp"
	"errors"
	"slices"

	"eshop/processors/events"
	"eshop/producers/feed/reject"
	"eshop/producers/feed/sanity"
	"eshop/schemas"
)

// Finish appends the report, then its events. With a fault, those are not to be passed on.
func (a *Assembler) Finish(records []schemas.Record, ue string, now schemas.Time) (_ []schemas.Record, fault error) {
	var cells []schemas.Cell
	if a.isReport || a.isForLetter && a.numbers != nil {
		cells = a.finishCells()
		records = append(records, schemas.Record{
			Kind: schemas.KindReport, UE: ue, Time: now, Serving: a.Serving, ServingCarrier: a.servingCarrier, Cells: cells, Numbers: a.numbers,
		})
		fault = a.check(&records[len(records)-1])
	} else if a.numbers != nil {
		a.Tally.AddWarnings("some numbers are left out, as their UE has no report at that time; --hold carries them into its next reports")
	}
	closes := false
	for _, event := range a.events {
		event.UE, event.Time = ue, now
		if event.Kind == schemas.KindClose {
			closes = true
			continue
		}
		if event.Target == "" {
			event.Target = a.bestNeighbour(cells)
		}
		if event.Target == "" {
			fault = cmp.Or(fault, reject.Errorf("no value", "the %s event names no target, and its report has no neighbour", event.Kind))
		}
		records = append(records, event)
	}
	if closes {
		records = append(records, schemas.Record{Kind: schemas.KindClose, UE: ue, Time: now})
	}
	a.isReport, a.Serving, a.latest, a.cells, a.events, a.tooMany = false, "", "", a.cells[:0], a.events[:0], false
	a.servingCarrier, a.numbers, a.Stated, a.hasExtras = "", nil, a.Stated[:0], false
	a.IsRevisit, a.dropped, a.Instant = false, nil, sanity.Instant{}
	return records, fault
}

func (a *Assembler) check(report *schemas.Record) error {
	if a.tooMany {
		return reject.Errorf("past a limit", "a report has more than %d cells", schemas.MaxCells)
	}
	if !a.hasExtras {
		return nil
	}
	if err := report.Validate(); err != nil {
		return reject.Errorf("invalid report", "%v", errors.Unwrap(err))
	}
	return nil
}

// finishCells copies the cells out of the memory that the next report will use.
func (a *Assembler) finishCells() []schemas.Cell {
	cells := a.Memory.Cells(len(a.cells))[:0]
	for i := range a.cells {
		open := &a.cells[i]
		if len(open.Quality) > 0 && !a.pairQuality(open) {
			continue
		}
		cells = append(cells, open.Cell)
		cell := &cells[len(cells)-1]
		if open.growing.isInUse {
			cell.Beams, cell.BeamRSRP = a.Memory.Beams(len(open.Beams)), a.Memory.Levels(len(open.Beams))
			copy(cell.Beams, open.Beams)
			copy(cell.BeamRSRP, open.BeamRSRP)
		}
		cell.Quality = nil
		if len(open.Quality) > 0 {
			cell.Quality = a.Memory.Quality(len(open.Quality))
			copy(cell.Quality, open.Quality)
			cell.SortQuality()
		}
	}
	return cells
}

// pairQuality leaves out the quality of what was not heard, as a record has no place for it. It reports whether the cell stays.
func (a *Assembler) pairQuality(cell *openCell) bool {
	if a.isForLetter {
		for _, level := range cell.Quality {
			if level.Beam != NoBeam {
				cell.measure(int(level.Beam), schemas.MinRSRP)
			}
		}
		return true
	}
	isHeard := cell.hasOwnLevel || len(cell.Beams) > 0
	given := len(cell.Quality)
	cell.Quality = slices.DeleteFunc(cell.Quality, func(level schemas.Level) bool {
		return !isHeard || level.Beam != NoBeam && !slices.Contains(cell.Beams, level.Beam)
	})
	if len(cell.Quality) < given {
		a.Tally.AddWarnings("some quality levels are left out, as their cell or beam has no rsrp in that report")
	}
	return isHeard
}

// bestNeighbour is the target of an event that names none. One on the serving cell's carrier comes before any other.
func (a *Assembler) bestNeighbour(cells []schemas.Cell) string {
	carrier := a.servingCarrier
	serving := slices.IndexFunc(cells, func(cell schemas.Cell) bool { return cell.ID == a.Serving })
	if carrier == "" && serving >= 0 {
		carrier = cells[serving].Carrier
	}
	sameCarrier := slices.DeleteFunc(slices.Clone(cells), func(cell schemas.Cell) bool { return cell.Carrier != carrier && cell.Carrier != "" })
	best := cmp.Or(events.BestNeighbours(sameCarrier, a.Serving)[0], events.BestNeighbours(cells, a.Serving)[0])
	if best == nil {
		return ""
	}
	return best.ID
}

// ForLetter makes records from the given statements alone, to be shown in a dead letter.
func ForLetter(statements []byte, ue string, now schemas.Time) []schemas.Record {
	apart := Assembler{Tally: new(reject.Tally), Memory: new(schemas.Arena), isForLetter: true}
	apart.Add(statements)
	// The error does not matter, because these records are not passed on.
	records, _ := apart.Finish(nil, ue, now)
	return records
}
