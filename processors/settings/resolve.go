package settings

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"eshop/schemas"
)

// mostShared bounds the memory that a feed of ever new cells can take.
const mostShared = 1 << 14

type sharedKey struct {
	cell      string
	labelling schemas.Labelling
}

// resolution is what is in force from one row's time until the next's.
type resolution struct {
	from, until schemas.Time
	criteria    *schemas.Criteria
	// early takes their place for that share of the UEs. It is nil if there is no share.
	early      *schemas.Criteria
	earlyShare float32
}

// Resolve returns what is in force for the UE in that cell at that time, and the time of the next row that may change it.
// The most particular row wins: a UE's over a pair's, that over a cell's, that over the network's, and any over the labelling.
func (t *Table) Resolve(ue, cell string, at schemas.Time, labelling schemas.Labelling) (criteria *schemas.Criteria, until schemas.Time) {
	found := t.lookUp(ue, cell, at, labelling)
	if found.early != nil && schemas.IsInShare(ue, found.earlyShare) {
		return found.early, found.until
	}
	return found.criteria, found.until
}

func (t *Table) lookUp(ue, cell string, at schemas.Time, labelling schemas.Labelling) *resolution {
	if t.byUE[ue] != nil {
		return t.resolve(ue, cell, at, labelling)
	}
	found := t.shared[sharedKey{cell, labelling}]
	if found != nil && found.from <= at && at < found.until {
		return found
	}
	if t.shared == nil || len(t.shared) == mostShared {
		t.shared = map[sharedKey]*resolution{}
	}
	found = t.resolve(ue, cell, at, labelling)
	t.shared[sharedKey{strings.Clone(cell), labelling}] = found
	return found
}

func (t *Table) resolve(ue, cell string, at schemas.Time, labelling schemas.Labelling) *resolution {
	scopes := []byNeighbour{t.byUE[""][""], t.byUE[""][cell], t.byUE[ue][""], t.byUE[ue][cell]}
	found := &resolution{until: schemas.MaxTime}
	inherit := func(into *schemas.Settings, rows []row) {
		next := sort.Search(len(rows), func(i int) bool { return rows[i].from > at })
		if next < len(rows) {
			found.until = min(found.until, rows[next].from)
		}
		if next > 0 {
			found.from = max(found.from, rows[next-1].from)
			override(into, &rows[next-1].inForce)
		}
	}
	var general schemas.Settings
	neighbours := map[string]bool{}
	for _, scope := range scopes {
		inherit(&general, scope[""])
		for neighbour := range scope {
			neighbours[neighbour] = true
		}
	}
	delete(neighbours, "")
	if t.hasA5Cells && general.Event == "" {
		// The labelling may say A5 only because the UE has passed through one of those cells.
		labelling.Event = schemas.Event{}
	}
	criteria := new(apply(labelling, &general))
	for _, neighbour := range slices.Sorted(maps.Keys(neighbours)) {
		var particular schemas.Settings
		for _, scope := range scopes {
			inherit(&particular, scope[""])
			inherit(&particular, scope[neighbour])
		}
		own := apply(labelling, &particular)
		pair := schemas.Pair{Neighbour: neighbour, OffsetDB: criteria.EntryMargin() - own.EntryMargin(), TimeToTrigger: own.TimeToTrigger, Allowed: particular.Allowed}
		if particular.IndividualOffsetDB != nil {
			pair.OffsetDB += *particular.IndividualOffsetDB
		}
		if pair != criteria.PairOf(neighbour) {
			criteria.Pairs = append(criteria.Pairs, pair)
		}
	}
	found.criteria = criteria
	if general.EarlyShare != nil {
		found.early, found.earlyShare = new(*criteria), *general.EarlyShare
		found.early.EarlyConfidence = *cmp.Or(general.EarlyConfidence, new(float32(schemas.DefaultEarlyConfidence)))
	}
	return found
}

// nearlyZeroDB stands for the second of two SINR thresholds of 0 dB, as two zeros mean that they are unknown.
const nearlyZeroDB = 1e-6

// apply overrides the labelling with the values that the settings have.
func apply(labelling schemas.Labelling, s *schemas.Settings) schemas.Criteria {
	event := labelling.Event
	if s.Quantity != nil && *s.Quantity != event.Quantity {
		event = schemas.Event{A5: event.A5, Quantity: *s.Quantity} // The labelling's thresholds are of RSRP.
	}
	if s.Threshold1 != nil {
		event.A5, event.Threshold1, event.Threshold2 = true, *s.Threshold1, *s.Threshold2
		if !event.HasThresholds() {
			event.Threshold2 = nearlyZeroDB
		}
	}
	if s.Event != "" {
		event = event.Named(s.Event)
	}
	labelling.Event = event
	labelling.OffsetDB = *cmp.Or(s.OffsetDB, &labelling.OffsetDB)
	labelling.HysteresisDB = *cmp.Or(s.HysteresisDB, &labelling.HysteresisDB)
	if s.TimeToTriggerMS != nil {
		labelling.TimeToTrigger = time.Duration(float64(*s.TimeToTriggerMS) * float64(time.Millisecond)).Round(time.Microsecond)
	}
	return labelling.Criteria()
}
