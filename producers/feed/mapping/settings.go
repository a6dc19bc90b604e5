package mapping

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"eshop/schemas"
)

// The columns of a settings row that are not among schemas.SettingNumbers.
const (
	CellColumn       = "cell"
	NeighbourColumn  = "neighbour"
	EventColumn      = "event"
	QuantityColumn   = "quantity"
	AllowedColumn    = "allowed"
	UntilCloseColumn = "until_close"
)

// SettingsValueColumns lists the columns of a settings table that set something.
func SettingsValueColumns() (names []string) {
	for _, number := range schemas.SettingNumbers {
		names = append(names, number.Name)
	}
	return append(names, AllowedColumn, EventColumn, QuantityColumn)
}

// SettingsAliases gives the other name that a settings table's header may have for a column.
var SettingsAliases = map[string]string{NeighbourColumn: "neighbor", "threshold1": "threshold1_dbm", "threshold2": "threshold2_dbm"}

// SettingsTableForm lets a table reader find the header.
func SettingsTableForm() *Mapping {
	form := &Mapping{Time: []string{"time"}, IsSettingsTable: true}
	for _, name := range SettingsValueColumns() {
		form.Measurements = append(form.Measurements, Measurement{RSRP: name})
		if SettingsAliases[name] != "" {
			form.Measurements = append(form.Measurements, Measurement{RSRP: SettingsAliases[name]})
		}
	}
	return form
}

// RowSettings are settings that a feed gives beside its measurements.
type RowSettings struct {
	// For says what they apply to: the row's serving cell, or its UE.
	For     string          `yaml:"for" oneof:"cell ue" required:""`
	Columns SettingsColumns `yaml:",inline"`
}

// ForCell is the value of For that means the serving cell.
const ForCell = "cell"

// SettingsColumns gives the column of each setting, by the setting's name.
type SettingsColumns map[string]string

// Keys is for strictyaml. A row names no neighbour, so it has none of a pair's settings.
func (SettingsColumns) Keys() []string {
	return slices.DeleteFunc(SettingsValueColumns(), func(name string) bool { return name == AllowedColumn || name == "individual_offset_db" })
}

// Check is for strictyaml.
func (s *RowSettings) Check() error {
	switch {
	case len(s.Columns) == 0:
		return fmt.Errorf("needs one of %s", strings.Join(s.Columns.Keys(), ", "))
	case (s.Columns["threshold1"] == "") != (s.Columns["threshold2"] == ""):
		return errors.New("needs both threshold1 and threshold2, or neither")
	}
	return nil
}
