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

// Strongest returns the best of at least one cell.
func Strongest(cells []schemas.Cell) *schemas.Cell { return BestNeighbours(cells, "")[0] }

// Ranks is how many of a report's neighbours are weighed as targets.
const Ranks = 3

// BestNeighbours returns the strongest cells other than the serving one, in order, then nils.
func BestNeighbours(cells []schemas.Cell, serving string) (best [Ranks]*schemas.Cell) {
	for i := range cells {
		cell := &cells[i]
		if cell.ID == serving {
			continue
		}
		for rank := 0; rank < len(best) && cell != nil; rank++ {
			if best[rank] == nil || stronger(cell, best[rank]) {
				best[rank], cell = cell, best[rank]
			}
		}
	}
	return best
}

// stronger orders cells by level, then by id, so that the order of a report's cells does not matter.
func stronger(a, b *schemas.Cell) bool { return a.RSRP > b.RSRP || a.RSRP == b.RSRP && a.ID < b.ID }

// FilterWeight is the weight a of the layer-3 filter F = (1-a)F + aM (TS 38.331 clause 5.5.3.2).
// The coefficient k is defined for one sample per nominal period; the weight returned keeps that
// time behaviour at one sample per actual period.
func FilterWeight(k int, nominal, actual time.Duration) float32 {
	weight := math.Exp2(-float64(k) / 4)
	return float32(1 - math.Pow(1-weight, actual.Seconds()/nominal.Seconds()))
}
