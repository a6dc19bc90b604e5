package trainer

import (
	"context"

	"eshop/evaluation/score"
	"eshop/predictor/model"
	"eshop/trainer/corpus"
)

// Adopt does all that Train does after the loop, for a TCN whose weights were fitted elsewhere to splits.Train.
func Adopt(ctx context.Context, m *model.Model, data *corpus.Corpus, splits corpus.Splits, options Options) (*model.Model, Result, error) {
	fit, err := validateTCN(m, splits, Fit{ValidationLoss: score.None, Ending: Imported}, "")
	if err != nil {
		return nil, Result{}, err
	}
	m, result, err := tune(fit, options)
	if err != nil {
		return nil, Result{}, err
	}
	return finish(ctx, m, result, data, splits.Test)
}
