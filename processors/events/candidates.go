package events

import (
	"slices"

	"eshop/schemas"
)

// qualityShift moves levels of RSRQ and SINR into the range of RSRP, so that the same code can compare any of them.
const qualityShift = -100

// Serving is the cell that serves a UE.
type Serving struct{ Cell, Carrier string }

// CarrierOf returns the carrier of the serving cell in a report that does not state it. Without the cell, the UE is taken to have stayed on its last.
func CarrierOf(cells []schemas.Cell, serving, last string) string {
	carrier, isFound := last, false
	for i := range cells {
		cell := &cells[i]
		if cell.ID != serving {
			continue
		}
		if cell.Carrier == "" {
			return ""
		}
		if !isFound || cell.Carrier == last {
			carrier, isFound = cell.Carrier, true
		}
	}
	return carrier
}

// Candidates reduces reports to what the event in force compares. The zero value is ready.
type Candidates struct{ cells []schemas.Cell }

// Reset ends the validity of all that Of has returned.
func (c *Candidates) Reset() { c.cells = c.cells[:0] }

// Of returns the serving cell and the neighbours that the event can name: those on the serving cell's carrier, unless their
// pair says otherwise. Each one's RSRP is the level that the event compares: its quantity, and for a neighbour with its
// pair's offset and shiftDB added (TS 38.331 clause 5.5.4.4). It returns the cells themselves if that changes nothing.
func (c *Candidates) Of(cells []schemas.Cell, serving Serving, criteria *schemas.Criteria, shiftDB float32) []schemas.Cell {
	event := criteria.Event
	if shiftDB == 0 && len(criteria.Pairs) == 0 && event.Quantity == schemas.RSRP && !event.None && !hasCarriers(cells) {
		return cells
	}
	start := len(c.cells)
	hasNeighbours := !event.None && !LacksQuantity(cells, serving, event.Quantity)
	for i := range cells {
		cell := &cells[i]
		level, isMeasured := cell.Level(event.Quantity)
		if event.Quantity != schemas.RSRP {
			level += qualityShift
		}
		isOnCarrier := cell.Carrier == serving.Carrier || cell.Carrier == ""
		isWanted := isOnCarrier
		if cell.ID != serving.Cell {
			pair := criteria.PairOf(cell.ID)
			level += pair.OffsetDB + shiftDB
			if pair.Allowed != nil {
				isWanted = *pair.Allowed
			}
			isWanted = isWanted && hasNeighbours
		}
		if isWanted && isMeasured {
			c.add(start, schemas.Cell{ID: cell.ID, RSRP: level, Beams: cell.Beams, BeamRSRP: cell.BeamRSRP})
		}
	}
	return slices.Clip(c.cells[start:])
}

// add keeps the stronger of two cells that have one id, as a trigger names its target by the id alone.
func (c *Candidates) add(start int, cell schemas.Cell) {
	for i := start; i < len(c.cells); i++ {
		if c.cells[i].ID != cell.ID {
			continue
		}
		if cell.RSRP > c.cells[i].RSRP {
			c.cells[i] = cell
		}
		return
	}
	c.cells = append(c.cells, cell)
}

func hasCarriers(cells []schemas.Cell) bool {
	for i := range cells {
		if cells[i].Carrier != "" {
			return true
		}
	}
	return false
}

// LacksQuantity reports whether the serving cell is heard, but not measured in that quantity. No neighbour can then be compared with it.
func LacksQuantity(cells []schemas.Cell, serving Serving, quantity schemas.Quantity) bool {
	for i := 0; i < len(cells) && quantity != schemas.RSRP; i++ {
		if cells[i].ID == serving.Cell && (cells[i].Carrier == serving.Carrier || cells[i].Carrier == "") {
			_, isMeasured := cells[i].Level(quantity)
			return !isMeasured
		}
	}
	return false
}
