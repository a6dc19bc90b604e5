package feed

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"eshop/producers/feed/reject"
	"eshop/schemas"
)

// settingsMatch finds out whether a settings table is of another network than the feed, or spells its ids otherwise.
type settingsMatch struct {
	// Each of these sets is dropped at the first id that the feed has too.
	cells, ues map[string]bool
	near       nearMisses
}

func newSettingsMatch(options *Options) settingsMatch {
	m, table := settingsMatch{cells: map[string]bool{}, ues: map[string]bool{}}, options.Settings
	for i := range table {
		m.ues[table[i].UE] = true
		m.cells[table[i].Cell] = true
		m.cells[table[i].Neighbour] = true
	}
	delete(m.ues, "")
	delete(m.cells, "")
	m.near = newNearMisses(m.cells, options.Key != nil)
	return m
}

func (m *settingsMatch) observe(records []schemas.Record) {
	m.near.observe(records)
	for i := 0; i < len(records) && len(m.cells)+len(m.ues) > 0; i++ {
		record := &records[i]
		if m.ues[record.UE] {
			m.ues = nil
		}
		if m.cells[record.Serving] || slices.ContainsFunc(record.Cells, func(cell schemas.Cell) bool { return m.cells[cell.ID] }) {
			m.cells = nil
		}
	}
}

// warnings begin with the prefix.
func (m *settingsMatch) warnings(prefix string) (texts []string) {
	const text = "%sthe feed has none of the %d %s that the settings table names, so those rows change nothing; the two must spell ids alike"
	if len(m.cells) > 0 {
		texts = append(texts, fmt.Sprintf(text, prefix, len(m.cells), "cells"))
	}
	if len(m.ues) > 0 {
		texts = append(texts, fmt.Sprintf(text, prefix, len(m.ues), "UEs"))
	}
	return append(texts, m.near.warnings(prefix)...)
}

// nearMisses finds the table's cells that the feed has only with other leading zeros, or in another letter case.
type nearMisses struct {
	// unmatched holds the table's cells that the feed has not had, by their loose spelling.
	unmatched map[string][]string
	// found gives the feed's spelling of those that have a near miss, until they are told of.
	found map[string]string
	// seen and recent spare the work for the cells that the feed has had, and for those in the same place of the record before.
	seen     map[string]bool
	recent   [32]string
	told     int
	hidesIDs bool
}

func newNearMisses(cells map[string]bool, hidesIDs bool) nearMisses {
	n := nearMisses{unmatched: map[string][]string{}, found: map[string]string{}, seen: map[string]bool{}, hidesIDs: hidesIDs}
	for id := range cells {
		loose := looseSpelling(id)
		n.unmatched[loose] = append(n.unmatched[loose], id)
	}
	return n
}

func looseSpelling(id string) string { return strings.ToLower(strings.TrimLeft(id, "0")) }

func (n *nearMisses) observe(records []schemas.Record) {
	for i := 0; i < len(records) && len(n.unmatched) > 0; i++ {
		record := &records[i]
		n.observeAt(0, record.Serving)
		n.observeAt(1, record.Target)
		for place := range record.Cells {
			n.observeAt((place+2)%len(n.recent), record.Cells[place].ID)
		}
	}
}

func (n *nearMisses) observeAt(place int, id string) {
	const remembered = 1 << 16
	if id == "" || id == n.recent[place] {
		return
	}
	n.recent[place] = id
	if n.seen[id] {
		return
	}
	if len(n.seen) == remembered {
		clear(n.seen)
	}
	n.seen[id] = true
	delete(n.found, id)
	loose := looseSpelling(id)
	others := slices.DeleteFunc(n.unmatched[loose], func(other string) bool { return other == id })
	if len(others) == 0 {
		delete(n.unmatched, loose)
		return
	}
	n.unmatched[loose] = others
	for _, other := range others {
		n.found[other] = id
	}
}

// warnings tells of those that were found since the last call. It stops after a few, so as not to crowd out other warnings.
func (n *nearMisses) warnings(prefix string) (texts []string) {
	const most = 10
	for _, id := range slices.Sorted(maps.Keys(n.found)) {
		if n.told == most {
			break
		}
		n.told++
		if n.hidesIDs {
			texts = append(texts, prefix+"a cell of the settings table differs from the feed's in leading zeros or letter case, so its rows change nothing"+reject.HiddenDetail)
		} else {
			texts = append(texts, fmt.Sprintf("%sthe feed has cell %.40q but not the settings table's %.40q, whose rows change nothing; the two must spell ids alike", prefix, n.found[id], id))
		}
	}
	clear(n.found)
	return texts
}
