// Package settings keeps the settings records that a partition has had, and works out what is in force for a UE in a cell
// at a time. It is pure, and imports only schemas.
package settings

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"eshop/schemas"
)

// Table is a settings table. The zero value is empty.
type Table struct {
	// byUE holds the rows by UE, serving cell and neighbour. An empty id stands for any.
	byUE map[string]map[string]byNeighbour
}

type byNeighbour map[string][]row // each in order of time

type row struct {
	from schemas.Time
	schemas.Settings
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
	index, found := slices.BinarySearchFunc(rows, record.Time, func(r row, from schemas.Time) int { return cmp.Compare(r.from, from) })
	if !found {
		rows = slices.Insert(rows, index, row{record.Time, schemas.Settings{Cell: record.Cell, Neighbour: record.Neighbour}})
		byCell[record.Cell][record.Neighbour] = rows
	}
	rows[index].Override(record.Settings)
}

// Forget drops a UE's own rows.
func (t *Table) Forget(ue string) { delete(t.byUE, ue) }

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
		for i := range rows {
			if rows[i].from > at {
				until = min(until, rows[i].from)
				return
			}
			into.Override(&rows[i].Settings)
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
	criteria = new(apply(labelling, &general))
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

// apply overrides the labelling with the values that the settings have.
func apply(labelling schemas.Labelling, s *schemas.Settings) schemas.Criteria {
	event := labelling.Event
	if s.Quantity != nil && *s.Quantity != event.Quantity {
		event = schemas.Event{A5: event.A5, Quantity: *s.Quantity} // The labelling's thresholds are of RSRP.
	}
	if s.Threshold1 != nil {
		event.A5, event.Threshold1, event.Threshold2 = true, *s.Threshold1, *s.Threshold2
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
