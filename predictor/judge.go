package predictor

import (
	"math"
	"time"

	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/processors/events"
	"eshop/processors/features"
	"eshop/schemas"
)

// Judge turns a report and the network's outputs for it into a prediction and triggers. The trainer
// tunes and scores through the same Judge that serves.
type Judge struct {
	Model *model.Model // nil: Fallback alone
	// The operating points for UEs in cells that the model knows, in others, and wherever it does not apply.
	Known, Stranger, Fallback policy.Point
	Line                      policy.Line // the countdown wherever the model does not apply
	Preparation               time.Duration
	// Settings are those that the points and the line were set for. Under others, Line and Fallback move with the event.
	Settings schemas.EventSettings

	isRuleFixed bool // Fallback is the user's own, and stays where it is
	isTerse     bool // it makes no predictions
}

// ByDefaultRule judges with no model, at a margin that suits each report's settings.
func ByDefaultRule() Judge {
	paper := schemas.PaperSettings()
	return Judge{
		Fallback: policy.Rule(policy.DefaultRuleDB), Line: policy.DefaultLine(paper.EntryMargin()),
		Preparation: policy.DefaultPreparation, Settings: paper,
	}
}

// ByRule judges with no model, at the rule's margin whatever the settings.
func ByRule(rule policy.Point) Judge { return ByDefaultRule().WithRule(rule) }

// WithRule returns the judge triggering by that rule alone, whatever the settings. A model still predicts.
func (j Judge) WithRule(rule policy.Point) Judge {
	j.Known, j.Stranger, j.Fallback = rule, rule, rule
	j.isRuleFixed = true
	return j
}

// WithDefaultRule is WithRule, at a margin that suits each report's settings.
func (j Judge) WithDefaultRule() Judge {
	rule := ByDefaultRule().FallbackUnder(j.Settings)
	j.Known, j.Stranger, j.Fallback = rule, rule, rule
	return j
}

// FallbackUnder returns the point that triggers under those settings wherever the model does not apply.
func (j Judge) FallbackUnder(settings schemas.EventSettings) policy.Point {
	if j.isRuleFixed {
		return j.Fallback
	}
	return j.Fallback.Moved(j.Settings, settings, j.Preparation)
}

// ByModel judges as the model's training chose: by the network if it beat the tuned rule, and else by that rule.
//
// Among unknown cells the rule always triggers. The network does well on a site like its own, but on
// one of another kind far worse than the rule, and no validation data can tell which it is.
func ByModel(m *model.Model) Judge {
	judge := ByNetwork(m)
	if judge.Stranger = m.Points.Rule; !m.Points.BeatsRule {
		judge.Known = m.Points.Rule
	}
	return judge
}

// ByNetwork lets the network trigger wherever it applies.
func ByNetwork(m *model.Model) Judge {
	return Judge{
		Model: m, Known: m.Points.Known, Stranger: m.Points.Stranger, Fallback: m.Points.Rule,
		Line: m.Points.Line, Preparation: m.Preparation, Settings: m.Settings,
	}
}

// Knows reports whether training met the serving cell and its best neighbour.
func Knows(encoder *features.Encoder, sight *policy.Sight) bool {
	return encoder.Knows(sight.Serving) && (sight.Count == 0 || encoder.Knows(sight.Neighbours[0]))
}

// Memory is what a Judge remembers of one episode. Fields are exported for snapshots.
type Memory struct {
	Holds policy.Holds
	Trend policy.Trend
}

// Moment is a report as a Judge needs it.
type Moment struct {
	policy.Sight
	Settings schemas.EventSettings // in force for the report
	Known    bool                  // see Knows
	Outputs  []float32             // the network's
	// Steps is how often the network took this report; see model.Grid. With none, Outputs are Age old.
	Steps int
	Age   time.Duration
}

// Output is what the predictor makes of a batch.
type Output struct {
	Predictions []schemas.Prediction
	policy.Log
	Handovers int
	Unfit     Unfit
	spare     []schemas.Chance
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
	Interval  int `json:"other_rate"`     // the rule decided these
	Event     int `json:"other_event"`    // and these
	Settings  int `json:"other_settings"` // and these
	Resampled int `json:"resampled"`      // these came off the model's period
	Cell      int `json:"unknown_cell"`   // the model does not know these
}

