package sim

import (
	"math"

	"eshop/producers/simulator/radio"
	"eshop/schemas"
)

const subcarriersPerBlock = 12

// appendQuality appends a cell's RSRQ and SINR, which follow from its filtered level and interference.
func (m *meter) appendQuality(levels []schemas.Level, slot int) []schemas.Level {
	sinr := m.cells[slot].RSRP - m.interference[slot]
	// RSRQ is RSRP over all the power in a resource block (TS 38.215 clause 5.1.3), and the SSB fills each of its subcarriers.
	rsrq := -radio.Decibels(subcarriersPerBlock * (1 + radio.Linear(-float64(sinr))))
	return append(levels,
		schemas.Level{Quantity: schemas.RSRQ, Beam: schemas.WholeCell, DB: float32(rsrq)},
		schemas.Level{Quantity: schemas.SINR, Beam: schemas.WholeCell, DB: sinr})
}

// updateQuality puts the unrounded RSRQ and SINR into the cells, for an event that compares one of them.
func (m *meter) updateQuality() {
	for slot := range m.cells {
		m.cells[slot].Quality = m.appendQuality(m.cells[slot].Quality[:0], slot)
	}
}

// reportedQuality rounds RSRQ and SINR down to half a dB, within their reporting ranges (TS 38.133 clauses 10.1.11 and 10.1.16).
func (m *meter) reportedQuality(slot int) []schemas.Level {
	levels := m.appendQuality(make([]schemas.Level, 0, 2), slot)
	for i, level := range levels {
		info := &schemas.Quantities[level.Quantity]
		inRange := min(max(level.DB, info.Floor), info.Ceiling)
		levels[i].DB = float32(math.Floor(2*float64(inRange)) / 2)
	}
	return levels
}
