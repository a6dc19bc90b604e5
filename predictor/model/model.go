// Package model is a trained model and its file. It is pure, and imports schemas, events, episodes, features, policy, candidate, tcn and trees.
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
	"eshop/predictor/trees"
	"eshop/processors/features"
	"eshop/schemas"
)

// Card is everything about a model but its weights.
type Card struct {
	Preset string `json:"preset"`
	// A model has either an Architecture, which is a TCN's, or a Forest of boosted trees.
	Architecture tcn.Architecture `json:"architecture,omitzero"`
	Forest       *ForestCard      `json:"forest,omitempty"`
	Features     features.Spec    `json:"features"`
	// Settings are the commonest of those that it was trained under, and OtherSettings the rest. Under any others, the rule stands in.
	Settings      schemas.EventSettings   `json:"settings"`
	OtherSettings []schemas.EventSettings `json:"other_settings,omitempty"`
	// Estimated stand in for the settings of a feed that is given none.
	Estimated Estimated `json:"estimated_settings,omitempty"`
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
	// Starter marks a model that came with eshop, which was fitted to nobody's own data.
	Starter bool `json:"starter,omitempty"`
	// Files names the labelled files that training read, so that fresh data can be told from them.
	Files []string `json:"files,omitempty"`
	// Training is the trainer's account of its data and scores. Serving does not read it.
	Training json.RawMessage `json:"training,omitempty"`
}

// FitsSettings reports whether the model was trained under those settings. Trees take the settings as features, and so fit any.
func (c *Card) FitsSettings(settings schemas.EventSettings) bool {
	return c.Forest != nil || settings == c.Settings || slices.Contains(c.OtherSettings, settings)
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
	// ServesUnknown means that Unknown is the point of the general trees, and that those beat Rule.
	ServesUnknown bool `json:"serves_unknown,omitempty"`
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
	// ID is the start of the SHA-256 of the model's file. It is empty unless the model was read from a file.
	ID string
	// Criteria are the card's estimated settings.
	Criteria CriteriaByCell

	// A TCN has these three.
	Parameters []float32
	Encoder    *features.Encoder
	Network    *tcn.Network
	// Forest is nil for a TCN.
	Forest *Forest
}

// withCard checks what both families' cards have, and gives the model its card.
func (m *Model) withCard(card Card) (*Model, error) {
	if card.Period <= 0 || !(card.Scale.Spread > 0 && card.Scale.Longest >= 0) {
		return nil, errors.New("the period or the countdown's scale is out of range")
	}
	criteria, err := card.Estimated.Criteria()
	err = cmp.Or(err, card.Settings.Validate())
	if err != nil {
		return nil, fmt.Errorf("the model's settings: %w", err)
	}
	m.Card, m.Criteria = card, criteria
	return m, card.Points.validate(len(card.Leads) > 0)
}

// Knows reports whether the model was trained on reports like this one. For a TCN, that is to have met the serving cell and its best neighbour.
func (m *Model) Knows(seen *policy.Observation) bool {
	if m.Forest != nil {
		return m.knowsSite(seen)
	}
	return m.Encoder.Knows(seen.Serving) && (seen.Count == 0 || m.Encoder.Knows(seen.Neighbours[0]))
}

// Elsewhere returns the model as it acts on a site where it knows no cell.
func (m *Model) Elsewhere() *Model {
	other := *m
	if m.Forest == nil {
		other.Encoder = m.Encoder.WithoutCells()
		return &other
	}
	other.Forest = new(*m.Forest)
	other.Forest.Site = trees.Ensemble{}
	return &other
}

// Size counts what training has fitted.
func (m *Model) Size() int {
	if m.Forest != nil {
		return m.Forest.Size()
	}
	return len(m.Parameters)
}

// New checks that the card and the parameters of a TCN belong together.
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
	for _, parameter := range parameters {
		if !(parameter > -maxParameter && parameter < maxParameter) {
			return nil, fmt.Errorf("a weight is %v", parameter)
		}
	}
	return (&Model{Parameters: parameters, Encoder: encoder, Network: network}).withCard(card)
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
	content := fmt.Sprintf("%d cells, event %s (%s), reports every %s", len(m.Features.Cells), m.Features.Event, m.DescribeSettings(), m.Period)
	if m.Forest != nil {
		content = fmt.Sprintf("%d places, event %s", len(m.Forest.Places.Keys), m.Features.Event)
	}
	if len(m.Estimated) > 0 {
		content += fmt.Sprintf(", estimated settings for %d cells", len(m.Estimated)-1)
	}
	return fmt.Sprintf("%s, %d parameters, %s; triggers by %s, set for readiness %g at %s", m.Preset, m.Size(), content, decider, m.Ready, m.Preparation)
}
