package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"eshop/predictor"
	"eshop/predictor/general"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/trainer"
)

// readyFlag sets the general model, which no training has set for the user's goal.
type readyFlag struct {
	Ready *float64 `placeholder:"SHARE" help:"For the general model: the share of handovers that should find their target prepared, from 0.5 to 0.995 (default: 0.95)."`
}

// readModel returns the model in a file, or the general model as the flags set it, together with its file.
func (f readyFlag) readModel(path string, preparation *time.Duration) (*model.Model, []byte, error) {
	if !predictor.IsGeneral(path) {
		return predictor.ReadModel(path)
	}
	ready, takes := *cmp.Or(f.Ready, new(general.DefaultReady)), *cmp.Or(preparation, new(policy.DefaultPreparation))
	if err := trainer.ValidatePreparation(takes); err != nil {
		return nil, nil, err
	}
	base, err := general.Stored()
	if err != nil {
		return nil, nil, err
	}
	goals := base.Card.Forest.Thresholds.Ready
	if ready < goals[0] || ready > goals[len(goals)-1] {
		return nil, nil, fmt.Errorf("the general model can be set for a readiness from %g to %g, not %g", goals[0], goals[len(goals)-1], ready)
	}
	return general.Model(ready, takes)
}

// checkGeneralFlags refuses those flags where they would do nothing. A variable or a configuration file may have set it for other commands.
func checkGeneralFlags(typed *kong.Context, path string, names ...string) error {
	for _, flag := range typedFlags(typed) {
		if slices.Contains(names, flag.Name) && !predictor.IsGeneral(path) {
			return fmt.Errorf("--%s sets only the general model, by that name; a model's file keeps what it was set for", flag.Name)
		}
	}
	return nil
}
