package estimate

import (
	"math"
	"slices"

	"eshop/schemas"
)

// prior is how common each setting is in the network. A cell with few handovers gets its estimate mostly from here.
type prior struct {
	timers       [len(timersMS)]float64
	entryMargins [entryMargins]float64
	offsets      [len(offsetsDB)]float64
}

// vaguePrior takes all timers alike, entry margins of a few dB as likelier, and half of all pairs as having no individual offset.
func vaguePrior() *prior {
	const widthDB = 4
	p := new(prior)
	for timer := range p.timers {
		p.timers[timer] = 1
	}
	for entryMargin := range p.entryMargins {
		p.entryMargins[entryMargin] = math.Exp(-math.Abs(entryMarginAt(entryMargin)-schemas.PaperOffsetDB) / widthDB)
	}
	for offset, db := range offsetsDB {
		if db != 0 {
			p.offsets[offset] = math.Exp(-math.Abs(db) / widthDB)
		}
	}
	p.offsets[slices.Index(offsetsDB[:], 0)] = sum(p.offsets[:])
	p.normalise()
	return p
}

func (p *prior) normalise() {
	normalise(p.timers[:])
	normalise(p.entryMargins[:])
	normalise(p.offsets[:])
}

// learnPrior finds the network's prior by expectation-maximisation. Operators use few of the legal values, so
// the cells that are sure of theirs settle the doubt of the others.
func learnPrior(cells []cellEvidence, rounds int) *prior {
	// The vague prior counts as this many cells, so that a value that no other cell has stays possible.
	const vagueCells = 4
	p := vaguePrior()
	for range rounds {
		next := vaguePrior()
		scale(next.timers[:], vagueCells)
		scale(next.entryMargins[:], vagueCells)
		scale(next.offsets[:], vagueCells)
		for i := range cells {
			next.count(p.update(&cells[i]))
		}
		next.normalise()
		p = next
	}
	return p
}

func (p *prior) count(post *posterior) {
	timers, entryMargins := post.timers(), post.entryMargins()
	add(p.timers[:], timers[:])
	add(p.entryMargins[:], entryMargins[:])
	for i := range post.offsets {
		add(p.offsets[:], post.offsets[i][:])
	}
}
