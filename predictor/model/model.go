// Package model is a trained model and its file. It is pure, and imports features, tcn and policy.
package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"eshop/predictor/policy"
	"eshop/predictor/tcn"
	"eshop/processors/features"
)

// Card is everything about a model but its weights.
type Card struct {
	Preset       string           `json:"preset"`
	Architecture tcn.Architecture `json:"architecture"`
	Features     features.Spec    `json:"features"`
	// Period is the median report interval of the training data.
	Period time.Duration `json:"period_ns"`
	// Output 0 is the countdown, in units of Scale. Output 1+i is the log-odds that T0 is nearer than Horizons[i].
	Scale    Scale           `json:"countdown_scale"`
	Horizons []time.Duration `json:"horizons_ns"`
	Trigger  policy.Point    `json:"trigger"`
	// Training is the trainer's account of its data and scores. Serving does not read it.
	Training json.RawMessage `json:"training,omitempty"`
}

// Scale standardises countdowns. All three are in seconds.
type Scale struct {
	Mean    float32 `json:"mean"`
	Spread  float32 `json:"spread"`
	Longest float32 `json:"longest"`
}

// Seconds turns the network's output 0 into a countdown.
func (s Scale) Seconds(output float32) float32 { return min(max(s.Mean+s.Spread*output, 0), s.Longest) }

// Output is the inverse of Seconds.
func (s Scale) Output(seconds float32) float32 { return (seconds - s.Mean) / s.Spread }

// Model is ready to run, and safe for concurrent use.
type Model struct {
	Card
	Parameters []float32
	ID         string // the start of its file's SHA-256; empty unless it was read from a file
	Encoder    *features.Encoder
	Network    *tcn.Network
}

// New checks that the card and the parameters belong together.
func New(card Card, parameters []float32) (*Model, error) {
	encoder, err := features.NewEncoder(card.Features)
	if err != nil {
		return nil, err
	}
	network, err := tcn.New(card.Architecture, parameters)
	if err != nil {
		return nil, err
	}
	if encoder.Width() != card.Architecture.Inputs || 1+len(card.Horizons) != card.Architecture.Outputs {
		return nil, errors.New("the network does not fit its features and horizons")
	}
	if card.Period <= 0 || !(card.Scale.Spread > 0 && card.Scale.Longest >= 0) {
		return nil, errors.New("the period or the countdown's scale is out of range")
	}
	for _, parameter := range parameters {
		if !(parameter > -maxParameter && parameter < maxParameter) {
			return nil, fmt.Errorf("a weight is %v", parameter)
		}
	}
	return &Model{Card: card, Parameters: parameters, Encoder: encoder, Network: network}, card.Trigger.Validate(len(card.Horizons))
}

// maxParameter is far beyond any weight of a run that did not diverge.
const maxParameter = 1e4

// periodTolerance is the factor by which a UE's report interval may differ from the model's.
const periodTolerance = 2

// FitsInterval reports whether the model was trained on reports at about this interval. An unknown one, zero, fits.
func (m *Model) FitsInterval(interval time.Duration) bool {
	return interval == 0 || interval < periodTolerance*m.Period && m.Period < periodTolerance*interval
}
