package feed

import (
	"fmt"
	"slices"

	"eshop/schemas"
)

// settingsMatch finds out whether a settings table is of another network than the feed, or spells its ids otherwise.
// Each set is dropped at the first id that the feed has too.
type settingsMatch struct{ cells, ues map[string]bool }

func newSettingsMatch(table []schemas.Record) settingsMatch {
	m := settingsMatch{map[string]bool{}, map[string]bool{}}
	for i := range table {
		m.ues[table[i].UE] = true
		m.cells[table[i].Cell] = true
		m.cells[table[i].Neighbour] = true
	}
	delete(m.ues, "")
	delete(m.cells, "")
	return m
}

func (m *settingsMatch) observe(records []schemas.Record) {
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
	return texts
}
