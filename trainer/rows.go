package trainer

import (
	"cmp"

	"eshop/evaluation/evaluate"
	"eshop/evaluation/score"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/schemas"
	"eshop/trainer/corpus"
)

// rowEncoder turns labelled rows into rows of a learner's table.
type rowEncoder struct {
	model    *model.Model
	observer policy.Observer
	seen     policy.Observation
}

// encode overwrites values, which are RowWidth long.
func (e *rowEncoder) encode(values []float32, truth score.Truth, row *schemas.Row) {
	clear(values)
	inputs, targets, weights := e.parts(values)
	e.model.Encoder.Encode(inputs, row.Serving, e.observer.ObserveRow(row, &e.seen))
	if e.seen.Event == e.model.Features.Event { // Rows under another event count for nothing.
		fillTargets(&e.model.Card, truth, row, &e.seen, targets, weights)
	}
}

func (e *rowEncoder) parts(values []float32) (inputs, targets, weights []float32) {
	in, out := e.model.Architecture.Inputs, e.model.Architecture.Outputs
	return values[:in], values[in : in+out], values[in+out:]
}

// Step is what a TCN is trained on for one of its steps.
type Step struct {
	*schemas.Row
	// Targets and Weights have a value for each output. An unknown target has no weight.
	Inputs, Targets, Weights []float32
}

// EachStep passes on the steps that training would make of the episodes, in order. Each is valid until the next.
func EachStep(m *model.Model, all corpus.Episodes, use func(*Step) error) (err error) {
	stepped, release, err := resample(&m.Card, all)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, release()) }()
	encoder := rowEncoder{model: m}
	values := make([]float32, RowWidth(m.Architecture))
	var step Step
	step.Inputs, step.Targets, step.Weights = encoder.parts(values)
	for i := range stepped {
		episode := &stepped[i]
		truth := evaluate.TruthOf(episode)
		for step.Row = range episode.Rows(0, episode.Count) {
			encoder.encode(values, truth, step.Row)
			if err := use(&step); err != nil {
				return err
			}
		}
	}
	return nil
}
