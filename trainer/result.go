package trainer

import (
	"cmp"
	"fmt"
	"strings"

	"eshop/evaluation/evaluate"
	"eshop/evaluation/score"
	"eshop/trainer/corpus"
)

// Choice is what training found best on the validation UEs.
type Choice string

// These are the choices.
const (
	ChoseFitted  Choice = "fitted"
	ChoseGeneral Choice = "general"
	ChoseRule    Choice = "rule"
)

// Result is the account of a training. The model's file keeps a copy.
type Result struct {
	Options Options `json:"options"`
	// Preset is that of the model which was kept. A model of the first release has it only in its Options.
	Preset     string          `json:"preset,omitempty"`
	RunnerUp   *RunnerUp       `json:"runner_up,omitempty"`
	Parameters int             `json:"parameters"`
	Device     string          `json:"device"`
	Fit        Fit             `json:"fit"`
	Train      corpus.Size     `json:"train"`
	Validation corpus.Size     `json:"validation"`
	Tuning     evaluate.Tuning `json:"tuning"`
	// Folds is set if the validation UEs are the training UEs, each scored by a model that was fitted to the other folds.
	Folds int `json:"folds,omitempty"`
	// EstimatedCells counts those whose settings were estimated, as none were given.
	EstimatedCells int    `json:"estimated_cells,omitempty"`
	Chosen         Choice `json:"chosen,omitempty"`
	BeatsRule      bool   `json:"beats_rule"`
	// Reached says whether the model, as it is served, met the readiness goal on the validation UEs.
	Reached bool            `json:"reached"`
	Test    evaluate.Report `json:"test"`
	// CostRatio repeats that of the test.
	CostRatio score.Figure `json:"cost_ratio"`
}

func (r Result) goal() evaluate.Goal {
	return evaluate.Goal{Ready: r.Options.Ready, Handovers: r.Validation.Handovers}
}

func (r Result) served() evaluate.Trial {
	switch {
	case !r.BeatsRule:
		return r.Tuning.Rule
	case r.Chosen == ChoseGeneral:
		return r.Tuning.Unknown
	}
	return r.Tuning.Known
}

// Summary says what training chose, and how that did on the test UEs.
func (r Result) Summary() string {
	lines := []string{fmt.Sprintf("The %s model (%d parameters) on %d UEs, on %s: %s after %d steps, keeping step %d.",
		cmp.Or(r.Preset, r.Options.Preset), r.Parameters, r.Train.UEs, r.Device, r.Fit.Ending, r.Fit.Steps, r.Fit.BestStep)}
	if r.Fit.Ending == Imported {
		lines[0] = fmt.Sprintf("The %s model (%d parameters), with imported weights for the features of %d UEs.", r.Options.Preset, r.Parameters, r.Train.UEs)
	}
	if r.EstimatedCells > 0 {
		lines = append(lines, fmt.Sprintf("No settings were given, and the handovers disagree with the paper's. The model keeps estimated ones for %d cells.", r.EstimatedCells))
	}
	validation := fmt.Sprintf("on %d validation UEs", r.Validation.UEs)
	if r.Folds > 0 {
		validation = fmt.Sprintf("by %d-fold cross-validation over %d UEs and %d handovers", r.Folds, r.Validation.UEs, r.Validation.Handovers)
	}
	general := ""
	if r.Preset == Trees {
		general = fmt.Sprintf(" The general model: %s.", r.Tuning.Unknown)
	}
	lines = append(lines, fmt.Sprintf("Set for a readiness of %g %s. The model: %s.%s The rule: %s.", r.Options.Ready, validation, r.Tuning.Known, general, r.Tuning.Rule))
	if r.RunnerUp != nil {
		lines = append(lines, fmt.Sprintf("The %s model was fitted too. It had a cost ratio of %.2f there, and its countdown an RMSE of %.3f s against %.3f s.",
			r.RunnerUp.Preset, r.RunnerUp.CostRatio, r.RunnerUp.RMSE, r.Tuning.RMSE))
	}
	switch {
	case !r.BeatsRule:
		lines = append(lines, "The model does not beat the rule, so it triggers by the rule.")
	case r.Chosen == ChoseGeneral:
		lines = append(lines, "The fitted trees do not beat the general model, so that one triggers, with thresholds tuned on this data.")
	}
	if !r.Reached {
		lines = append(lines, fmt.Sprintf("A readiness of %g is out of reach. The model uses its cheapest setting near the readiest, which gave %.3f.", r.Options.Ready, r.served().Ready))
	}
	return strings.Join(lines, "\n") + "\n\nOn unseen test UEs: " + r.Test.Summary()
}
