package estimate

import (
	"slices"
	"strconv"

	"eshop/schemas"
)

// Given is what was known of the settings before the estimate.
type Given struct {
	// HysteresisDB holds where no row has one.
	HysteresisDB float64
	// Rows are the records of a settings table.
	Rows []schemas.Record
}

// hysteresisByCell has the hysteresis that holds from the start for the network, under no id, and for each cell that has its own.
func (g Given) hysteresisByCell() map[string]float64 {
	byCell := map[string]float64{"": g.HysteresisDB}
	for _, row := range g.Rows {
		if row.HysteresisDB != nil && row.UE == "" && row.Neighbour == "" && row.Time == 0 {
			byCell[row.Cell] = float64(*row.HysteresisDB)
		}
	}
	return byCell
}

// keptRows returns the given rows as fields by their column, without the values that the estimate replaces.
func (n *Network) keptRows(given []schemas.Record) (rows []map[string]string) {
	type key struct{ cell, neighbour string }
	isEstimated := map[key]bool{{}: true}
	for _, cell := range n.Cells {
		isEstimated[key{cell.ID, ""}] = true
		for _, pair := range cell.Pairs {
			isEstimated[key{cell.ID, pair.Neighbour}] = true
		}
	}
	for _, record := range given {
		kept := *record.Settings
		if record.UE == "" && isEstimated[key{kept.Cell, kept.Neighbour}] {
			kept.OffsetDB, kept.HysteresisDB, kept.TimeToTriggerMS, kept.IndividualOffsetDB = nil, nil, nil, nil
		}
		row := valuesOf(&kept)
		if len(row) == 0 {
			continue
		}
		// A reader takes the escape off the ids of cells only.
		row["cell"], row["neighbour"], row["ue"] = schemas.EscapeID(kept.Cell), schemas.EscapeID(kept.Neighbour), record.UE
		if record.Time != 0 {
			row["time"] = record.Time.String()
		}
		rows = append(rows, row)
	}
	return rows
}

// valuesOf has a field for each value that the settings have.
func valuesOf(s *schemas.Settings) map[string]string {
	fields := map[string]string{}
	if s.Event != "" {
		fields["event"] = string(s.Event)
	}
	if s.Quantity != nil {
		fields["quantity"] = s.Quantity.String()
	}
	if s.Allowed != nil {
		fields["allowed"] = strconv.FormatBool(*s.Allowed)
	}
	for _, setting := range schemas.SettingNumbers {
		value := *setting.Field(s)
		if value != nil {
			fields[setting.Name] = strconv.FormatFloat(float64(*value), 'f', -1, 32)
		}
	}
	return fields
}

// withKept appends the kept rows to a table that begins with its header, and adds the columns that they need.
func withKept(table [][]string, kept []map[string]string) [][]string {
	columns := []string{"ue", "time", "event", "quantity"}
	for _, number := range schemas.SettingNumbers {
		columns = append(columns, number.Name)
	}
	for _, column := range append(columns, "allowed") {
		isNeeded := slices.ContainsFunc(kept, func(row map[string]string) bool { return row[column] != "" })
		if !isNeeded || slices.Contains(table[0], column) {
			continue
		}
		table[0] = append(slices.Clip(table[0]), column)
		for i := 1; i < len(table); i++ {
			table[i] = append(table[i], "")
		}
	}
	for _, fields := range kept {
		var row []string
		for _, column := range table[0] {
			row = append(row, fields[column])
		}
		table = append(table, row)
	}
	return table
}
