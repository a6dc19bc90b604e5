package boost

import (
	"math"
	"math/rand/v2"
	"slices"

	"eshop/predictor/trees"
)

// split sends the cases whose feature lies above the bin to the right.
type split struct {
	feature, bin uint8
}

// noSplit sends every case to the left.
var noSplit = split{bin: math.MaxUint8}

// tree is laid out as in a trees.Ensemble.
type tree struct {
	depth  int
	splits []split
	leaves []float32
}

// child returns the node to which a case goes, given its bins.
func (t *tree) child(node int, bins []uint8) int {
	by := t.splits[node]
	// The sign of the difference chooses the child without a branch.
	isAbove := uint64(int64(by.bin)-int64(bins[by.feature])) >> 63
	return 2*node + int(isAbove)
}

func (t *tree) appendTo(ensemble *trees.Ensemble, edges [][]float32) {
	for _, s := range t.splits {
		threshold := float32(trees.Never)
		if s != noSplit {
			threshold = edges[s.feature][s.bin]
		}
		ensemble.Features = append(ensemble.Features, s.feature)
		ensemble.Thresholds = append(ensemble.Thresholds, threshold)
	}
	ensemble.Leaves = append(ensemble.Leaves, t.leaves...)
}

// sums are the loss's derivatives, summed over some cases.
type sums struct{ gradient, hessian float32 }

func (s *sums) add(other sums) {
	s.gradient += other.gradient
	s.hessian += other.hessian
}

func (s sums) less(other sums) sums {
	return sums{s.gradient - other.gradient, s.hessian - other.hessian}
}

// histogram is one feature's sums in each bin.
type histogram [maxBins]sums

// drawn is a case that a tree is grown on.
type drawn struct {
	index int32
	sums
}

// grower grows one tree after another.
type grower struct {
	Options
	cases *cases
	edges [][]float32
	// varying are the features that can be split at all, and features those of the tree in hand.
	varying, features []int
	derivatives       []sums
	sample, spare     []drawn
	// histograms has a set for each depth, which holds the smaller child's while the larger takes over its parent's.
	histograms [][]histogram
	tree       tree
}

func newGrower(c *cases, edges [][]float32, options Options) *grower {
	g := &grower{Options: options, cases: c, edges: edges, derivatives: make([]sums, c.Len())}
	for feature := range edges {
		if len(edges[feature]) > 0 {
			g.varying = append(g.varying, feature)
		}
	}
	for range options.Depth + 1 {
		g.histograms = append(g.histograms, make([]histogram, len(g.varying)))
	}
	g.tree = tree{options.Depth, make([]split, 1<<options.Depth), make([]float32, 1<<options.Depth)}
	return g
}

// grow returns the next tree, which is valid until the next call.
func (g *grower) grow(random *rand.Rand) *tree {
	random.Shuffle(len(g.varying), func(i, j int) { g.varying[i], g.varying[j] = g.varying[j], g.varying[i] })
	count := int(math.Ceil(g.FeatureShare * float64(len(g.varying))))
	g.features = append(g.features[:0], g.varying[:count]...)
	slices.Sort(g.features)
	total := g.drawSample(random)
	for i := range g.tree.splits {
		g.tree.splits[i] = noSplit
	}
	clear(g.tree.leaves)
	root := g.histograms[0][:count]
	g.fill(root, g.sample)
	g.growNode(1, 0, g.sample, root, total)
	return &g.tree
}

// drawSample takes each case with a chance that grows with its derivatives, and weighs it by the inverse of that chance.
// Most cases are soon predicted well, so this costs little accuracy (minimal variance sampling).
func (g *grower) drawSample(random *rand.Rand) (total sums) {
	c := g.cases
	inParallel(c.Len(), func(first, end int) {
		for i := first; i < end; i++ {
			gradient, hessian := g.Loss.derivatives(c.predictions[i], c.Targets[i])
			g.derivatives[i] = sums{c.Weights[i] * gradient, c.Weights[i] * hessian}
		}
	})
	var gradients, hessians float64
	for _, d := range g.derivatives {
		gradients += math.Abs(float64(d.gradient))
		hessians += float64(d.hessian)
	}
	perGradient, perHessian := float32(float64(g.Cases)/2/(gradients+1e-9)), float32(float64(g.Cases)/2/(hessians+1e-9))
	g.sample = g.sample[:0]
	// One random start and a running sum give each case its chance, without a draw for each.
	due := random.Float32()
	for i, d := range g.derivatives {
		chance := min(perGradient*float32(math.Abs(float64(d.gradient)))+perHessian*d.hessian, 1)
		due += chance
		if due >= 1 {
			due--
			weighed := sums{d.gradient / chance, d.hessian / chance}
			g.sample = append(g.sample, drawn{int32(i), weighed})
			total.add(weighed)
		}
	}
	g.spare = slices.Grow(g.spare[:0], len(g.sample))
	return total
}

