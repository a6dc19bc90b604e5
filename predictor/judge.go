package predictor

import (
	"math"
	"time"

	"eshop/predictor/guard"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/processors/events"
	"eshop/processors/features"
	"eshop/schemas"
)

// Judge turns a report and the model's outputs for it into a prediction and triggers. The trainer
// tunes and scores through the same Judge that serves.
type Judge struct {
	// Model is nil if Fallback decides alone.
	Model *model.Model
	// These are the operating points for UEs in cells that the model knows, for UEs in other cells, and for wherever the model does
	// not apply.
	Known, Unknown, Fallback policy.Point
	// Line gives the countdown wherever the model does not apply.
	Line        policy.Line
	Preparation time.Duration
	// Settings are those that the line was tuned for.
	Settings schemas.EventSettings
	// IgnoresGuard leaves the model in charge, whatever a guard has decided.
	IgnoresGuard bool

	// isRuleTuned means that Fallback is the rule that was tuned with the model.
	isRuleTuned bool
	// isRuleAMargin means that the user gave the rule as a margin, through WithRuleAt.
	isRuleAMargin bool
	// isTerse means that the judge makes only triggers, and no predictions.
	isTerse bool
}

// ByRule judges with no model.
func ByRule(rule policy.Point) Judge {
	judge := Judge{Line: policy.DefaultLine(schemas.PaperEntryDB), Preparation: policy.DefaultPreparation, Settings: schemas.PaperSettings()}
	return judge.WithRule(rule)
}

// WithRule returns the judge triggering by that rule alone. A model still predicts.
func (j Judge) WithRule(rule policy.Point) Judge {
	j.Known, j.Unknown, j.Fallback = rule, rule, rule
	j.isRuleTuned = false
	return j
}

// WithRuleAt is WithRule for a margin that the user has chosen with the network-wide flags in mind. Where
// settings records differ from those, the rule keeps the same lead.
func (j Judge) WithRuleAt(marginDB float32) Judge {
	j.isRuleAMargin = true
	rule := policy.Rule(marginDB)
	rule.IsFixed = true
	return j.WithRule(rule)
}

// ByModel judges as the model's training chose: by its outputs if they beat the tuned rule, and else by that rule.
//
// Among unknown cells the general trees trigger, if the model has them and they beat that rule. A TCN never does. It does well
// on a site like its own, but on one of another kind far worse than the rule, and no validation data can tell which it is.
func ByModel(m *model.Model) Judge {
	judge := ByOutputs(m)
	if !m.Points.ServesUnknown {
		judge.Unknown = judge.Fallback
	}
	if !m.Points.BeatsRule {
		judge.Known = judge.Fallback
	}
	return judge
}

// ByOutputs lets the model's outputs trigger wherever it applies.
func ByOutputs(m *model.Model) Judge {
	return Judge{
		Model: m, Known: m.Points.Known, Unknown: m.Points.Unknown, Fallback: m.Points.Rule.OnLeads(m.Settings),
		Line: m.Points.Line, Preparation: m.Preparation, Settings: m.Settings, isRuleTuned: true,
	}
}

// Memory is what a Judge remembers of one episode.
type Memory struct {
	Holds  policy.Holds
	Trend  policy.Trend
	Timers policy.Timers
}

// Input is a report as a Judge needs it.
type Input struct {
	policy.Observation
	// Known means that the model knows reports like this one; see model.Model.Knows.
	Known bool
	// IsEstimated means that the settings are the model's own estimates.
	IsEstimated bool
	// EarlyConfidence is that of the UE's criteria.
	EarlyConfidence float32
	// Outputs are the model's outputs for the report.
	Outputs []float32
	// Steps is how often the model took this report; see model.Grid. With none, Outputs are Age old.
	Steps int
	Age   time.Duration
}

// Output is what the predictor makes of a batch.
type Output struct {
	Predictions []schemas.Prediction
	policy.Log
	Handovers int
	Unfit     Unfit
	// Evidence is for the guard. Guarded counts the reports on which the rule stood in by its decision.
	Evidence []guard.Evidence
	Guarded  int
	spare    []schemas.Chance
}

