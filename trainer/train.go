// Package trainer fits a model to labelled rows: splits by UE, batches, the loop, the choice of an
// operating point, and scores on UEs that none of those saw. Gradients come from a Backend, so this
// package needs no cgo. It imports schemas, the processors' and predictor's packages, and score.
package trainer

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"

	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/trainer/score"
)

// Options are a user's choices.
type Options struct {
	Preset string
	Ready  float64 // the share of handovers that should find their target prepared
	Steps  int     // zero: the preset's, or fewer on little data
	Seed   uint64
}

// Validate checks the options, before any data is read.
func (o Options) Validate() error {
	if !(o.Ready > 0 && o.Ready <= 1) {
		return fmt.Errorf("the readiness goal must be above 0 and at most 1, not %v", o.Ready)
	}
	if o.Steps < 0 {
		return fmt.Errorf("the number of steps cannot be %d", o.Steps)
	}
	_, err := FindPreset(o.Preset)
	return err
}

// Result is the account of a training. The model's file keeps a copy.
type Result struct {
	Preset     string  `json:"preset"`
	Parameters int     `json:"parameters"`
	Device     string  `json:"device"`
	Steps      int     `json:"steps"`
	Seed       uint64  `json:"seed"`
	ReadyGoal  float64 `json:"ready_goal"`

	Train      Size `json:"train"`
	Validation Size `json:"validation"`
	Test       Size `json:"test"`

	ModelChoice Choice `json:"model_choice"`
	RuleChoice  Choice `json:"rule_choice"`

	// On the test UEs: the model, the rule at its default margin, and the rule at RuleChoice.
	Model     Scores         `json:"model"`
	Rule      score.Triggers `json:"rule"`
	TunedRule score.Triggers `json:"tuned_rule"`
}

// Train fits and scores a model. On a CPU, equal data, options and thread counts give an equal model.
func Train(ctx context.Context, backend Backend, all Episodes, options Options, progress Progress) (*model.Model, Result, error) {
	splits, err := all.Split(options.Seed)
	if err != nil {
		return nil, Result{}, err
	}
	trained, steps, err := fit(ctx, backend, splits, options, progress)
	if err != nil {
		return nil, Result{}, err
	}
	validation, test := newReplay(trained, splits.Validation), newReplay(trained, splits.Test)
	result := Result{
		Preset: options.Preset, Parameters: len(trained.Parameters), Device: backend.Name(), Steps: steps, Seed: options.Seed, ReadyGoal: options.Ready,
		Train: splits.Train.Size(), Validation: splits.Validation.Size(), Test: splits.Test.Size(),
		ModelChoice: validation.choose(modelPoints(trained), options.Ready), RuleChoice: validation.choose(rulePoints(), options.Ready),
	}
	trained.Trigger = result.ModelChoice.Point
	result.Model = test.score(trained.Trigger)
	result.Rule, result.TunedRule = test.score(policy.Rule(policy.DefaultRuleDB)).Triggers, test.score(result.RuleChoice.Point).Triggers
	trained.Training, err = json.Marshal(result)
	return trained, result, err
}

func fit(ctx context.Context, backend Backend, splits Splits, options Options, progress Progress) (trained *model.Model, steps int, err error) {
	preset, err := FindPreset(options.Preset)
	if err != nil {
		return nil, 0, err
	}
	random := rand.New(rand.NewPCG(options.Seed, 0))
	start, err := preset.Untrained(splits.Train, random)
	if err != nil {
		return nil, 0, err
	}
	learner, err := backend.NewLearner(start.Architecture, start.Parameters)
	if err != nil {
		return nil, 0, err
	}
	defer learner.Close()
	loop := newFitting(start, splits, preset, options.Steps, progress)
	parameters, err := loop.run(ctx, learner, random)
	if err != nil {
		return nil, 0, err
	}
	trained, err = model.New(start.Card, parameters)
	return trained, loop.steps, err
}
