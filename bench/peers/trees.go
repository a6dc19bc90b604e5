//go:build linux

package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"time"

	"eshop/predictor"
	"eshop/predictor/candidate"
	"eshop/predictor/general"
	"eshop/predictor/trees"
	"eshop/trainer/boost"
	"eshop/trainer/corpus"
	"eshop/trainer/forest"
)

var lightGBM = script{"lightgbm_trees", "lightgbm, numpy"}

// benchTrees is how many both sides grow, with no early stop.
const benchTrees = 400

// compareTrees has both sides fit the same cases by the same recipe. Then both run all of eshop's trees on the validation cases.
func (b *bench) compareTrees(ctx context.Context) ([]comparison, error) {
	train, validation, err := b.treeCases(ctx)
	if err != nil {
		return nil, err
	}
	recipe := forest.SiteRecipe(trainingSeed)
	recipe.Trees = benchTrees
	var fitted boost.Result
	training := b.medianSeconds(func() { fitted = boost.Fit(ctx, train, validation, recipe) })
	outputs := make([]float32, validation.Len())
	prediction := b.medianSeconds(func() {
		var row trees.Row
		for i := range outputs {
			copy(row[:], validation.Row(i))
			outputs[i] = fitted.Predict(&row)
		}
	})

	job := map[string]any{
		"width": train.Width, "threads": runtime.NumCPU(), "outputs": outputs,
		"recipe": map[string]any{
			"trees": fitted.Grown, "depth": recipe.Depth, "rate": recipe.Rate, "penalty": recipe.Penalty, "cases": recipe.Cases, "feature_share": recipe.FeatureShare,
		},
		"ensemble": fitted.Ensemble,
	}
	for name, data := range map[string]*boost.Data{"train": train, "validation": validation} {
		job[name] = b.path(name + ".cases")
		raw, _ := binary.Append(nil, binary.LittleEndian, slices.Concat(data.Targets, data.Weights, data.Features)) // Floats always encode.
		if err := os.WriteFile(b.path(name+".cases"), raw, 0o666); err != nil {
			return nil, err
		}
	}
	var theirs struct {
		peerResult
		Sampling       string
		Training, Loss float64
	}
	err = b.python(ctx, lightGBM, job, &theirs)
	// The two sides draw other samples, so their losses differ a little by chance.
	const chance = 1.01
	return []comparison{
		{
			work: "Trees, per candidate, one thread", ours: prediction / float64(len(outputs)), peer: theirs.peerResult, target: 2,
			notes: fmt.Sprintf("All %d trees of depth %d, with no early exit", fitted.Trees, fitted.Depth),
		},
		{
			work: "Fitting trees", ours: training, peer: peerResult{theirs.Name + theirs.Sampling, theirs.Training}, target: 1, fallsShort: fitted.ValidationLoss > chance*theirs.Loss,
			notes: fmt.Sprintf("%d trees on %d cases of %d features; validation loss %.5f against %.5f", fitted.Grown, train.Len(), train.Width, fitted.ValidationLoss, theirs.Loss),
		},
	}, err
}

// treeCases are the candidates of a network of many cells, with the general model's features.
func (b *bench) treeCases(ctx context.Context) (train, validation *boost.Data, err error) {
	feed, err := b.networkFeed(ctx)
	if err != nil {
		return nil, nil, err
	}
	data, err := b.corpus(ctx, feed)
	if err != nil {
		return nil, nil, err
	}
	defer data.Close()
	splits, err := data.Episodes.Split(trainingSeed)
	if err != nil {
		return nil, nil, err
	}
	builtIn, err := predictor.LoadModel(general.Name)
	if err != nil {
		return nil, nil, err
	}
	collect := func(episodes corpus.Episodes) *boost.Data {
		c := forest.Collector{Cases: forest.NewCases(candidate.GeneralWidth), Card: &builtIn.Card, Random: rand.New(rand.NewPCG(1, 0)), DueShare: 1}
		for i := range episodes {
			c.Add(&episodes[i])
		}
		return c.Due()
	}
	return collect(splits.Train), collect(splits.Validation), nil
}

func (b *bench) medianSeconds(work func()) float64 {
	var times []float64
	for range b.Repeats {
		started := time.Now()
		work()
		times = append(times, time.Since(started).Seconds())
	}
	return median(times)
}
