package schemas

import (
	"fmt"
	"slices"
	"strings"
)

// Quantity is what a level measures (TS 38.215 clause 5.1). Its number is part of the stored formats.
type Quantity uint8

// The quantities.
const (
	// RSRP is the received power, in dBm.
	RSRP Quantity = iota
	// RSRQ is the received quality, in dB.
	RSRQ
	// SINR is the signal over interference and noise, in dB.
	SINR
)

// QuantityInfo describes one quantity to every reader and encoder.
type QuantityInfo struct {
	// Name is that of its column, its JSON field and its key in a mapping.
	Name string
	// Min and Max bound a valid level. They are wider than the reporting range, as modems and simulators go past that.
	Min, Max float32
	// Floor and Ceiling are the reporting range of TS 38.133 clause 10.1. The floor stands in for a level that was not measured.
	Floor, Ceiling float32
}

// Quantities is indexed by Quantity.
var Quantities = [...]QuantityInfo{
	RSRP: {"rsrp", MinRSRP, 0, FloorRSRP, -30},
	RSRQ: {"rsrq", -100, 30, -43, 20},
	SINR: {"sinr", -100, 99, -23, 40},
}

func (q Quantity) String() string {
	if int(q) >= len(Quantities) {
		return fmt.Sprint("quantity ", uint8(q))
	}
	return Quantities[q].Name
}

// BeamName is that of the column or JSON field that lists the quantity's level for each beam.
func (q Quantity) BeamName() string { return "beam_" + q.String() }

// MarshalText implements encoding.TextMarshaler.
func (q Quantity) MarshalText() ([]byte, error) { return []byte(q.String()), nil }

// UnmarshalText takes a name in any letter case.
func (q *Quantity) UnmarshalText(text []byte) error {
	index := slices.IndexFunc(Quantities[:], func(info QuantityInfo) bool { return strings.EqualFold(info.Name, string(text)) })
	if index < 0 {
		return fmt.Errorf("%.20q is not rsrp, rsrq or sinr", text)
	}
	*q = Quantity(index)
	return nil
}

// WholeCell is the Beam of a level that is the cell's own.
const WholeCell = -1

// Level is one measurement of a quantity other than RSRP, for a cell or for one of its beams.
type Level struct {
	Quantity Quantity
	// Beam is one of the cell's Beams, or WholeCell.
	Beam int32
	DB   float32
}

// Level returns the cell's own level of the quantity, or else its best beam's. It is false if neither was measured.
func (c *Cell) Level(quantity Quantity) (best float32, isMeasured bool) {
	if quantity == RSRP {
		return c.RSRP, true
	}
	for _, level := range c.Quality {
		switch {
		case level.Quantity != quantity:
		case level.Beam == WholeCell:
			return level.DB, true
		case !isMeasured || level.DB > best:
			best, isMeasured = level.DB, true
		}
	}
	return best, isMeasured
}

// SortQuality puts the levels in the order in which readers give them: by quantity, the cell's own first, and then as its Beams are.
func (c *Cell) SortQuality() {
	slices.SortFunc(c.Quality, func(a, b Level) int {
		if a.Quantity != b.Quantity {
			return int(a.Quantity) - int(b.Quantity)
		}
		return slices.Index(c.Beams, a.Beam) - slices.Index(c.Beams, b.Beam)
	})
}

func (c *Cell) validateQuality() error {
	var seen [len(Quantities)][1 + MaxBeams]bool
	for _, level := range c.Quality {
		if level.Quantity == RSRP || int(level.Quantity) >= len(Quantities) {
			return fmt.Errorf("its quality cannot hold %s", level.Quantity)
		}
		info := &Quantities[level.Quantity]
		switch {
		case !(level.DB >= info.Min && level.DB <= info.Max):
			return fmt.Errorf("%s %v is outside %v to %v dB", info.Name, level.DB, info.Min, info.Max)
		case level.Beam != WholeCell && !slices.Contains(c.Beams, level.Beam):
			return fmt.Errorf("beam %d has %s but no rsrp", level.Beam, info.Name)
		case seen[level.Quantity][1+level.Beam]:
			return fmt.Errorf("one %s is given twice", info.Name)
		}
		seen[level.Quantity][1+level.Beam] = true
	}
	return nil
}
