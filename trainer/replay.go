package trainer

import (
	"fmt"

	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/predictor/tcn"
	"eshop/processors/episodes"
	"eshop/schemas"
	"eshop/trainer/score"
)

// replay holds a model's outputs for some episodes, so that many operating points can be tried on them.
type replay struct {
	model    *model.Model
	episodes Episodes
	outputs  [][]float32
}

// newReplay runs the streaming network that serves, not the one that was trained.
func newReplay(m *model.Model, all Episodes) *replay {
	r, stream := &replay{model: m, episodes: all}, m.Network.NewStream()
	in, out := m.Architecture.Inputs, m.Architecture.Outputs
	var inputs []float32
	for _, episode := range all {
		states, state := make([]*tcn.State, len(episode.Rows)), new(tcn.State)
		inputs = zeros(inputs, len(states)*in)
		for i := range episode.Rows {
			states[i] = state
			m.Encoder.Encode(inputs[i*in:], episode.Rows[i].Serving, episode.Rows[i].Cells)
		}
		outputs := make([]float32, len(states)*out)
		stream.Step(states, inputs, outputs)
		r.outputs = append(r.outputs, outputs)
	}
	return r
}

// score returns what the predictor would achieve at the operating point.
func (r *replay) score(point policy.Point) Scores {
	judge := predictor.Judge{Model: r.model, Point: point, Rule: policy.Rule(policy.DefaultRuleDB)}
	if point.Signal == policy.Margin {
		judge.Rule = point
	}
	// Rows do not keep the A3 settings. Only the countdown of reports that the model does not fit needs them.
	entry, width := schemas.PaperLabelling(schemas.FromA3).EntryMargin(), r.model.Architecture.Outputs
	var tally tally
	var out predictor.Output
	for e, episode := range r.episodes {
		var memory predictor.Memory
		var pace episodes.Pace
		out.Predictions, out.Triggers = out.Predictions[:0], out.Triggers[:0]
		for i := range episode.Rows {
			row := &episode.Rows[i]
			if i > 0 {
				pace.Observe(row.Time.Sub(episode.Rows[i-1].Time))
			}
			report := episodes.Report{UE: row.UE, Time: row.Time, Serving: row.Serving, Cells: row.Cells, Interval: pace.Interval}
			judge.Report(&memory, &report, r.outputs[e][i*width:], entry, &out)
			for _, handover := range row.Handovers {
				memory.Hold.Handover(episodes.Handover{Handover: handover, From: row.Serving})
			}
		}
		tally.add(episode, out)
	}
	return tally.scores(out.Unfit)
}

// Scores is how one method did on some UEs.
type Scores struct {
	Countdown score.Countdown `json:"countdown"`
	Triggers  score.Triggers  `json:"triggers"`
	// Unfit counts the reports on which the rule stood in for the model.
	Unfit predictor.Unfit `json:"unfit_reports"`
}

type tally struct {
	countdown score.CountdownTally
	triggers  score.TriggerTally
}

// add takes an episode, with one prediction for each of its rows.
func (t *tally) add(episode Episode, out predictor.Output) {
	for i := range episode.Rows {
		t.countdown.Add(&episode.Rows[i], out.Predictions[i].TEF)
	}
	t.triggers.Add(episode.Handovers, out.Triggers, episode.Rows[len(episode.Rows)-1].Time)
}

func (t *tally) scores(unfit predictor.Unfit) Scores {
	return Scores{t.countdown.Score(), t.triggers.Score(), unfit}
}

// ScoreOutput scores what a predictor really made of the episodes' reports, each UE's in time order.
func ScoreOutput(all Episodes, output predictor.Output) (Scores, error) {
	byUE := map[string]*predictor.Output{}
	of := func(ue string) *predictor.Output {
		if byUE[ue] == nil {
			byUE[ue] = new(predictor.Output)
		}
		return byUE[ue]
	}
	for _, prediction := range output.Predictions {
		of(prediction.UE).Predictions = append(of(prediction.UE).Predictions, prediction)
	}
	for _, trigger := range output.Triggers {
		of(trigger.UE).Triggers = append(of(trigger.UE).Triggers, trigger)
	}
	var tally tally
	for _, episode := range all {
		rows, last := len(episode.Rows), &episode.Rows[len(episode.Rows)-1]
		rest := of(last.UE)
		if len(rest.Predictions) < rows || rest.Predictions[rows-1].Time != last.Time {
			return Scores{}, fmt.Errorf("UE %q does not have one prediction for each report", last.UE)
		}
		triggers := 0
		for triggers < len(rest.Triggers) && rest.Triggers[triggers].Time <= last.Time {
			triggers++
		}
		tally.add(episode, predictor.Output{Predictions: rest.Predictions, Triggers: rest.Triggers[:triggers]})
		rest.Predictions, rest.Triggers = rest.Predictions[rows:], rest.Triggers[triggers:]
	}
	return tally.scores(output.Unfit), nil
}
