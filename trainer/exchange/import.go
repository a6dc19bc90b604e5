package exchange

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"eshop/internal/storage"
	"eshop/predictor/model"
	"eshop/trainer"
	"eshop/trainer/corpus"
)

// originKey is where a weights file's metadata may name the untrained model of its features.
const originKey = "eshop.untrained"

// Import is some weights that fit their folder of features, and are yet to be tuned.
type Import struct {
	model   *model.Model
	splits  string
	options trainer.Options
}

// OpenImport checks all that needs no data, as loading that can take long.
func OpenImport(weightsPath, folder string, ready float64, targets int) (*Import, error) {
	stated, untrained, err := readFolder(folder)
	if err != nil {
		return nil, err
	}
	options := trainer.Options{Preset: untrained.Preset, Ready: ready, Preparation: untrained.Preparation, Targets: targets, Seed: stated.Seed}
	if err := options.Validate(); err != nil {
		return nil, err
	}
	file, err := storage.ReadFile(weightsPath, model.MaxFileBytes)
	if err != nil {
		return nil, err
	}
	m, err := withWeights(untrained, file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", weightsPath, err)
	}
	return &Import{model: m, splits: stated.Splits, options: options}, nil
}

func withWeights(untrained *model.Model, file []byte) (*model.Model, error) {
	weights, err := model.ParseWeights(file)
	if err != nil {
		return nil, err
	}
	origin, isStated := weights.Metadata[originKey]
	if isStated && origin != untrained.ID {
		return nil, fmt.Errorf("the weights were trained on other features: their %s is %.20q, and this folder's is %q", originKey, origin, untrained.ID)
	}
	return untrained.WithWeights(weights)
}

// Tune calibrates, tunes and scores the model. It refuses any data but the features' own, whose test UEs alone are known to be unseen.
func (i *Import) Tune(ctx context.Context, data *corpus.Corpus) (*model.Model, trainer.Result, error) {
	splits, err := data.Episodes.Split(i.options.Seed)
	if err != nil {
		return nil, trainer.Result{}, err
	}
	sum, err := checksum(ctx, splits)
	err = cmp.Or(err, data.Err())
	if err != nil {
		return nil, trainer.Result{}, err
	}
	if sum != i.splits {
		return nil, trainer.Result{}, errors.New("the features were written from other data, so these test UEs may have been trained on; give the same --data as to 'eshop model features'")
	}
	return trainer.Adopt(ctx, i.model, data, splits, i.options)
}
