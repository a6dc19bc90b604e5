package feed

import (
	"cmp"
	"math"

	"eshop/schemas"
)

// slot is where each row may hold the levels of one cell or beam.
type slot struct {
	rsrp, beam          *column[float64]
	quality             []qualityColumn
	cell, carrier       *column[string]
	fixedBeam           int // without a beam column; noBeam for a cell-level value
	unit                Unit
	filter              filter
	servingWhen         []test
	cellName            string
	optional, needsBeam bool
}

// qualityColumn holds a quantity other than RSRP.
type qualityColumn struct {
	quantity schemas.Quantity
	*column[float64]
}

func (s *slot) fault(row int) error {
	if s.rsrp.isSound() && s.beam.isSound() && s.cell.isSound() && s.carrier.isSound() {
		return nil
	}
	return cmp.Or(s.rsrp.fault(row), s.beam.fault(row), s.cell.fault(row), s.carrier.fault(row))
}

func (s *slot) level(row int) (dBm float32, heard bool, err error) {
	if s.rsrp == nil {
		return 0, false, nil
	}
	dBm, heard, err = s.unit.level(s.rsrp.values[row])
	if err != nil {
		return 0, false, s.rsrp.annotate(err)
	}
	return dBm, heard, nil
}

// appendQuality appends the row's levels of the other quantities, without their beam.
func (s *slot) appendQuality(to []schemas.Level, row int) ([]schemas.Level, error) {
	for _, q := range s.quality {
		if math.IsNaN(q.values[row]) {
			if err := q.fault(row); err != nil {
				return nil, err
			}
			continue
		}
		dB, isMeasured, err := s.unit.quality(q.quantity, q.values[row])
		if err != nil {
			return nil, q.annotate(err)
		}
		if isMeasured {
			to = append(to, schemas.Level{Quantity: q.quantity, DB: dB})
		}
	}
	return to, nil
}

func (s *slot) beamAt(row int) (int, error) {
	beam := float64(s.fixedBeam)
	if s.beam != nil && !math.IsNaN(s.beam.values[row]) && s.beam.values[row] != androidUnavailable {
		beam = s.beam.values[row]
	}
	switch {
	case beam < noBeam || beam >= schemas.MaxBeams || beam != math.Trunc(beam):
		return 0, faultf("not a beam", "beam %v is not a whole number from 0 to %d", beam, schemas.MaxBeams-1)
	case beam == noBeam && s.needsBeam:
		return 0, faultf("not a beam", "a beam's level has no index")
	}
	return int(beam), nil
}

// addLevels adds one cell's rows up to the first that needs a closer look, and returns how many those are.
func (s *slot) addLevels(p *fragment, cell cellKey, first, end int) (count int) {
	var beams []float64
	if s.beam != nil {
		beams = s.beam.values[first:end]
	}
	beam, statements := s.fixedBeam, p.statements
	for i, level := range s.rsrp.values[first:end] {
		if i < len(beams) {
			beam = int(beams[i])
			if float64(beam) != beams[i] || beam < 0 {
				break
			}
		}
		if !isDBm(level) || beam >= schemas.MaxBeams {
			break
		} else if i == 0 {
			statements = p.turnTo(cell)
		}
		statements, count = appendLevel(statements, beam, float32(level)), i+1
	}
	p.statements = statements
	return count
}