// Add adds other's counts.
func (u *Unfit) Add(other Unfit) {
	u.Interval += other.Interval
	u.Event += other.Event
	u.Settings += other.Settings
	u.Resampled += other.Resampled
	u.Cell += other.Cell
}

// applies reports whether the network has anything to say. The paper's knows nothing but its own cells.
func (j *Judge) applies(moment *Moment) bool {
	return j.Model != nil && j.Model.FitsInterval(moment.Interval) && j.Model.Features.Event == moment.Event &&
		j.Model.Settings == moment.Settings && (moment.Known || j.Model.Features.Set != features.BestBeam)
}

// Decide adds the moment's triggers to out, and returns its countdown.
func (j *Judge) Decide(memory *Memory, moment *Moment, out *Output) (tef float32) {
	line, point := j.Line, j.Fallback
	if moment.Settings != j.Settings {
		line, point = line.Moved(j.Settings, moment.Settings), j.FallbackUnder(moment.Settings)
	}
	extrapolated := line.Countdown(&memory.Trend, &moment.Sight)
	tef = extrapolated
	if j.applies(moment) {
		if point, tef = j.Known, max(j.Model.Scale.Seconds(moment.Outputs[model.CountdownOutput])-float32(moment.Age.Seconds()), 0); !moment.Known {
			point = j.Stranger
		}
	}
	if moment.Age > 0 && (point.Signal == policy.Countdown || point.Signal == policy.Due) {
		memory.Holds.Last = moment.Time // the network has decided for this period
		return tef
	}
	urgencies, decider := moment.Margins, schemas.RuleID
	switch point.Signal {
	case policy.Margin:
	case policy.Extrapolation:
		urgencies = bestOnly(-extrapolated)
	case policy.Countdown:
		urgencies, decider = bestOnly(-tef), j.Model.ID
		if moment.Margins[0] >= min(policy.DefaultRuleDB, moment.Settings.EntryMargin()-1) {
			// A countdown rolls over to the next handover as T0 passes, just before the target is needed.
			urgencies[0] = max(urgencies[0], point.Keep)
		}
	case policy.Due:
		urgencies, decider = [events.Ranks]float32(moment.Outputs[j.Model.DueOutput(0, 0):]), j.Model.ID
	}
	memory.Holds.Decide(point, &moment.Sight, urgencies, decider, &out.Log)
	return tef
}

func bestOnly(urgency float32) (urgencies [events.Ranks]float32) {
	for rank := range urgencies {
		urgencies[rank], urgency = urgency, -math.MaxFloat32
	}
	return urgencies
}

// Report is Decide, and adds the whole prediction to out too.
func (j *Judge) Report(memory *Memory, moment *Moment, out *Output) {
	prediction := schemas.Prediction{UE: moment.UE, Time: moment.Time, TEF: j.Decide(memory, moment, out), Target: moment.Neighbours[0]}
	if !j.isTerse {
		if j.applies(moment) && len(j.Model.Leads) > 0 {
			prediction.Chances = out.takeChances(len(j.Model.Horizons))
			j.describe(&prediction, moment)
		}
		out.Predictions = append(out.Predictions, prediction)
	}
	switch {
	case j.Model == nil:
	case !j.Model.FitsInterval(moment.Interval):
		out.Unfit.Interval++
	case j.Model.Features.Event != moment.Event:
		out.Unfit.Event++
	case j.Model.Settings != moment.Settings:
		out.Unfit.Settings++
	case !moment.Known:
		out.Unfit.Cell++
	}
	if j.applies(moment) && moment.Steps != 1 {
		out.Unfit.Resampled++
	}
}

func (j *Judge) describe(prediction *schemas.Prediction, moment *Moment) {
	odds, best := moment.Outputs[j.Model.TargetOutput(0):], 0
	for rank := range moment.Count {
		if odds[rank] > odds[best] && moment.Age == 0 { // since an earlier step, the ranks may have changed
			best = rank
		}
	}
	prediction.Target = moment.Neighbours[best]
	var chance float32
	for i, horizon := range j.Model.Horizons {
		// A longer horizon cannot be less likely.
		chance = max(chance, float32(model.Probability(moment.Outputs[j.Model.HorizonOutput(i)])))
		prediction.Chances[i] = schemas.Chance{Within: float32(horizon.Seconds()), Probability: chance}
	}
}
