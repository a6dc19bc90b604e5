package trainer

import (
	"context"
	"math"
	"slices"

	"eshop/evaluation/evaluate"
	"eshop/evaluation/score"
	"eshop/predictor/general"
	"eshop/predictor/model"
	"eshop/processors/estimate"
	"eshop/trainer/corpus"
	"eshop/trainer/forest"
)

const (
	// fewHandovers is the number below which a fifth of the UEs would be too few to choose and to tune on.
	fewHandovers = 1000
	// crossFolds is how many parts the UEs are then divided into.
	crossFolds = 5
)

// fitTrees fits the model to the training and the validation UEs together. What it is tuned on comes from earlier fits, each
// run on UEs that it had not seen: one fit for the validation UEs, or on little data one for each fold of all.
func fitTrees(ctx context.Context, recipe Preset, splits corpus.Splits, options Options, progress Progress) (trained, error) {
	base, err := general.Stored()
	if err != nil {
		return trained{}, err
	}
	all := slices.Concat(splits.Train, splits.Validation)
	f := treesFitting{base: base, options: options, progress: progress}
	// One fit's outputs are tuned under another's card, so all must have the same scale of countdowns.
	f.card, err = recipe.card(all, options.Preparation)
	if err != nil {
		return trained{}, err
	}
	if all.Size().Handovers < fewHandovers {
		return f.crossValidated(ctx, all)
	}
	first, err := f.fit(ctx, splits.Train, forest.Options{Validation: splits.Validation, Trees: options.Steps})
	if err != nil {
		return trained{}, err
	}
	first.Validation = evaluate.Validate(first.Model, splits.Validation.AtMost(tuningRows))
	// Places gain much from every further UE. The probabilities stay calibrated, so the thresholds still hold.
	final, err := f.fit(ctx, all, forest.Options{Like: first.Model.Forest})
	if err != nil || ctx.Err() != nil {
		return first.ifInterrupted(ctx, err)
	}
	first.Model, first.Train = final.Model, final.Train
	return first, nil
}

// treesFitting is what all of one training's fits share.
type treesFitting struct {
	card     model.Card
	base     *model.Model
	options  Options
	progress Progress
}

func (f treesFitting) fit(ctx context.Context, train corpus.Episodes, options forest.Options) (trained, error) {
	card := f.card
	card.Estimated = estimateSettings(train)
	options.Seed = f.options.Seed
	options.Progress = func(tree, trees int, loss float64) { f.progress(Trees, tree, trees, loss) }
	m, site, err := forest.Fit(ctx, card, f.base, train, options)
	account := Fit{Steps: site.Grown, BestStep: site.Trees, ValidationLoss: score.Figure(site.ValidationLoss), Ending: Finished}
	if ctx.Err() != nil {
		account.Ending = Interrupted
	}
	return trained{Model: m, Fit: account, Train: train.Size(), Device: "the CPU"}, err
}

func (f treesFitting) crossValidated(ctx context.Context, all corpus.Episodes) (trained, error) {
	validation := evaluate.Validation{AtHome: new(evaluate.Recording), Elsewhere: new(evaluate.Recording)}
	parts, options := all.Folds(crossFolds), forest.Options{Trees: f.options.Steps}
	quiet := f
	quiet.progress = func(string, int, int, float64) {}
	var latest trained
	for i := 0; i < len(parts) && ctx.Err() == nil; i++ {
		rest := slices.Concat(slices.Concat(parts[:i]...), slices.Concat(parts[i+1:]...))
		fold, err := quiet.fit(ctx, rest, options)
		if err != nil {
			return latest.ifInterrupted(ctx, err)
		}
		own := evaluate.Validate(fold.Model, parts[i].AtMost(tuningRows/len(parts)))
		validation.AtHome.Append(own.AtHome)
		validation.Elsewhere.Append(own.Elsewhere)
		latest = fold
		latest.Validation, latest.Folds = validation, len(parts)
		f.progress("the folds of a cross-validation", i+1, len(parts), math.NaN())
	}
	final, err := f.fit(ctx, all, options)
	if err != nil {
		return latest.ifInterrupted(ctx, err)
	}
	final.Validation, final.Folds = validation, len(parts)
	return final, nil
}

// ifInterrupted returns the model in place of a later fit that an interruption has ended. Any other error stands.
func (t trained) ifInterrupted(ctx context.Context, err error) (trained, error) {
	if t.Model == nil || ctx.Err() == nil {
		return trained{}, err
	}
	t.Fit.Ending = Interrupted
	return t, nil
}

// estimateSettings returns nil unless the rows were given no settings, and their handovers disagree with the paper's, which were then assumed.
func estimateSettings(all corpus.Episodes) model.Estimated {
	var collector estimate.Collector
	for i := range all {
		var episode estimate.Episode
		for row := range all[i].Rows(0, all[i].Count) {
			if !row.Criteria.IsPaper() {
				return nil
			}
			collector.Row(&episode, row)
		}
		collector.End(&episode)
	}
	verdict := collector.Check()
	if verdict == nil || verdict.Agrees {
		return nil
	}
	network, err := collector.Estimate()
	if err != nil {
		return nil
	}
	estimated := model.Estimated{"": {EntryDB: float32(network.MarginDB), TimeToTrigger: network.TimeToTrigger}}
	for _, cell := range network.Cells {
		own := model.CellSettings{EntryDB: float32(cell.MarginDB), TimeToTrigger: cell.TimeToTrigger, OffsetsDB: map[string]float32{}}
		for _, pair := range cell.Pairs {
			if pair.IndividualOffsetDB != 0 {
				own.OffsetsDB[pair.Neighbour] = float32(pair.IndividualOffsetDB)
			}
		}
		estimated[cell.ID] = own
	}
	return estimated
}
