// Package predictor is the serving stage: raw reports in, a prediction per report and ESHOP triggers out.
// It imports schemas, stage, packed, the processors' packages and its own, and knows nothing of the bus.
package predictor

import (
	"cmp"
	"time"

	"eshop/internal/packed"
	"eshop/internal/snapshot"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/processors/episodes"
	"eshop/schemas"
)

// StageName is the stage's on the bus.
const StageName = "predictor"

// Stage predicts for one partition.
type Stage struct {
	*episodes.Table[Episode]
	// TriggersOnly leaves the predictions out of its output.
	TriggersOnly bool

	judge Judge
	// inference is nil if there is no model.
	inference *inference
	// retained is the least number of reports, and of steps, that each UE's history keeps.
	retained int
	observer policy.Observer
	steps    steps
	packed   []byte
}

// Episode is one UE's state. A snapshot holds its reports, not the model's activations: they are
// smaller, and any model can be warmed from them.
type Episode struct {
	Memory
	Grid      model.Grid
	History   History
	inference warmState
}

// NewStage returns a stage that can be restored from a snapshot, and change its judge, without loss.
func NewStage(judge Judge) *Stage {
	stage := &Stage{Table: episodes.NewStoredTable((*Episode).fields), retained: minRetained}
	stage.SetJudge(judge)
	return stage
}

// SetJudge takes effect with the next batch. Each UE's preparations stay as they are, and the new
// model is warmed from the UE's history at its next report.
func (s *Stage) SetJudge(judge Judge) {
	s.judge, s.inference = judge, nil
	s.observer.IsRaw = judge.Model != nil && !judge.Model.Features.OnLeads
	if judge.Model != nil {
		s.inference = newInference(judge.Model)
		s.retained = max(minRetained, judge.Model.Architecture.ReceptiveField())
	}
}

// Restore also warms the model, so that a worker which is to take over is ready when it says so.
func (s *Stage) Restore(data []byte) error {
	if err := s.Table.Restore(data); err != nil {
		return err
	}
	period := s.period()
	for _, ue := range s.Live {
		episode := ue.State
		if episode == nil {
			continue
		}
		if snapshot.IsGob(data) {
			episode.History = episode.History.withTimes(episode.Grid.Stepped, cmp.Or(period, ue.Tracker.Interval), period)
		}
		// A history of another period waits for the UE's next report, as it would have without the restart.
		if s.inference != nil && episode.History.Period == period {
			s.inference.warm(episode)
		}
	}
	return nil
}

// period is the model's, or zero without one.
func (s *Stage) period() time.Duration {
	if s.judge.Model == nil {
		return 0
	}
	return s.judge.Model.Period
}

// Handle runs the model once for the whole batch, then judges its reports in order.
func (s *Stage) Handle(batch *schemas.Batch) (Output, []schemas.Record) {
	late := s.Walk(batch, &s.steps)
	for i := range s.steps {
		step := &s.steps[i]
		if step.kind == schemas.KindReport {
			s.observer.Reset()
			step.report.Cells = s.observer.Observe(&step.report, &step.input.Observation)
			s.resample(step)
		}
	}
	judge, width := s.judge, 0
	var outputs []float32
	if s.inference != nil {
		outputs, width = s.inference.run(), judge.Model.Outputs()
	}
	var out Output
	judge.isTerse = s.TriggersOnly
	if !s.TriggersOnly {
		out.Predictions = make([]schemas.Prediction, 0, len(s.steps))
	}
	for i := range s.steps {
		step := &s.steps[i]
		switch step.kind {
		case schemas.KindReport:
			input := &step.input
			state := &step.episode.inference
			if input.Steps > 0 {
				state.outputs = append(state.outputs[:0], outputs[(input.Steps-1)*width:][:width]...)
				outputs = outputs[input.Steps*width:]
			}
			input.Outputs = state.outputs
			input.Known = judge.Model != nil && Knows(judge.Model.Encoder, &input.Observation)
			judge.Report(&step.episode.Memory, input, &out)
		case schemas.KindClose:
			step.episode.Holds.End(&out.Log)
		default:
			out.Handovers++
			step.episode.Holds.Handover(*step.handover, judge.Preparation, &out.Log)
		}
	}
	clear(s.steps)
	s.steps = s.steps[:0]
	return out, late
}

// resample queues a report's steps.
func (s *Stage) resample(step *step) {
	episode, report := step.episode, &step.report
	var card *model.Card
	if s.inference != nil {
		card = &s.judge.Model.Card
	}
	if episode.History.Period != s.period() {
		episode.History.Period = s.period()
		episode.Grid = episode.History.resample(card)
		episode.inference = warmState{}
	}
	isFirstInCell := !episode.Grid.Begun || report.Serving != episode.Grid.Serving
	step.input.Steps = episode.Grid.Steps(card, report.Time, report.Serving, report.Interval)
	step.input.Age = report.Time.Sub(episode.Grid.Stepped)
	if s.inference != nil {
		s.inference.warm(episode)
		for range step.input.Steps {
			s.inference.queue(episode, report)
		}
	}
	if s.retained > 0 {
		s.packed = packed.Append(s.packed[:0], report.Serving, report.Cells)
		s.packed = appendTrailer(s.packed, report.Time, step.input.Steps, isFirstInCell)
		episode.History.add(s.packed, s.retained)
	}
}

// steps collects what happens in a batch, in order.
type steps []step

type step struct {
	kind     schemas.Kind
	episode  *Episode
	report   episodes.Report
	input    Input
	handover *episodes.Handover
}

func (*steps) Touch(e *Episode) byte {
	read := byte(e.Holds.Last) + byte(e.Grid.Slot) + episodes.Ends(e.History.Data) + byte(e.inference.Steps)
	if len(e.inference.outputs) > 0 {
		read += byte(e.inference.outputs[0])
	}
	return read
}

func (s *steps) Report(episode *Episode, report episodes.Report) {
	*s = append(*s, step{kind: schemas.KindReport, episode: episode, report: report})
}

func (s *steps) Handover(episode *Episode, handover episodes.Handover) {
	*s = append(*s, step{kind: schemas.KindHandover, episode: episode, handover: &handover})
}

func (s *steps) End(episode *Episode) {
	*s = append(*s, step{kind: schemas.KindClose, episode: episode})
}
