package boost

import (
	"runtime"
	"slices"
	"sync"
)

// maxBins is how many ranges a feature's values are divided into. A tree can split only between two of them.
const maxBins = 64

// inParallel divides the numbers below count among the cores.
func inParallel(count int, work func(first, end int)) {
	shares := min(runtime.GOMAXPROCS(0), count)
	var group sync.WaitGroup
	for share := 1; share < shares; share++ {
		group.Go(func() { work(count*share/shares, count*(share+1)/shares) })
	}
	work(0, count/max(shares, 1))
	group.Wait()
}

// binEdges returns each feature's thresholds, in rising order. They lie midway between two values, so that rounding cannot move a case across one.
func binEdges(data *Data) [][]float32 {
	const sampled = 20_000
	step := max(data.Len()/sampled, 1)
	edges := make([][]float32, data.Width)
	inParallel(data.Width, func(first, end int) {
		for feature := first; feature < end; feature++ {
			var values []float32
			for i := 0; i < data.Len(); i += step {
				values = append(values, data.Row(i)[feature])
			}
			slices.Sort(values)
			edges[feature] = quantileEdges(values)
		}
	})
	return edges
}

// quantileEdges gives each bin about an equal share of the sorted values that the bins before it have left.
func quantileEdges(values []float32) (edges []float32) {
	distinct := len(slices.Compact(slices.Clone(values)))
	first := 0
	for i := 1; i < len(values) && len(edges) < maxBins-1; i++ {
		isFull := distinct <= maxBins || (i-first)*(maxBins-len(edges)) >= len(values)-first
		if values[i] != values[i-1] && isFull {
			edges = append(edges, values[i-1]/2+values[i]/2)
			first = i
		}
	}
	return edges
}

// cases is data in bins, with the ensemble's predictions so far.
type cases struct {
	*Data
	// bins holds a row for each case.
	bins        []uint8
	predictions []float32
	// losses is working space.
	losses []float64
}

func newCases(data *Data, edges [][]float32) *cases {
	c := &cases{Data: data, bins: make([]uint8, len(data.Features)), predictions: slices.Clone(data.Starts)}
	inParallel(data.Len(), func(first, end int) {
		for i := first; i < end; i++ {
			bins := c.row(i)
			for feature, value := range data.Row(i) {
				bins[feature] = binOf(edges[feature], value)
			}
		}
	})
	return c
}

// binOf counts the edges that lie below the value.
func binOf(edges []float32, value float32) uint8 {
	bin := 0
	for step := maxBins / 2; step > 0; step /= 2 {
		if bin+step <= len(edges) && value > edges[bin+step-1] {
			bin += step
		}
	}
	return uint8(bin)
}

func (c *cases) row(index int) []uint8 { return c.bins[index*c.Width:][:c.Width] }

func (c *cases) shift(by float32) {
	for i := range c.predictions {
		c.predictions[i] += by
	}
}

// add adds a tree to the predictions.
func (c *cases) add(t *tree) {
	inParallel(c.Len(), func(first, end int) {
		// Four cases go down the tree at once, so that the processor overlaps their loads. The last case pads a short group.
		for ; first < end; first += 4 {
			row0, row1, row2, row3 := c.row(first), c.row(min(first+1, end-1)), c.row(min(first+2, end-1)), c.row(min(first+3, end-1))
			node0, node1, node2, node3 := 1, 1, 1, 1
			for range t.depth {
				node0, node1, node2, node3 = t.child(node0, row0), t.child(node1, row1), t.child(node2, row2), t.child(node3, row3)
			}
			nodes := [...]int{node0, node1, node2, node3}
			for lane, node := range nodes[:min(len(nodes), end-first)] {
				c.predictions[first+lane] += t.leaves[node-len(t.leaves)]
			}
		}
	})
}
