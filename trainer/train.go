// Package trainer fits a model to labelled rows: batches, the loop, calibration, operating points,
// and scores on UEs that none of those saw. Gradients come from a Backend, so this package needs no
// cgo. It imports schemas, the processors' and predictor's packages, and its own.
package trainer

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"eshop/evaluation/evaluate"
	"eshop/predictor/model"
	"eshop/processors/events"
	"eshop/trainer/corpus"
)

// tuningRows bounds the validation rows that are held in memory to calibrate and tune on.
const tuningRows = 300_000

// Options are a user's choices.
type Options struct {
	Preset string `json:"preset"`
	// Ready is the share of handovers that should find their target prepared.
	Ready float64 `json:"ready"`
	// Preparation is how long it takes to prepare a target.
	Preparation time.Duration `json:"preparation_ns"`
	Targets     int           `json:"max_targets"`
	// Steps is the number of training steps. Zero means the preset's number, or fewer if there is little data.
	Steps int    `json:"steps"`
	Seed  uint64 `json:"seed"`
}

// Validate checks the options, before any data is read.
func (o Options) Validate() error {
	switch {
	case !(o.Ready > 0 && o.Ready <= 1):
		return fmt.Errorf("the readiness goal must be above 0 and at most 1, not %v", o.Ready)
	case o.Targets < 1 || o.Targets > events.Ranks:
		return fmt.Errorf("the number of targets must be from 1 to %d, not %d", events.Ranks, o.Targets)
	case o.Steps < 0:
		return fmt.Errorf("the number of steps cannot be %d", o.Steps)
	}
	_, err := FindPreset(o.Preset)
	return cmp.Or(err, ValidatePreparation(o.Preparation))
}

// ValidatePreparation checks a preparation time.
func ValidatePreparation(preparation time.Duration) error {
	if preparation < 0 || preparation > 10*time.Second {
		return fmt.Errorf("the preparation time must be from 0 to 10s, not %s", preparation)
	}
	return nil
}

// Result is the account of a training. The model's file keeps a copy.
type Result struct {
	Options    Options         `json:"options"`
	Parameters int             `json:"parameters"`
	Device     string          `json:"device"`
	Fit        Fit             `json:"fit"`
	Train      corpus.Size     `json:"train"`
	Validation corpus.Size     `json:"validation"`
	Tuning     evaluate.Tuning `json:"tuning"`
	BeatsRule  bool            `json:"beats_rule"`
	// Reached says whether the model, as it is served, met the readiness goal on the validation UEs.
	Reached bool            `json:"reached"`
	Test    evaluate.Report `json:"test"`
}

// Train fits, tunes and scores a model. On one kind of CPU, equal data and options give an equal model.
// If ctx ends while it is fitting, it goes on with the best weights so far.
func Train(ctx context.Context, backend Backend, data *corpus.Corpus, options Options, progress Progress) (*model.Model, Result, error) {
	splits, err := data.Episodes.Split(options.Seed)
	if err != nil {
		return nil, Result{}, err
	}
	trained, account, err := fitted(ctx, backend, splits, options, progress)
	if err != nil {
		return nil, Result{}, err
	}
	validation := splits.Validation.AtMost(tuningRows)
	trained, err = calibrate(trained, validation)
	if err != nil {
		return nil, Result{}, err
	}
	trained.Ready, trained.Files = options.Ready, data.Files
	result := Result{
		Options: options, Parameters: len(trained.Parameters), Device: backend.Name(), Fit: account,
		Train: splits.Train.Size(), Validation: validation.Size(), Tuning: evaluate.Tune(trained, validation, options.Targets),
	}
	result.BeatsRule = trained.Points.BeatsRule
	result.Reached = float64(result.served().Ready) >= options.Ready
	result.Test, err = evaluate.Run(context.WithoutCancel(ctx), trained, splits.Test, options.Preparation)
	err = cmp.Or(err, data.Err())
	if err != nil {
		return nil, Result{}, err
	}
	trained.Training, err = json.Marshal(result)
	return trained, result, err
}

func fitted(ctx context.Context, backend Backend, splits corpus.Splits, options Options, progress Progress) (*model.Model, Fit, error) {
	recipe, err := FindPreset(options.Preset)
	if err != nil {
		return nil, Fit{}, err
	}
	usualSteps := min(recipe.Steps, max(maxEpochs*splits.Train.Size().Reports/batchRows, minSteps))
	// A shortened run validates at the usual pace, or it would spend much of its time on that.
	recipe.Steps = cmp.Or(options.Steps, usualSteps)
	recipe.validateEvery = max(max(options.Steps, usualSteps)/validations, minSteps/20)
	random := rand.New(rand.NewPCG(options.Seed, 0))
	start, err := recipe.Untrained(splits.Train, options.Preparation, random)
	err = cmp.Or(err, context.Cause(ctx))
	if err != nil {
		return nil, Fit{}, err
	}
	var stepped corpus.Splits
	var releaseTrain, releaseValidation func() error
	stepped.Train, releaseTrain, err = resample(&start.Card, splits.Train)
	if err != nil {
		return nil, Fit{}, err
	}
	stepped.Validation, releaseValidation, err = resample(&start.Card, splits.Validation.AtMost(validationRows))
	if err != nil {
		return nil, Fit{}, cmp.Or(err, releaseTrain())
	}
	parameters, account, err := fit(ctx, backend, start, stepped, recipe, random, progress)
	err = cmp.Or(err, releaseTrain(), releaseValidation())
	if err != nil {
		return nil, Fit{}, err
	}
	trained, err := model.New(start.Card, parameters)
	return trained, account, err
}

func (r Result) served() evaluate.Trial {
	if r.BeatsRule {
		return r.Tuning.Known
	}
	return r.Tuning.Rule
}

// Summary says what training chose, and how that did on the test UEs.
func (r Result) Summary() string {
	lines := []string{
		fmt.Sprintf("The %s model (%d parameters) on %d UEs, on %s: %s after %d steps, keeping step %d.",
			r.Options.Preset, r.Parameters, r.Train.UEs, r.Device, r.Fit.Ending, r.Fit.Steps, r.Fit.BestStep),
		fmt.Sprintf("Set for a readiness of %g on %d validation UEs. The model: %s. The rule: %s.",
			r.Options.Ready, r.Validation.UEs, r.Tuning.Known, r.Tuning.Rule),
	}
	if !r.BeatsRule {
		lines = append(lines, "The model does not beat the rule, so it triggers by the rule.")
	}
	if !r.Reached {
		lines = append(lines, fmt.Sprintf("A readiness of %g is out of reach. The model uses its cheapest setting near the readiest, which gave %.3f.", r.Options.Ready, r.served().Ready))
	}
	return strings.Join(lines, "\n") + "\n\nOn unseen test UEs: " + r.Test.Summary()
}
