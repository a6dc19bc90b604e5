//go:build linux

package main

import (
	"context"
	"fmt"

	"eshop/evaluation/evaluate"
	"eshop/predictor"
	"eshop/trainer/corpus"
)

var pyTorch = script{"torch_training", "duckdb, numpy, torch"}

// stepCounts are tried in turn. Each is a training of its own, as the learning rate's schedule depends on the count.
var stepCounts = []int{200, 400, 500, 600, 700, 800, 900, 1000, 1200, 1600, 2400, 3200, 4800, 8000}

// safetyFactor asks for a little less error than PyTorch's, as a bare match on some UEs is as likely as not a miss on others.
const safetyFactor = 0.95

// trainingSeed decides which UEs 'eshop train' validates on.
const trainingSeed = 1

// compareTraining finds the fewest steps that match PyTorch's error on the validation UEs, which neither side fits its
// weights to. Only then are both scored on the test feed.
func (b *bench) compareTraining(ctx context.Context) ([]comparison, error) {
	feed, err := b.feed(ctx)
	if err != nil {
		return nil, err
	}
	testFeed, err := b.testFeed(ctx)
	if err != nil {
		return nil, err
	}
	data, err := b.corpus(ctx, feed)
	if err != nil {
		return nil, err
	}
	defer data.Close()
	test, err := b.corpus(ctx, testFeed)
	if err != nil {
		return nil, err
	}
	defer test.Close()
	splits, err := data.Episodes.Split(trainingSeed)
	if err != nil {
		return nil, err
	}
	var theirs struct {
		peerResult
		Validation, Test float64
	}
	err = b.python(ctx, pyTorch, map[string]any{
		"rows": b.path(rowsOf(feed)), "test_rows": b.path(rowsOf(testFeed)), "validation_ues": splits.Validation.UEs(), "steps": b.TorchSteps,
	}, &theirs)
	row := comparison{work: "`train` to the error of the paper's model, whole command", peer: theirs.peerResult, target: 10}
	if err != nil || theirs.Seconds == 0 {
		return []comparison{row}, err
	}
	var steps int
	var line string
	var validation float64
	for _, steps = range stepCounts {
		line = fmt.Sprintf("train --data %s --out %s --preset compact --device cpu --seed %d --steps %d", rowsOf(feed), trainedModel, trainingSeed, steps)
		if err := b.emptyOut(); err != nil {
			return nil, err
		}
		if _, err := b.eshop(ctx, line); err != nil {
			return nil, err
		}
		validation, err = b.rmse(ctx, splits.Validation)
		if err != nil {
			return nil, err
		}
		if validation <= safetyFactor*theirs.Validation {
			break
		}
	}
	ours, err := b.timed(ctx, line)
	if err != nil {
		return nil, err
	}
	onTest, err := b.rmse(ctx, test.Episodes)
	row.ours, row.fallsShort = ours.wall, !(validation <= theirs.Validation && onTest <= theirs.Test)
	row.notes = fmt.Sprintf("%d steps; RMSE %.3f s against %.3f on the validation UEs, and %.3f against %.3f on %s",
		steps, validation, theirs.Validation, onTest, theirs.Test, testFeed)
	return []comparison{row}, err
}

const trainedModel = out + "/model.safetensors"

// rmse scores the model that was trained last.
func (b *bench) rmse(ctx context.Context, episodes corpus.Episodes) (float64, error) {
	trained, err := predictor.LoadModel(b.path(trainedModel))
	if err != nil {
		return 0, err
	}
	report, err := evaluate.Run(ctx, trained, episodes, trained.Preparation)
	return float64(report.Model.RMSE), err
}
