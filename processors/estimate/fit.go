package estimate

import (
	"cmp"
	"maps"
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

// likeliestFit finds the noise from a rough fit of the cells, and returns the model with the fit that it gave.
func (c *Collector) likeliestFit(cells []*cellSample) (errorModel, fit) {
	// A few handovers at the same places can fit closely and still be biased, so a bias is assumed until it is this much less likely.
	const rounds, ruledOut = 3, 10
	fits, scores := map[errorModel]fit{}, map[errorModel]float64{}
	model := c.likeliestModel(func(m errorModel) float64 {
		fits[m] = m.fit(cells, rounds)
		scores[m] = fits[m].logEvidence()
		return scores[m]
	})
	if c.bestBeamReports <= c.ownLevelReports {
		return model, fits[model]
	}
	if model.noiseDB <= roundingDB {
		noisier := c.roundingModel().scaled(noiseStep)
		if scores[model]-scores[noisier] > ruledOut {
			return model, fits[model]
		}
		model = noisier
	}
	model = model.withBias()
	return model, model.fit(cells, rounds)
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
