package estimate

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// fit is the evidence of some cells under one error model, and the prior that they give.
type fit struct {
	cells []cellEvidence
	prior *prior
}

func (m errorModel) fit(cells []*cellSample, rounds int) fit {
	var f fit
	for _, cell := range cells {
		f.cells = append(f.cells, m.weigh(cell))
	}
	f.prior = learnPrior(f.cells, rounds)
	return f
}

func (f fit) logEvidence() (total float64) {
	for i := range f.cells {
		total += f.prior.update(&f.cells[i]).logEvidence
	}
	return total
}

// likeliestModel climbs to the noise that has the highest score, from that of two levels rounded to whole dB.
func (c *Collector) likeliestModel(score func(errorModel) float64) errorModel {
	// Less noise than leastDB would claim more than the grid of margins can tell.
	const roundingDB, leastDB, mostDB = 0.41, 0.1, 8
	best := errorModel{noiseDB: roundingDB, tick: c.tick.Seconds()}
	bestScore := score(best)
	for _, factor := range []float64{math.Sqrt2, 1 / math.Sqrt2} {
		for {
			next := errorModel{noiseDB: best.noiseDB * factor, tick: best.tick}
			if next.noiseDB < leastDB || next.noiseDB > mostDB {
				break
			}
			nextScore := score(next)
			if nextScore <= bestScore {
				break
			}
			best, bestScore = next, nextScore
		}
		if best.noiseDB != roundingDB {
			break
		}
	}
	return best
}

// sortedCells has the busiest first.
func (c *Collector) sortedCells() []*cellSample {
	return slices.SortedFunc(maps.Values(c.cells), func(a, b *cellSample) int {
		return cmp.Or(b.handovers-a.handovers, cmp.Compare(a.id, b.id))
	})
}

// firstCells returns as many cells as it takes to have that many traces.
func firstCells(cells []*cellSample, traces int) []*cellSample {
	count := 0
	for ; count < len(cells) && traces > 0; count++ {
		traces -= len(cells[count].traces)
	}
	return cells[:count]
}
