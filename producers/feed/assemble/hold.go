package assemble

import (
	"slices"
	"time"

	"eshop/internal/snapshot"
	"eshop/schemas"
)

// Held is a UE's latest levels, for a feed that logs each cell or beam at times of its own.
type Held []heldLevel

type heldLevel struct {
	measured
	since schemas.Time
}

// Fields lists what a snapshot keeps.
func (h *Held) Fields(c *snapshot.Codec) {
	snapshot.List(c, (*[]heldLevel)(h), func(level *heldLevel, c *snapshot.Codec) {
		snapshot.Text(c, &level.Cell.ID)
		snapshot.Text(c, &level.Cell.Carrier)
		snapshot.Int(c, &level.Beam)
		snapshot.Int(c, &level.Quantity)
		snapshot.Text(c, &level.Number)
		c.Double(&level.Value)
		snapshot.Int(c, &level.since)
	})
}

// Complete adds to the report in hand the values that it lacks, and that were measured up to that long before it.
func (h *Held) Complete(a *Assembler, now schemas.Time, hold time.Duration) {
	a.Instant.Hold = hold
	if hold == 0 || a.tooMany || !a.isReport && a.numbers == nil {
		return
	}
	a.fresh = appendNumbers(a.fresh[:0], a.numbers)
	for i := range a.cells {
		a.fresh = appendValues(a.fresh, &a.cells[i].Cell, a.cells[i].hasOwnLevel)
	}
	own := len(a.cells)
	*h = slices.DeleteFunc(*h, func(old heldLevel) bool {
		if now.Sub(old.since) > hold {
			return true
		}
		_, isLacking := a.measure(old.Subject, old.Value)
		return !isLacking
	})
	a.Instant.HeldCells = len(a.cells) - own
	for _, value := range a.fresh {
		*h = append(*h, heldLevel{value, now})
	}
	a.tooMany = false // A held cell that finds no room is no fault of the report's.
	if !a.isReport {
		a.numbers = nil // They are held for the next report.
	}
}
