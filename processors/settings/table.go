// Package settings keeps the settings records that a partition has had, and works out what is in force for a UE in a cell
// at a time. It is pure, and imports only schemas.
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

// Table is a settings table. The zero value is empty.
type Table struct {
	// byUE holds the rows by UE, serving cell and neighbour. An empty id stands for any.
	byUE map[string]map[string]byNeighbour
	// hasA5Cells means that a row has set some cell to A5.
	hasA5Cells bool
}

// byNeighbour holds each neighbour's rows in order of time.
type byNeighbour map[string][]row

type row struct {
	from schemas.Time
	schemas.Settings
	// inForce adds what the row inherits from the earlier ones.
	inForce schemas.Settings
}

// compareRows puts a lasting row after one of the same time that is not, so that it wins.
func compareRows(a, b row) int {
	if a.from != b.from || a.UntilClose == b.UntilClose {
		return cmp.Compare(a.from, b.from)
	}
	if a.UntilClose {
		return -1
	}
	return 1
}

// accumulate renews what is in force from that row on.
func accumulate(rows []row, first int) {
	for i := first; i < len(rows); i++ {
		rows[i].inForce = schemas.Settings{}
		if i > 0 {
			rows[i].inForce = rows[i-1].inForce
		}
		override(&rows[i].inForce, &rows[i].Settings)
	}
}

// override does not hand thresholds down to a row of another quantity, as they are in another unit.
func override(inherited, row *schemas.Settings) {
	before := cmp.Or(inherited.Quantity, new(schemas.RSRP))
	if row.Quantity != nil && *row.Quantity != *before && inherited.Threshold1 != nil {
		inherited.Threshold1, inherited.Threshold2 = nil, nil
		inherited.Event = cmp.Or(inherited.Event, schemas.EventA5)
	}
	inherited.Override(row)
}

// IsEmpty reports whether the network-wide labelling alone decides.
func (t *Table) IsEmpty() bool { return len(t.byUE) == 0 }

// Add takes a valid settings record. Where a row has the same UE, cell, neighbour and time already, the new values win.
func (t *Table) Add(record *schemas.Record) {
	if t.byUE == nil {
		t.byUE = map[string]map[string]byNeighbour{}
	}
	byCell := t.byUE[record.UE]
	if byCell == nil {
		byCell = map[string]byNeighbour{}
		t.byUE[strings.Clone(record.UE)] = byCell // A record's id keeps its whole message alive.
	}
	if byCell[record.Cell] == nil {
		byCell[record.Cell] = byNeighbour{}
	}
	rows := byCell[record.Cell][record.Neighbour]
	added := row{from: record.Time, Settings: schemas.Settings{Cell: record.Cell, Neighbour: record.Neighbour, UntilClose: record.UntilClose}}
	index, found := slices.BinarySearchFunc(rows, added, compareRows)
	if !found {
		rows = slices.Insert(rows, index, added)
		byCell[record.Cell][record.Neighbour] = rows
	}
	rows[index].Override(record.Settings)
	accumulate(rows, index)
	isA5 := record.Event == schemas.EventA5 || record.Event == schemas.EventBoth
	t.hasA5Cells = t.hasA5Cells || isA5 && record.UE == "" && record.Cell != ""
}

// Close drops the UE's rows that hold until its close, unless they begin after that time.
func (t *Table) Close(ue string, at schemas.Time) {
	byCell, hasRows := t.byUE[ue]
	if !hasRows {
		return
	}
	for cell, neighbours := range byCell {
		for neighbour, rows := range neighbours {
			rows = slices.DeleteFunc(rows, func(r row) bool { return r.UntilClose && r.from <= at })
			accumulate(rows, 0)
			neighbours[neighbour] = rows
			if len(rows) == 0 {
				delete(neighbours, neighbour)
			}
		}
		if len(neighbours) == 0 {
			delete(byCell, cell)
		}
	}
	if len(byCell) == 0 {
		delete(t.byUE, ue)
	}
}

// Records returns what rebuilds the table.
func (t *Table) Records() (records []schemas.Record) {
	for _, ue := range slices.Sorted(maps.Keys(t.byUE)) {
		for _, cell := range slices.Sorted(maps.Keys(t.byUE[ue])) {
			for _, neighbour := range slices.Sorted(maps.Keys(t.byUE[ue][cell])) {
				rows := t.byUE[ue][cell][neighbour]
				for i := range rows {
					records = append(records, schemas.Record{Kind: schemas.KindSettings, UE: ue, Time: rows[i].from, Settings: new(rows[i].Settings)})
				}
			}
		}
	}
	return records
}

// Resolve returns what is in force for the UE in that cell at that time, and the time of the next row that may change it.
// The most particular row wins: a UE's over a pair's, that over a cell's, that over the network's, and any over the labelling.
func (t *Table) Resolve(ue, cell string, at schemas.Time, labelling schemas.Labelling) (criteria *schemas.Criteria, until schemas.Time) {
	scopes := []byNeighbour{t.byUE[""][""], t.byUE[""][cell], t.byUE[ue][""], t.byUE[ue][cell]}
	until = schemas.MaxTime
	inherit := func(into *schemas.Settings, rows []row) {
		next := sort.Search(len(rows), func(i int) bool { return rows[i].from > at })
		if next < len(rows) {
			until = min(until, rows[next].from)
		}
		if next > 0 {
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
	criteria = new(apply(labelling, &general))
	if general.EarlyShare != nil && schemas.IsInShare(ue, *general.EarlyShare) {
		criteria.EarlyConfidence = *cmp.Or(general.EarlyConfidence, new(float32(schemas.DefaultEarlyConfidence)))
	}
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
	return criteria, until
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