// takeChances makes room at once for all predictions that are expected.
func (o *Output) takeChances(count int) (chances []schemas.Chance) {
	if len(o.spare) < count {
		o.spare = make([]schemas.Chance, count*max(cap(o.Predictions)-len(o.Predictions), 1))
	}
	chances, o.spare = o.spare[:count:count], o.spare[count:]
	return chances
}

// Unfit counts reports unlike those that the model was trained on.
type Unfit struct {
	// Interval, Event and Settings count the reports that the rule decided, because their rate, event or settings were not the
	// model's.
	Interval int `json:"other_rate"`
	Event    int `json:"other_event"`
	Settings int `json:"other_settings"`
	// Resampled counts the reports that did not come at the model's period.
	Resampled int `json:"resampled"`
	// Quantity counts the reports that lack the quantity that the event compares, so that nothing could trigger.
	Quantity int `json:"no_quantity"`
	// Cell counts the reports whose serving cell or best neighbour the model does not know.
	Cell int `json:"unknown_cell"`
	// Estimated counts the reports that came with the paper's settings, and were given the model's estimated ones.
	Estimated int `json:"estimated_settings,omitempty"`
	// Early counts the reports of UEs that may be handed over early, on which no model that can ask for that decided.
	Early int `json:"no_early_handover,omitempty"`
}

// IsMostOf reports whether most of that many reports were unlike those that the model was trained on.
func (u Unfit) IsMostOf(reports int) bool {
	return 2*(u.Cell+u.Interval+u.Event+u.Settings) > reports
}

// Add adds other's counts.
func (u *Unfit) Add(other Unfit) {
	u.Interval += other.Interval
	u.Event += other.Event
	u.Settings += other.Settings
	u.Resampled += other.Resampled
	u.Quantity += other.Quantity
	u.Cell += other.Cell
	u.Estimated += other.Estimated
	u.Early += other.Early
}

// applies reports whether the model has anything to say. The paper's knows nothing but its own cells.
func (j *Judge) applies(input *Input) bool {
	return j.Model != nil && j.Model.FitsInterval(input.Interval) && j.Model.Features.Event == input.Event &&
		j.fitsSettings(input) && (input.Known || j.Model.Features.Set != features.BestBeam)
}

// fitsSettings reports whether the model was trained under the serving cell's settings, and under each candidate's timer.
func (j *Judge) fitsSettings(input *Input) bool {
	for _, timeToTrigger := range input.TimesToTrigger[:input.Count] {
		own := input.Settings
		own.TimeToTrigger = timeToTrigger
		if own != input.Settings && !j.Model.FitsSettings(own) {
			return false
		}
	}
	return j.Model.FitsSettings(input.Settings)
}

// Assessment is what a judge made of one report.
type Assessment struct {
	// TEF is the countdown.
	TEF   float32
	Point policy.Point
	// Urgencies are each candidate's, on the scale of the point's signal. They are not set if IsBetweenSteps.
	Urgencies [events.Ranks]float32
	// Decider is the model's id, or schemas.RuleID.
	Decider string
	// IsBetweenSteps means that the model had already decided for this period.
	IsBetweenSteps bool
}

// Decide adds the input's triggers to out, and returns its countdown.
func (j *Judge) Decide(memory *Memory, input *Input, out *Output) (tef float32) {
	var assessment Assessment
	j.decide(memory, input, out, &assessment)
	return assessment.TEF
}

