package assemble

import (
	"slices"

	"eshop/schemas"
)

// ValuesOf lists what a report measures. A cell's own level is left out where its best beam tells it.
func ValuesOf(report *schemas.Record) (values []measured) {
	for i := range report.Cells {
		cell := &report.Cells[i]
		values = appendValues(values, cell, len(cell.Beams) == 0 || cell.RSRP != slices.Max(cell.BeamRSRP))
	}
	return appendNumbers(values, report.Numbers)
}

// measured is one value of a report.
type measured struct {
	Subject
	Value float64
}

func appendValues(to []measured, cell *schemas.Cell, hasOwnLevel bool) []measured {
	key := CellKey{cell.ID, cell.Carrier}
	if hasOwnLevel && cell.RSRP != schemas.MinRSRP {
		to = append(to, measured{Subject{Cell: key, Beam: NoBeam}, float64(cell.RSRP)})
	}
	for i, beam := range cell.Beams {
		if cell.BeamRSRP[i] != schemas.MinRSRP {
			to = append(to, measured{Subject{Cell: key, Beam: int(beam)}, float64(cell.BeamRSRP[i])})
		}
	}
	for _, level := range cell.Quality {
		to = append(to, measured{Subject{Cell: key, Beam: int(level.Beam), Quantity: level.Quantity}, float64(level.DB)})
	}
	return to
}

func appendNumbers(to []measured, numbers map[string]float64) []measured {
	for name, value := range numbers {
		to = append(to, measured{Subject{Number: name}, value})
	}
	return to
}

// Repeats reports whether a record says nothing that an earlier one of its time has not.
func Repeats(record, earlier *schemas.Record) bool {
	known := map[measured]bool{}
	for _, value := range ValuesOf(earlier) {
		known[value] = true
	}
	for _, value := range ValuesOf(record) {
		if !known[value] {
			return false
		}
	}
	isSameServing := (record.Serving == "" || record.Serving == earlier.Serving) && (record.ServingCarrier == "" || record.ServingCarrier == earlier.ServingCarrier)
	return record.Kind == earlier.Kind && record.Target == earlier.Target && isSameServing
}

// CellKey identifies a cell within a report.
type CellKey struct{ ID, Carrier string }

// Subject is what a value is of: a quantity of a cell, on one of its beams or on NoBeam; or else one of the UE's numbers.
type Subject struct {
	Cell     CellKey
	Beam     int
	Quantity schemas.Quantity
	Number   string
}

// NoBeam is the beam of a level that is the cell's own.
const NoBeam = schemas.WholeCell
