// Package settings keeps the settings records that a partition has had, and works out what is in force for a UE in a cell
// at a time. It is pure, and imports only schemas.
package settings

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"eshop/schemas"
)

// Table is a settings table. The zero value is empty. It is for one goroutine, even to resolve.
type Table struct {
	// byUE holds the rows by UE, serving cell and neighbour. An empty id stands for any.
	byUE map[string]map[string]byNeighbour
	// hasA5Cells means that a row has set some cell to A5.
	hasA5Cells bool
	// shared holds what was last resolved in each cell for the UEs that have no rows of their own.
	shared map[sharedKey]*resolution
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
	if record.UE == "" {
		t.shared = nil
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
