package schemas

import (
	"encoding/json"
	"fmt"
	"slices"
)

// In JSON each further quantity has the same two fields as RSRP: the cell's own level, and a list beside its beams.

// plainCell has a Cell's fields without its methods.
type plainCell Cell

// MarshalJSON writes null for a beam that lacks a quantity.
func (c Cell) MarshalJSON() ([]byte, error) {
	text, err := json.Marshal(plainCell(c))
	if err != nil || len(c.Quality) == 0 {
		return text, err
	}
	fields := map[string]any{}
	for _, level := range c.Quality {
		name, index := level.Quantity.String(), slices.Index(c.Beams, level.Beam)
		if index < 0 {
			fields[name] = level.DB
			continue
		}
		list, _ := fields[level.Quantity.BeamName()].([]*float32)
		if list == nil {
			list = make([]*float32, len(c.Beams))
			fields[level.Quantity.BeamName()] = list
		}
		list[index] = &level.DB
	}
	more, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	return slices.Concat(text[:len(text)-1], []byte(","), more[1:]), nil
}

// UnmarshalJSON undoes MarshalJSON.
func (c *Cell) UnmarshalJSON(text []byte) error {
	if err := json.Unmarshal(text, (*plainCell)(c)); err != nil {
		return err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(text, &fields); err != nil {
		return err
	}
	c.Quality = nil
	for quantity := RSRP + 1; int(quantity) < len(Quantities); quantity++ {
		var own *float32
		var beams []*float32
		for name, into := range map[string]any{quantity.String(): &own, quantity.BeamName(): &beams} {
			if fields[name] == nil {
				continue
			}
			if err := json.Unmarshal(fields[name], into); err != nil {
				return err
			}
		}
		if len(beams) > 0 && len(beams) != len(c.Beams) {
			return fmt.Errorf("%d beams but %d levels of %s", len(c.Beams), len(beams), quantity)
		}
		if own != nil {
			c.Quality = append(c.Quality, Level{quantity, WholeCell, *own})
		}
		for i, level := range beams {
			if level != nil {
				c.Quality = append(c.Quality, Level{quantity, c.Beams[i], *level})
			}
		}
	}
	return nil
}
