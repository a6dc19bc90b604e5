package longtable

import (
	"slices"

	"eshop/producers/feed/hints"
	"eshop/producers/feed/mapping"
	"eshop/schemas"
)

// extraColumn is a column of the long table that a file has only if one of its rows needs it.
type extraColumn int

// Those before maxGapExtra hold text, and the rest numbers.
const (
	carrierExtra extraColumn = iota
	servingCarrierExtra
	numbersExtra
	neighbourExtra
	quantityExtra
	allowedExtra
	untilCloseExtra
	maxGapExtra
	firstQuantityExtra
	firstSettingExtra = firstQuantityExtra + extraColumn(len(schemas.Quantities))
)

func (c extraColumn) isText() bool { return c < maxGapExtra }

func (c extraColumn) name() string {
	switch {
	case c.isText():
		return [...]string{"carrier", "serving_carrier", mapping.NumbersColumn, mapping.NeighbourColumn, mapping.QuantityColumn, mapping.AllowedColumn, mapping.UntilCloseColumn}[c]
	case c == maxGapExtra:
		return hints.SettingColumns[hints.MaxGap]
	case c < firstSettingExtra:
		return schemas.Quantities[c-firstQuantityExtra].Name
	}
	return schemas.SettingNumbers[c-firstSettingExtra].Name
}

// settingColumn takes the name of one of schemas.SettingNumbers.
func settingColumn(name string) extraColumn {
	index := slices.IndexFunc(schemas.SettingNumbers[:], func(number schemas.SettingNumber) bool { return number.Name == name })
	return firstSettingExtra + extraColumn(index)
}

// extraValues is a list of a row's values in the extra columns. Rows share its tail, as a cell's beams do its carrier.
type extraValues struct {
	column extraColumn
	text   string
	number float32
	rest   *extraValues
}

// find is nil if the row has no value there.
func (e *extraValues) find(column extraColumn) *extraValues {
	for e != nil && e.column != column {
		e = e.rest
	}
	return e
}

// String is the value as a CSV file has it.
func (e *extraValues) String() string {
	switch {
	case e == nil:
		return ""
	case e.column.isText():
		return e.text
	}
	return decimal(e.number)
}

func (w *Writer) setText(row *longRow, column extraColumn, text string) {
	if text != "" {
		w.set(row, &extraValues{column: column, text: text})
	}
}

func (w *Writer) setNumber(row *longRow, column extraColumn, number float32) {
	w.set(row, &extraValues{column: column, number: number})
}

func (w *Writer) set(row *longRow, value *extraValues) {
	value.rest, row.extras = row.extras, value
	if !slices.Contains(w.needed, value.column) {
		w.needed = append(w.needed, value.column)
	}
}
