package sim

import (
	"math"
	"slices"

	"eshop/processors/events"
	"eshop/schemas"
)

// indices is every number that a cell or beam can have. Reports share it, and nobody changes them.
var indices = func() (all [max(schemas.MaxCells, schemas.MaxBeams)]int32) {
	for i := range all {
		all[i] = int32(i)
	}
	return all
}()

// report gives the serving cell and the best neighbours, each with its best beams (TS 38.331 clause 5.5.5).
func (u *ue) report() []schemas.Cell {
	settings, beams := &u.Scenario.Report, u.Radio.Beams
	chosen := best(len(u.cells), 1+settings.Neighbours, func(cell int32) float32 {
		if u.cells[cell].ID == u.connection.Serving {
			return math.MaxFloat32
		}
		return u.cells[cell].RSRP
	})
	count := min(settings.Beams, beams)
	cells, levels := make([]schemas.Cell, len(chosen)), make([]float32, len(chosen)*count)
	for i, number := range chosen {
		cell, filtered := &cells[i], u.filtered[int(number)*beams:][:beams]
		if cell.ID, cell.RSRP = u.cells[number].ID, events.Quantise(u.cells[number].RSRP); count == 0 {
			continue
		}
		cell.Beams, cell.BeamRSRP = best(beams, count, func(beam int32) float32 { return filtered[beam] }), levels[i*count:][:count:count]
		for j, beam := range cell.Beams {
			cell.BeamRSRP[j] = events.Quantise(filtered[beam])
		}
		if !settings.CellQuality {
			cell.RSRP = slices.Max(cell.BeamRSRP)
		}
	}
	return cells
}

// best returns, in order of number, which of so many have the highest levels.
func best(of, most int, level func(int32) float32) []int32 {
	if most >= of {
		return indices[:of:of]
	}
	chosen := make([]int32, 0, most+1)
	for _, number := range indices[:of] {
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
