// Package trees runs gradient-boosted decision trees. It is pure, and imports nothing of eshop.
package trees

import (
	"errors"
	"math"
	"slices"
)

// Limits on an ensemble.
const (
	MaxDepth = 10
	// MaxInputs is how many features a byte can name.
	MaxInputs = 256
	MaxTrees  = 1 << 14
	// maxLeaf is far beyond any leaf of a sound training.
	maxLeaf = 1e4
)

// Never is the threshold of a node that does not split, so that every row goes left.
const Never = math.MaxFloat32

// Shape is what a model's card says of an ensemble.
type Shape struct {
	Trees int `json:"trees"`
	Depth int `json:"depth"`
	// Base is added to the sum of the leaves.
	Base float32 `json:"base"`
}

// Width is how many leaves a tree has, and how many places its nodes take.
func (s Shape) Width() int { return 1 << s.Depth }

// Validate bounds the memory that the shape asks for.
func (s Shape) Validate() error {
	if s.Trees < 0 || s.Trees > MaxTrees || s.Depth < 0 || s.Depth > MaxDepth || !(s.Base > -maxLeaf && s.Base < maxLeaf) {
		return errors.New("the trees' sizes are out of range")
	}
	return nil
}

// Ensemble is a sum of complete binary trees. Every row takes the same number of steps through each, so running them needs
// no branch that the processor could mispredict. The zero value has no trees.
type Ensemble struct {
	Shape
	// Features and Thresholds hold each tree's nodes. The root is node 1. From node n a row goes to 2n+1 if its feature is
	// above the threshold, and otherwise to 2n.
	Features   []uint8
	Thresholds []float32
	Leaves     []float32
}

// Empty returns an ensemble of that shape, to be filled.
func Empty(shape Shape) Ensemble {
	size := shape.Trees * shape.Width()
	return Ensemble{shape, make([]uint8, size), make([]float32, size), make([]float32, size)}
}

// Validate checks that the trees can run on rows of that many inputs.
func (e *Ensemble) Validate(inputs int) error {
	if err := e.Shape.Validate(); err != nil {
		return err
	}
	size := e.Trees * e.Width()
	if len(e.Features) != size || len(e.Thresholds) != size || len(e.Leaves) != size {
		return errors.New("the trees do not have their stated size")
	}
	if size > 0 && int(slices.Max(e.Features)) >= inputs {
		return errors.New("a tree splits on a feature that the model does not have")
	}
	if slices.ContainsFunc(e.Leaves, func(leaf float32) bool { return !(leaf > -maxLeaf && leaf < maxLeaf) }) {
		return errors.New("a tree's leaf is out of range")
	}
	return nil
}

// Row is the features of one case. Its fixed length lets a byte index it without a check.
type Row [MaxInputs]float32

// lanes is how many trees are walked at once. Each step waits for a load, and the processor overlaps those of different trees.
const lanes = 8

// Predict returns the ensemble's sum for a row.
func (e *Ensemble) Predict(row *Row) float32 { return e.PredictAbove(row, 0, -math.MaxFloat32) }

// PredictAbove adds the ensemble's sum to start, but stops once that has fallen below the floor. Most rows are far
// from any handover, and the first few trees show that.
func (e *Ensemble) PredictAbove(row *Row, start, floor float32) float32 {
	sum, width := start+e.Base, e.Width()
	tree := 0
	for ; tree+lanes <= e.Trees && sum >= floor; tree += lanes {
		sum += e.walkMany(row, tree*width)
	}
	for ; tree < e.Trees && sum >= floor; tree++ {
		sum += e.Leaves[tree*width+e.leafOf(row, tree*width)]
	}
	return sum
}

func (e *Ensemble) leafOf(row *Row, first int) int {
	features, thresholds := e.Features[first:], e.Thresholds[first:]
	node := 1
	for range e.Depth {
		node = 2*node + isAbove(row[features[node]], thresholds[node])
	}
	return node - e.Width()
}

func (e *Ensemble) walkMany(row *Row, first int) (sum float32) {
	width := e.Width()
	features := e.Features[first:][:lanes*width]
	thresholds, leaves := e.Thresholds[first:][:len(features)], e.Leaves[first:][:len(features)]
	nodes := [lanes]int{1, 1, 1, 1, 1, 1, 1, 1}
	for range e.Depth {
		for lane := range nodes {
			at := lane*width + nodes[lane]
			nodes[lane] = 2*nodes[lane] + isAbove(row[features[at]], thresholds[at])
		}
	}
	for lane, node := range nodes {
		sum += leaves[lane*width+node-width]
	}
	return sum
}

// isAbove compiles to no branch.
func isAbove(value, threshold float32) int {
	if value > threshold {
		return 1
	}
	return 0
}
