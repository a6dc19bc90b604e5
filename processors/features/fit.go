package features

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"

	"eshop/schemas"
)

// Fit chooses a Spec from training rows: the cells heard most often, and the scale of their levels.
func Fit(set Set, rows iter.Seq[*schemas.Row]) Spec {
	heard, beams := map[string]int{}, map[string]int{}
	var count, sum, squares float64
	for row := range rows {
		for i := range row.Cells {
			cell := &row.Cells[i]
			heard[cell.ID]++
			if len(cell.Beams) > 0 {
				beams[cell.ID] = max(beams[cell.ID], int(slices.Max(cell.Beams))+1)
			}
			if level := float64(cell.RSRP); level >= schemas.FloorRSRP {
				count, sum, squares = count+1, sum+level, squares+level*level
			}
		}
	}
	mean := sum / max(count, 1)
	spec := Spec{Set: set, MeanRSRP: float32(mean), SpreadRSRP: float32(math.Sqrt(max(squares/max(count, 1)-mean*mean, 1)))}

	ids := slices.SortedFunc(maps.Keys(heard), func(a, b string) int { return cmp.Or(heard[b]-heard[a], cmp.Compare(a, b)) })
	room := MaxBeams
	for _, id := range ids[:min(len(ids), MaxCells)] {
		cell := KnownCell{ID: id, Beams: beams[id]}
		if set == Relative {
			spec.Beams = min(max(spec.Beams, cell.Beams), MaxRankedBeams)
			cell.Beams = min(cell.Beams, room)
			room -= cell.Beams
		}
		spec.Cells = append(spec.Cells, cell)
	}
	if set == Relative && len(ids) > MaxCells {
		spec.Familiar = ids[MaxCells:min(len(ids), MaxCells+maxFamiliar)]
	}
	return spec
}
