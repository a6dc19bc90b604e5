// Package model is a trained model and its file. It is pure, and imports schemas, events, episodes, features, tcn and policy.
package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"eshop/predictor/policy"
	"eshop/predictor/tcn"
	"eshop/processors/features"
	"eshop/schemas"
)

// Card is everything about a model but its weights.
type Card struct {
	Preset       string           `json:"preset"`
	Architecture tcn.Architecture `json:"architecture"`
	Features     features.Spec    `json:"features"`
	// Settings are the commonest of those that it was trained under, and OtherSettings the rest. Under any others, the rule stands in.
	Settings      schemas.EventSettings   `json:"settings"`
	OtherSettings []schemas.EventSettings `json:"other_settings,omitempty"`
	// Period is the median report interval of the training data.
	Period time.Duration `json:"period_ns"`
	Scale  Scale         `json:"countdown_scale"`
	// Horizons and Leads are empty for a model that gives only a countdown. See outputs.go.
	Horizons []time.Duration `json:"horizons_ns"`
	Leads    []time.Duration `json:"leads_ns"`
	// Preparation is how long the network takes to prepare a target, and Ready the goal that the points were set for.
	Preparation time.Duration `json:"preparation_ns"`
	Ready       float64       `json:"ready"`
	Points      Points        `json:"points"`
	// Starter marks the model that comes with eshop, which was fitted to nobody's own data.
	Starter bool `json:"starter,omitempty"`
	// Files names the labelled files that training read, so that fresh data can be told from them.
	Files []string `json:"files,omitempty"`
	// Training is the trainer's account of its data and scores. Serving does not read it.
	Training json.RawMessage `json:"training,omitempty"`
}

// FitsSettings reports whether the model was trained under those settings.
func (c *Card) FitsSettings(settings schemas.EventSettings) bool {
	return settings == c.Settings || slices.Contains(c.OtherSettings, settings)
}

// DescribeSettings names those that it was trained under.
func (c *Card) DescribeSettings() string {
	if len(c.OtherSettings) == 0 {
		return c.Settings.String()
	}
	return fmt.Sprintf("%s, and %d other settings", c.Settings, len(c.OtherSettings))
}

// Points are the operating points chosen on validation UEs.
type Points struct {
	// The model's, for cells that it was trained on, and for others.
	Known   policy.Point `json:"known_cells"`
	Unknown policy.Point `json:"unknown_cells"`
	// BeatsRule is false if Known lost to Rule, which then triggers in its place.
	BeatsRule bool `json:"beats_rule"`
	// The baselines. A model of the first release has no PlainRule, as its Rule is a plain one.
	Rule        policy.Point `json:"rule"`
	PlainRule   policy.Point `json:"plain_rule,omitzero"`
	Line        policy.Line  `json:"line"`
	LineTrigger policy.Point `json:"line_trigger"`
}

// Untuned are the points of a model that has not been trained.
func Untuned() Points {
	rule := policy.DefaultRule()
	return Points{Known: rule, Unknown: rule, Rule: rule, PlainRule: policy.PlainRule(policy.DefaultRuleDB), LineTrigger: rule, Line: policy.DefaultLine(policy.DefaultRuleDB)}
}

func (p Points) validate(hasLeads bool) error {
	return cmp.Or(p.Known.Validate(true, hasLeads), p.Unknown.Validate(true, hasLeads),
		p.Rule.Validate(false, false), cmp.Or(p.PlainRule, p.Rule).Validate(false, false), p.LineTrigger.Validate(false, false), p.Line.Validate())
}

// Scale standardises countdowns. All three are in seconds.
type Scale struct {
	Mean    float32 `json:"mean"`
	Spread  float32 `json:"spread"`
	Longest float32 `json:"longest"`
}

// Seconds turns the model's output 0 into a countdown.
func (s Scale) Seconds(output float32) float32 { return min(max(s.Mean+s.Spread*output, 0), s.Longest) }

// Output is the inverse of Seconds.
func (s Scale) Output(seconds float32) float32 { return (seconds - s.Mean) / s.Spread }

// Model is ready to run, and safe for concurrent use.
type Model struct {
	Card
	Parameters []float32
	// ID is the start of the SHA-256 of the model's file. It is empty unless the model was read from a file.
	ID      string
	Encoder *features.Encoder
	Network *tcn.Network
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
	if encoder.Width() != card.Architecture.Inputs || card.Outputs() != card.Architecture.Outputs {
		return nil, errors.New("the model does not fit its features and horizons")
	}
	if card.Period <= 0 || !(card.Scale.Spread > 0 && card.Scale.Longest >= 0) {
		return nil, errors.New("the period or the countdown's scale is out of range")
	}
	if err := card.Settings.Validate(); err != nil {
		return nil, fmt.Errorf("the model's settings: %w", err)
	}
	for _, parameter := range parameters {
		if !(parameter > -maxParameter && parameter < maxParameter) {
			return nil, fmt.Errorf("a weight is %v", parameter)
		}
	}
	return &Model{Card: card, Parameters: parameters, Encoder: encoder, Network: network}, card.Points.validate(len(card.Leads) > 0)
}

// maxParameter is far beyond any weight of a run that did not diverge.
const maxParameter = 1e4

// Name is how logs speak of a model, or for nil of its absence.
func Name(m *Model) string {
	if m == nil {
		return "the no-model rule"
	}
	return "model " + m.ID
}

// Describe sums the model up in a line.
func (m *Model) Describe() string {
	decider := "its own outputs"
	if !m.Points.BeatsRule {
		decider = "the rule"
	}
	name := m.Preset
	if m.Starter {
		decider += " on that site, and the rule on any other"
		name = "eshop's starter model, fitted to the paper-los scenario; " + name
	}
	return fmt.Sprintf("%s, %d parameters, %d cells, event %s (%s), reports every %s; triggers by %s, set for readiness %g at %s",
		name, len(m.Parameters), len(m.Features.Cells), m.Features.Event, m.DescribeSettings(), m.Period, decider, m.Ready, m.Preparation)
}
