package sim

import (
	"math"
	"slices"

	"eshop/processors/events"
	"eshop/producers/simulator/scenario"
	"eshop/schemas"
)

// indices is every number that a beam can have, and most that a cell's slot can. Reports share it, and nobody changes it.
var indices = func() (all [max(schemas.MaxCells, schemas.MaxBeams)]int32) {
	for i := range all {
		all[i] = int32(i)
	}
	return all
}()

// report gives the serving cell and each carrier's best neighbours, each with its best beams (TS 38.331 clause 5.5.5).
func (u *ue) report(serving string) []schemas.Cell {
	settings := &u.Scenario.Report
	cells := u.first.report(settings, serving, 1+u.first.Neighbours)
	if u.second != nil {
		cells = append(cells, u.second.report(settings, serving, u.second.Neighbours)...)
	}
	return cells
}

// report gives at most that many of one carrier's cells.
func (m *meter) report(settings *scenario.Report, serving string, most int) []schemas.Cell {
	chosen := best(len(m.cells), most, func(slot int32) float32 {
		switch {
		case m.cells[slot].ID == serving:
			return math.MaxFloat32
		case !m.receiver.IsInRange(int(slot)):
			return -math.MaxFloat32
		}
		return m.cells[slot].RSRP
	})
	beams := m.network.Beams
	count := min(settings.Beams, beams)
	cells, levels := make([]schemas.Cell, 0, len(chosen)), make([]float32, len(chosen)*count)
	for i, slot := range chosen {
		// An event between two bursts can be reported before a new cell's first sample.
		if !m.receiver.IsInRange(int(slot)) || slices.Contains(m.fresh, int(slot)) {
			continue
		}
		cells = cells[:len(cells)+1]
		cell := &cells[len(cells)-1]
		cell.ID, cell.Carrier = m.cells[slot].ID, m.Name
		cell.RSRP = events.Quantise(m.cells[slot].RSRP)
		if m.hasQuality {
			cell.Quality = m.reportedQuality(int(slot))
		}
		if count == 0 {
			continue
		}
		filtered := m.filtered[int(slot)*beams:][:beams]
		cell.Beams = best(beams, count, func(beam int32) float32 { return filtered[beam] })
		cell.BeamRSRP = levels[i*count:][:count:count]
		for j, beam := range cell.Beams {
			cell.BeamRSRP[j] = events.Quantise(filtered[beam])
		}
		if !settings.CellQuality {
			cell.RSRP = slices.Max(cell.BeamRSRP)
		}
	}
	return cells
}

// best looks at the numbers below of, and returns those with the highest levels, in order of number.
func best(of, most int, level func(int32) float32) []int32 {
	if most >= of {
		return indices[:of:of]
	}
	chosen := make([]int32, 0, most+1)
	for number := range int32(of) {
		place, own := len(chosen), level(number)
		for place > 0 && own > level(chosen[place-1]) {
			place--
		}
		chosen = slices.Insert(chosen, place, number)
		chosen = chosen[:min(len(chosen), most)]
	}
	slices.Sort(chosen)
	return chosen
}
