// Package mro is mobility robustness optimisation (TS 38.300 clause 15.5.2): it moves each pair of cells' individual
// offset against the faults of that pair's handovers. The standard defines the faults, and leaves the algorithm to
// vendors. It is pure, and imports schemas and handover.
package mro

import (
	"cmp"
	"maps"
	"slices"

	"eshop/producers/simulator/handover"
	"eshop/schemas"
)

const (
	// limitDB is as far as TS 38.331's Q-OffsetRange has steps of 1 dB. An offset that was given beyond it only moves back.
	limitDB = 6
	// leastGapDB is kept between the margins at which a UE goes from one cell to another and back. With none, it would never rest.
	leastGapDB = 1
	// failure is a failure's weight, against 1 for a ping-pong, which costs the user little.
	failure = 4
	// firstEvidence is the weight that moves an offset at first. It doubles each time that an offset turns back, so that each settles.
	firstEvidence = 2 * failure
)

// Pair is a serving cell and one of its neighbours.
type Pair struct{ Cell, Neighbour string }

// Optimiser learns from one network's faults.
type Optimiser struct {
	// Faults counts those that it has weighed, and Steps the changes that they led to.
	Faults, Steps int
	// given are the individual offsets that the network began with. An empty Cell stands for any.
	given map[Pair]float32
	pairs map[Pair]*relation
}

// relation is what is known of one pair.
type relation struct {
	offsetDB float32
	// balance is the weight of the evidence for an earlier handover, less that for a later one. It must reach needed.
	balance, needed int
	// lastDirection is zero until the offset has moved.
	lastDirection int
}

// New starts from the network's settings records.
func New(settings []schemas.Record) *Optimiser {
	o := &Optimiser{given: map[Pair]float32{}, pairs: map[Pair]*relation{}}
	for _, record := range settings {
		if record.IndividualOffsetDB != nil {
			o.given[Pair{record.Cell, record.Neighbour}] = *record.IndividualOffsetDB
		}
	}
	return o
}

// Weigh takes a fault, and returns the settings records of any changes that follow. criteriaOf gives what is in force in a cell.
func (o *Optimiser) Weigh(fault handover.Fault, criteriaOf func(cell string) *schemas.Criteria) (changes []schemas.Record) {
	o.Faults++
	add := func(neighbour string, weight int) {
		pair := Pair{fault.From, neighbour}
		hasMoved := o.add(pair, weight, gapOf(pair, criteriaOf))
		if hasMoved {
			changes = append(changes, o.recordOf(pair))
		}
	}
	switch fault.Kind {
	case handover.TooLate:
		add(fault.To, failure)
	case handover.TooEarly:
		add(fault.To, -failure)
	case handover.WrongCell:
		add(fault.To, -failure)
		add(fault.Better, failure)
	default:
		add(fault.To, -1)
	}
	return changes
}

// gapOf is by how many dB the margin must swing to take a UE to the neighbour and back.
func gapOf(pair Pair, criteriaOf func(cell string) *schemas.Criteria) float32 {
	there, back := criteriaOf(pair.Cell), criteriaOf(pair.Neighbour)
	return there.EntryMargin() - there.PairOf(pair.Neighbour).OffsetDB + back.EntryMargin() - back.PairOf(pair.Cell).OffsetDB
}

func (o *Optimiser) add(pair Pair, weight int, gapDB float32) (hasMoved bool) {
	r := o.pairs[pair]
	if r == nil {
		r = &relation{offsetDB: o.givenOffset(pair), needed: firstEvidence}
		o.pairs[pair] = r
	}
	r.balance += weight
	if abs(r.balance) < r.needed {
		return false
	}
	direction := cmp.Compare(r.balance, 0)
	r.balance = 0
	next := r.offsetDB + float32(direction)
	if abs(next) > limitDB {
		next += float32(direction) // Out there, Q-OffsetRange has only even values.
	}
	isOutward := abs(next) > max(limitDB, abs(r.offsetDB))
	closesGap := direction > 0 && gapDB-(next-r.offsetDB) < leastGapDB
	if isOutward || closesGap {
		return false
	}
	if direction == -r.lastDirection {
		r.needed *= 2
	}
	r.offsetDB, r.lastDirection = next, direction
	o.Steps++
	return true
}

func abs[T int | float32](value T) T { return max(value, -value) }

func (o *Optimiser) givenOffset(pair Pair) float32 {
	offset, isGiven := o.given[pair]
	if !isGiven {
		return o.given[Pair{Neighbour: pair.Neighbour}]
	}
	return offset
}

func (o *Optimiser) recordOf(pair Pair) schemas.Record {
	settings := &schemas.Settings{Cell: pair.Cell, Neighbour: pair.Neighbour, IndividualOffsetDB: new(o.pairs[pair].offsetDB)}
	return schemas.Record{Kind: schemas.KindSettings, Settings: settings}
}

// Records returns a settings record for each offset that is no longer the given one. They hold from the start.
func (o *Optimiser) Records() (records []schemas.Record) {
	pairs := slices.SortedFunc(maps.Keys(o.pairs), func(a, b Pair) int {
		return cmp.Or(cmp.Compare(a.Cell, b.Cell), cmp.Compare(a.Neighbour, b.Neighbour))
	})
	for _, pair := range pairs {
		if o.pairs[pair].offsetDB != o.givenOffset(pair) {
			records = append(records, o.recordOf(pair))
		}
	}
	return records
}
