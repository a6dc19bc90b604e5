// Package boost fits gradient-boosted trees, by histograms of each feature. Equal data and options give equal trees on any
// number of cores. It is pure, and of eshop imports only trees.
//
// The well-kept libraries for this are written in C++. Through cgo they would bind the trees to eshop-train, and so to Linux.
package boost

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"eshop/predictor/trees"
)

// Data is some cases, with Width features each.
type Data struct {
	Width    int
	Features []float32
	// Starts are the predictions that the trees are to correct, which for a Logistic loss are log-odds.
	Targets, Weights, Starts []float32
}

// Len counts the cases.
func (d *Data) Len() int { return len(d.Targets) }

// Row returns the features of one case.
func (d *Data) Row(index int) []float32 { return d.Features[index*d.Width:][:d.Width] }

// Add appends a case, with the first Width of the features.
func (d *Data) Add(features []float32, target, weight, start float32) {
	d.Features = append(d.Features, features[:d.Width]...)
	d.Targets = append(d.Targets, target)
	d.Weights = append(d.Weights, weight)
	d.Starts = append(d.Starts, start)
}

// Options are a training's recipe.
type Options struct {
	Loss Loss
	// Trees is the most that are grown. With validation data, only those up to its least loss are kept.
	Trees, Depth int
	Rate         float32
	// Penalty shrinks each leaf as if it had this much more curvature (L2 regularisation).
	Penalty float32
	// Cases is about how many cases, and FeatureShare what share of the features, each tree is grown on.
	Cases        int
	FeatureShare float64
	Seed         uint64
	// Progress, if set, is told of each tree. The loss is NaN without validation data.
	Progress func(tree int, validationLoss float64)
}

// Result is a trained ensemble, with the account of its training.
type Result struct {
	trees.Ensemble
	// Grown counts the trees before the surplus ones were dropped.
	Grown          int
	ValidationLoss float64
}

// Fit trains on one set of cases, and validates on another, which may be empty. If ctx ends, it returns the trees so far.
func Fit(ctx context.Context, train, validation *Data, options Options) Result {
	result := Result{Ensemble: trees.Ensemble{Shape: trees.Shape{Depth: options.Depth}}, ValidationLoss: math.NaN()}
	if train.Len() == 0 {
		return result
	}
	edges := binEdges(train)
	fitted, checked := newCases(train, edges), newCases(validation, edges)
	result.Base = options.Loss.base(train)
	fitted.shift(result.Base)
	checked.shift(result.Base)
	grower := newGrower(fitted, edges, options)
	random := rand.New(rand.NewPCG(options.Seed, 0))

	// Training stops once this many trees in a row have not lowered the validation loss.
	const stoppingRounds = 60
	loss := options.Loss.mean(checked)
	result.ValidationLoss = loss
	for result.Grown < options.Trees && result.Grown-result.Trees < stoppingRounds && ctx.Err() == nil {
		grown := grower.grow(random)
		grown.appendTo(&result.Ensemble, edges)
		fitted.add(grown)
		checked.add(grown)
		result.Grown++
		loss = options.Loss.mean(checked)
		if !(loss >= result.ValidationLoss) {
			result.Trees, result.ValidationLoss = result.Grown, loss
		}
		if options.Progress != nil {
			options.Progress(result.Grown, loss)
		}
	}
	size := result.Trees * result.Width()
	result.Features = slices.Clip(result.Features[:size])
	result.Thresholds = slices.Clip(result.Thresholds[:size])
	result.Leaves = slices.Clip(result.Leaves[:size])
	return result
}
