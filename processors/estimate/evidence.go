package estimate

import (
	"maps"
	"math"
	"slices"
	"sync"
)

// negligible is the logarithm of a likelihood ratio below which an alternative is dropped, which saves most of the work.
const negligible = -25

// cellEvidence is the likelihood of one cell's handovers under every setting.
type cellEvidence struct {
	*cellSample
	pairs []pairEvidence // They are in order of their ids.
}

type pairEvidence struct {
	neighbour string
	byTimer   [len(timersMS)]curve
}

// curve is a pair's likelihood as a function of its entry margin. It is flat but for one stretch, and is scaled to a peak of 1.
type curve struct {
	logPeak, floor float64
	// excess is the height above the floor, for the entry margins from first on.
	first  int
	excess []float32
}

func (c *curve) at(entryMargin int) float64 {
	if entryMargin < c.first || entryMargin >= c.first+len(c.excess) {
		return c.floor
	}
	return c.floor + float64(c.excess[entryMargin-c.first])
}

// byPair groups the cell's traces by their target, in order of its id.
func (cell *cellSample) byPair() (pairs [][]*trace) {
	byTarget := map[string][]*trace{}
	for i := range cell.traces {
		byTarget[cell.traces[i].target] = append(byTarget[cell.traces[i].target], &cell.traces[i])
	}
	for _, target := range slices.Sorted(maps.Keys(byTarget)) {
		pairs = append(pairs, byTarget[target])
	}
	return pairs
}

func (m errorModel) weigh(cell *cellSample) cellEvidence {
	evidence := cellEvidence{cellSample: cell}
	for _, traces := range cell.byPair() {
		pair := pairEvidence{neighbour: traces[0].target}
		var weighing sync.WaitGroup
		for timer, ms := range timersMS {
			weighing.Go(func() { pair.byTimer[timer] = newCurve(m.supportByEntryMargin(traces, ms/1000)) })
		}
		weighing.Wait()
		evidence.pairs = append(evidence.pairs, pair)
	}
	return evidence
}

// supportByEntryMargin returns the support that one pair's traces give each entry margin, under one timer.
func (m errorModel) supportByEntryMargin(traces []*trace, timer float64) (support [entryMargins]float64) {
	for _, t := range traces {
		h := m.suppose(t, timer)
		least, most := h.bounds()
		first := math.Ceil(min(max((least-leastEntryMarginDB)/stepDB, 0), entryMargins))
		for entryMargin := int(first); entryMargin < entryMargins && entryMarginAt(entryMargin) <= most; entryMargin++ {
			support[entryMargin] += h.support(entryMarginAt(entryMargin))
		}
	}
	if m.biasDB == 0 {
		return support
	}
	unbiased, biases, weight := support, m.biases(), m.weight(len(traces))
	for entryMargin := range support {
		support[entryMargin] = overBias(biases, func(steps int) float64 { return weight * unbiased[min(max(entryMargin+steps, 0), entryMargins-1)] })
	}
	return support
}

func newCurve(support [entryMargins]float64) curve {
	peak := slices.Max(support[:])
	c := curve{logPeak: peak, floor: math.Exp(max(-peak, negligible))}
	counts := func(value float64) bool { return value > max(peak+negligible, 0) }
	c.first = max(slices.IndexFunc(support[:], counts), 0)
	end := entryMargins
	for end > c.first && !counts(support[end-1]) {
		end--
	}
	c.excess = make([]float32, end-c.first)
	for i := range c.excess {
		c.excess[i] = float32(max(math.Exp(support[c.first+i]-peak)-c.floor, 0))
	}
	return c
}
