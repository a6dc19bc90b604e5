package feed

import (
	"slices"
	"time"

	"eshop/schemas"
)

// held is a UE's latest levels, for a feed that logs each cell or beam at times of its own.
type held []heldLevel

type heldLevel struct {
	subject
	level float32
	since schemas.Time
}

// complete adds to the report in hand the levels that it lacks, and that were measured up to that long before it.
func (h *held) complete(a *assembler, now schemas.Time, hold time.Duration) {
	if hold == 0 || !a.isReport || a.tooMany {
		return
	}
	old := len(*h)
	for i := range a.cells {
		cell := &a.cells[i]
		if cell.hasOwnLevel {
			*h = append(*h, heldLevel{subject{cell.ID, noBeam}, cell.RSRP, now})
		}
		for j, beam := range cell.Beams {
			*h = append(*h, heldLevel{subject{cell.ID, int(beam)}, cell.BeamRSRP[j], now})
		}
	}
	kept := slices.DeleteFunc((*h)[:old], func(l heldLevel) bool {
		if now.Sub(l.since) > hold {
			return true
		}
		cell := a.cell(l.cell)
		return cell == nil || !cell.measure(l.beam, l.level)
	})
	*h, a.tooMany = slices.Delete(*h, len(kept), old), false // a held cell that finds no room is no fault of the report's
}
