package decode

import (
	"cmp"
	"fmt"
	"slices"

	"eshop/producers/feed/csvtable"
	"eshop/producers/feed/jsontable"
	"eshop/producers/feed/mapping"
	"eshop/producers/feed/table"
	"eshop/schemas"
)

// An empty cell or neighbour means any. So a key that is lost would widen a setting's scope, up to the whole network.

// bindMistakenNeighbours finds the columns that an author may take for a settings row's neighbour.
// In the long table they are still unknown ones, so this comes after fit.
func (b *binder) bindMistakenNeighbours() {
	if b.ownSettings == nil || b.event == nil {
		return
	}
	if b.mapping.IsNested() {
		b.mistakenNeighbours = append(b.mistakenNeighbours, b.target)
		return
	}
	for _, name := range []string{"target", mapping.SettingsAliases[mapping.NeighbourColumn]} {
		b.mistakenNeighbours = append(b.mistakenNeighbours, b.id(nil, []string{name}, false))
	}
}

// checkKeys refuses a feed's settings row that says what it is for in a way that is not read.
func (r *Decoder) checkKeys(row int, settings *schemas.Settings) error {
	if err := checkSameKey(r.serving, row, mapping.CellColumn, settings.Cell); err != nil {
		return err
	}
	for _, column := range r.mistakenNeighbours {
		if err := checkSameKey(column, row, mapping.NeighbourColumn, settings.Neighbour); err != nil {
			return err
		}
	}
	switch t := r.table.(type) {
	case *jsontable.Table:
		if r.mapping.IsNested() && t.UnknownKey(row) != "" {
			return badSettings(fmt.Errorf("%.40q is not a field of settings, which are %s", t.UnknownKey(row), knownSettingsColumns()))
		}
	case *csvtable.Table:
		return cmp.Or(r.checkFormula(t, r.ownSettings.cell, row), r.checkFormula(t, r.ownSettings.neighbour, row))
	}
	return nil
}

// checkSameKey lets a report's column repeat a key of settings, but not stand in for it.
func checkSameKey(column *table.Column[string], row int, key, value string) error {
	id := column.At(row)
	if id != "" && id != value {
		return column.Annotate(badSettings(fmt.Errorf("settings do not read it; give %.40q as %s", id, key)))
	}
	return column.Fault(row)
}

// checkFormula looks at the text again, as a column that reports share reads a spreadsheet's error as no cell.
func (r *Decoder) checkFormula(t *csvtable.Table, column *table.Column[string], row int) error {
	if column == nil || column.At(row) != "" || !slices.Contains(r.columns, table.Binding(column)) {
		return nil
	}
	return column.Annotate(checkNoFailedFormula(t.Field(row, column.Index)))
}

func checkNoFailedFormula(text string) error {
	if table.IsFailedFormula(text) {
		return badSettings(fmt.Errorf("%q is a spreadsheet's error", text))
	}
	return nil
}

// checkNoWildcard refuses what would otherwise be an id that matches nothing.
func checkNoWildcard(record *schemas.Record) error {
	const wildcard = "*"
	if record.Cell == wildcard || record.Neighbour == wildcard || record.UE == wildcard {
		return badSettings(fmt.Errorf("%q is not a wildcard; leave the field empty to mean any", wildcard))
	}
	return nil
}
