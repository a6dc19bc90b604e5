package predictor

import (
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/processors/episodes"
	"eshop/processors/events"
	"eshop/schemas"
)

// RuleID stands for a model's id in the triggers of the no-model rule.
const RuleID = "rule"

// Judge turns a report and the network's outputs for it into a countdown and triggers. The trainer
// tunes and scores through the same Judge that serves.
type Judge struct {
	Model *model.Model // nil: the rule alone
	// Point is the operating point wherever the model applies, and Rule everywhere else.
	Point, Rule policy.Point
}

// Memory is what a Judge remembers of one episode. Fields are exported for snapshots.
type Memory struct {
	Hold  policy.Hold
	Trend policy.Trend
}

// Output is what the predictor makes of a batch.
type Output struct {
	Predictions []schemas.Prediction
	Triggers    []schemas.Trigger
	Unfit       Unfit
}

// Unfit counts the reports that the rule decided because the model was not trained for them.
type Unfit struct {
	Interval int `json:"interval"` // the UE reports at another rate
	Cell     int `json:"cell"`     // its serving cell is unknown to the model
}

// Add adds other's counts.
func (u *Unfit) Add(other Unfit) { u.Interval, u.Cell = u.Interval+other.Interval, u.Cell+other.Cell }

// Report adds the report's prediction and triggers to out. entryDB is the margin at which A3 enters.
func (j *Judge) Report(memory *Memory, report *episodes.Report, outputs []float32, entryDB float32, out *Output) {
	var evidence policy.Evidence
	if rival := events.Strongest(report.Cells, report.Serving); rival != nil && report.Serving != "" {
		evidence.Target, evidence.Margin = rival.ID, max(rival.RSRP, schemas.FloorRSRP)-events.Level(report.Cells, report.Serving)
	}
	point, tef := j.Rule, memory.Trend.Countdown(report, evidence, entryDB)
	switch {
	case j.Model == nil:
	case !j.Model.FitsInterval(report.Interval):
		out.Unfit.Interval++
	case !j.Model.Encoder.Knows(report.Serving):
		out.Unfit.Cell++
	default:
		point, tef = j.Point, j.Model.Scale.Seconds(outputs[0])
	}
	decider := RuleID
	switch point.Signal {
	case policy.Margin:
		evidence.Urgency = evidence.Margin
	case policy.Countdown:
		evidence.Urgency, decider = -tef, j.Model.ID
	case policy.Chance:
		evidence.Urgency, decider = outputs[1+point.Horizon], j.Model.ID
	}
	out.Predictions = append(out.Predictions, schemas.Prediction{UE: report.UE, Time: report.Time, TEF: tef})
	memory.Hold.Decide(point, report, evidence, func(action schemas.Action, target string, expires schemas.Time) {
		out.Triggers = append(out.Triggers, schemas.Trigger{
			Version: schemas.Version, UE: report.UE, Time: report.Time, Action: action, Target: target, Expires: expires,
			Serving: report.Serving, Model: decider,
		})
	})
}