func (j *Judge) decide(memory *Memory, input *Input, out *Output, into *Assessment) {
	extrapolated := j.Line.Countdown(&memory.Trend, &input.Observation, j.Settings.EntryMargin())
	point, tef := j.Fallback, extrapolated
	if j.applies(input) {
		tef = max(j.Model.Scale.Seconds(input.Outputs[model.CountdownOutput])-float32(input.Age.Seconds()), 0)
		point = j.Known
		if !input.Known {
			point = j.Unknown
		}
		if j.Model.Forest != nil {
			point = point.At(j.Model.Preparation, input.Interval)
		}
	}
	if j.isRuleTuned && !j.Model.Features.OnLeads && !j.fitsSettings(input) {
		point = policy.DefaultRule() // The settings of such a model are only assumed, so its own rule cannot be moved from them.
	}
	if j.isRuleAMargin {
		point.Enter -= input.NetworkEntryDB
		point.Keep -= input.NetworkEntryDB
	}
	if point.Signal != policy.Lead {
		memory.Timers.Running = nil // They would be stale by the time that the rule next decides.
	}
	into.TEF, into.Point, into.Decider = tef, point, schemas.RuleID
	if point.Signal == policy.Countdown || point.Signal == policy.Due {
		into.Decider = j.Model.ID
	}
	into.IsBetweenSteps = input.Age > 0 && (point.Signal == policy.Countdown || point.Signal == policy.Due)
	if into.IsBetweenSteps {
		memory.Holds.Last = input.Time
		return
	}
	urgencies := input.Margins
	switch point.Signal {
	case policy.Margin:
	case policy.Lead:
		urgencies = memory.Timers.Urgencies(point, &input.Observation, j.Preparation, &memory.Holds)
	case policy.Extrapolation:
		urgencies = bestOnly(-extrapolated)
	case policy.Countdown:
		urgencies = bestOnly(-tef)
		if input.Leads[0] >= policy.DefaultRule().Enter {
			// A countdown rolls over to the next handover as T0 passes, just before the target is needed.
			urgencies[0] = max(urgencies[0], point.Keep)
		}
	case policy.Due:
		urgencies = [events.Ranks]float32(input.Outputs[j.Model.DueOutput(0, 0):])
	}
	into.Urgencies = urgencies
	memory.Holds.Decide(point, &input.Observation, urgencies, into.Decider, &out.Log)
}

func bestOnly(urgency float32) (urgencies [events.Ranks]float32) {
	for rank := range urgencies {
		urgencies[rank], urgency = urgency, -math.MaxFloat32
	}
	return urgencies
}

// Report is Decide, and adds the whole prediction to out too.
func (j *Judge) Report(memory *Memory, input *Input, out *Output) {
	var assessment Assessment
	j.judge(memory, input, out, &assessment)
}

func (j *Judge) judge(memory *Memory, input *Input, out *Output, into *Assessment) {
	j.decide(memory, input, out, into)
	if !j.isTerse {
		prediction := schemas.Prediction{UE: input.UE, Time: input.Time, TEF: into.TEF, Target: input.Neighbours[0]}
		if j.applies(input) && len(j.Model.Leads) > 0 {
			prediction.Chances = out.takeChances(len(j.Model.Horizons))
			j.describe(&prediction, input)
		}
		out.Predictions = append(out.Predictions, prediction)
	}
	switch {
	case input.LacksQuantity:
		out.Unfit.Quantity++
	case j.Model == nil:
	case !j.Model.FitsInterval(input.Interval):
		out.Unfit.Interval++
	case j.Model.Features.Event != input.Event:
		out.Unfit.Event++
	case !j.fitsSettings(input):
		out.Unfit.Settings++
	case !input.Known:
		out.Unfit.Cell++
	}
	if input.IsEstimated {
		out.Unfit.Estimated++
	}
	if j.applies(input) && input.Steps != 1 {
		out.Unfit.Resampled++
	}
}

func (j *Judge) describe(prediction *schemas.Prediction, input *Input) {
	odds, best := input.Outputs[j.Model.TargetOutput(0):], 0
	for rank := range input.Count {
		// Outputs of an earlier step are not used, as the neighbours' ranks may have changed since.
		if odds[rank] > odds[best] && input.Age == 0 {
			best = rank
		}
	}
	prediction.Target = input.Neighbours[best]
	if best < input.Count {
		prediction.Due = float32(model.Probability(input.Outputs[j.Model.DueOutput(0, best)]))
	}
	var chance float32
	for i, horizon := range j.Model.Horizons {
		// A longer horizon cannot be less likely.
		chance = max(chance, float32(model.Probability(input.Outputs[j.Model.HorizonOutput(i)])))
		prediction.Chances[i] = schemas.Chance{Within: float32(horizon.Seconds()), Probability: chance}
	}
}
