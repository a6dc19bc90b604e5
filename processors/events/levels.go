package events

import "eshop/schemas"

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
