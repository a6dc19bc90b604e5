package events

import (
	"math"
	"time"

	"eshop/schemas"
)

// Level returns the cell's RSRP, which is the reporting floor if it is unheard or weaker than that.
func Level(cells []schemas.Cell, id string) float32 {
	for i := range cells {
		if cells[i].ID == id {
			return max(cells[i].RSRP, schemas.FloorRSRP)
		}
	}
	return schemas.FloorRSRP
}

// Strongest returns the best cell other than except, or nil. Ties go to the lowest id, so that the
// order of a report's cells does not matter.
func Strongest(cells []schemas.Cell, except string) *schemas.Cell {
	var best *schemas.Cell
	for i := range cells {
		if cell := &cells[i]; cell.ID != except && (best == nil || Stronger(cell, best)) {
			best = cell
		}
	}
	return best
}

// Stronger orders cells by level, then by id.
func Stronger(a, b *schemas.Cell) bool { return a.RSRP > b.RSRP || a.RSRP == b.RSRP && a.ID < b.ID }

// FilterWeight is the weight a of the layer-3 filter F = (1-a)F + aM (TS 38.331 clause 5.5.3.2).
// The coefficient k is defined for one sample per nominal period; the weight returned keeps that
// time behaviour at one sample per actual period.
func FilterWeight(k int, nominal, actual time.Duration) float32 {
	weight := math.Exp2(-float64(k) / 4)
	return float32(1 - math.Pow(1-weight, actual.Seconds()/nominal.Seconds()))
}