// fill sums the cases into a histogram for each feature.
func (g *grower) fill(histograms []histogram, sample []drawn) {
	const worthAThread = 1000
	fillSome := func(first, end int) {
		own, features := histograms[first:end], g.features[first:end]
		clear(own)
		for _, d := range sample {
			bins := g.cases.row(int(d.index))
			for i, feature := range features {
				own[i][bins[feature]%maxBins].add(d.sums)
			}
		}
	}
	if len(sample) < worthAThread {
		fillSome(0, len(histograms))
		return
	}
	inParallel(len(histograms), fillSome)
}

func (g *grower) growNode(node, depth int, sample []drawn, histograms []histogram, total sums) {
	best, left := noSplit, total
	if depth < g.Depth {
		best, left = g.bestSplit(histograms, total)
	}
	if best == noSplit {
		leftmost := node<<(g.Depth-depth) - len(g.tree.leaves)
		g.tree.leaves[leftmost] = g.leaf(total)
		return
	}
	g.tree.splits[node] = best
	children := [2]sums{left, total.less(left)}
	if depth+1 == g.Depth {
		g.growNode(2*node, g.Depth, nil, nil, children[0])
		g.growNode(2*node+1, g.Depth, nil, nil, children[1])
		return
	}
	parts := g.partition(sample, best)
	smaller := 0
	if len(parts[1]) < len(parts[0]) {
		smaller = 1
	}
	// The larger child's histograms are its parent's less the smaller's, which is much quicker than to fill them.
	own := g.histograms[depth+1][:len(histograms)]
	g.fill(own, parts[smaller])
	for i := range histograms {
		for bin := range histograms[i] {
			histograms[i][bin] = histograms[i][bin].less(own[i][bin])
		}
	}
	g.growNode(2*node+smaller, depth+1, parts[smaller], own, children[smaller])
	g.growNode(2*node+1-smaller, depth+1, parts[1-smaller], histograms, children[1-smaller])
}

// leaf is a Newton step, bounded because a leaf of nearly certain cases has almost no curvature.
func (g *grower) leaf(s sums) float32 {
	step := -s.gradient / (s.hessian + g.Penalty)
	if g.Loss == Logistic {
		step = min(max(step, -4), 4)
	}
	return g.Rate * step
}

func (g *grower) score(s sums) float32 { return s.gradient * s.gradient / (s.hessian + g.Penalty) }

// bestSplit returns the split that lowers the loss most, and the sums to its left.
func (g *grower) bestSplit(histograms []histogram, total sums) (best split, bestLeft sums) {
	leastHessian := g.Penalty / 8
	best, bestScore := noSplit, g.score(total)
	for i, feature := range g.features {
		var left sums
		for bin := range g.edges[feature] {
			left.add(histograms[i][bin])
			right := total.less(left)
			if right.hessian < leastHessian {
				break
			}
			if left.hessian < leastHessian {
				continue
			}
			score := g.score(left) + g.score(right)
			if score > bestScore {
				best, bestScore, bestLeft = split{uint8(feature), uint8(bin)}, score, left
			}
		}
	}
	return best, bestLeft
}

// partition reorders the sample into the left child's cases and the right one's. Each stays in the order of the rows in memory.
func (g *grower) partition(sample []drawn, by split) [2][]drawn {
	left, right := sample[:0], g.spare[:0]
	for _, d := range sample {
		if g.cases.row(int(d.index))[by.feature] > by.bin {
			right = append(right, d)
		} else {
			left = append(left, d)
		}
	}
	copy(sample[len(left):], right)
	return [2][]drawn{left, sample[len(left):]}
}
