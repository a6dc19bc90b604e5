// Package predictor is the serving stage: raw reports in, a prediction per report and ESHOP triggers out.
// It imports schemas, stage, packed, the processors' packages and its own, and knows nothing of the bus.
package predictor

import (
	"cmp"

	"eshop/internal/snapshot"
	"eshop/predictor/candidate"
	"eshop/predictor/model"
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

	judge     Judge
	inference *Inference
	steps     steps
	// isFinal means that no other judge takes over and that no snapshot is taken, so the UEs need no history.
	isFinal bool
}

// Episode is one UE's state. A snapshot holds its reports, not the model's activations: they are
// smaller, and any model can be warmed from them.
type Episode struct {
	Memory
	Grid     model.Grid
	History  History
	Track    candidate.Track
	sequence warmState
}

// NewStage returns a stage that can be restored from a snapshot, and change its judge, without loss.
func NewStage(judge Judge) *Stage {
	stage := &Stage{Table: episodes.NewStoredTable((*Episode).fields)}
	stage.SetJudge(judge)
	return stage
}

// SetJudge takes effect with the next batch. Each UE's preparations stay as they are, and the new
// model is warmed from the UE's history at its next report.
func (s *Stage) SetJudge(judge Judge) {
	s.judge, s.inference = judge, NewInference(judge.Model)
	if s.isFinal {
		return
	}
	s.inference.retained = minRetained
	if judge.Model != nil && judge.Model.Network != nil {
		s.inference.retained = max(minRetained, judge.Model.Architecture.ReceptiveField())
	}
}

// Restore also warms the model, so that a worker which is to take over is ready when it says so.
func (s *Stage) Restore(data []byte) error {
	if err := s.Table.Restore(data); err != nil {
		return err
	}
	period := s.inference.period()
	tcn, isTCN := s.inference.family.(*sequence)
	for _, ue := range s.Live {
		episode := ue.State
		if episode == nil {
			continue
		}
		if snapshot.IsGob(data) {
			episode.History = episode.History.withTimes(episode.Grid.Stepped, cmp.Or(period, ue.Tracker.Interval), period)
		}
		// A history of another period waits for the UE's next report, as it would have without the restart.
		if isTCN && episode.History.Period == period {
			tcn.warm(episode)
		}
	}
	return nil
}

// Handle runs the model once for the whole batch, then judges its reports in order.
func (s *Stage) Handle(batch *schemas.Batch) (Output, []schemas.Record) {
	late := s.Walk(batch, &s.steps)
	s.inference.IsDueOnly = s.TriggersOnly
	for i := range s.steps {
		step := &s.steps[i]
		if step.kind == schemas.KindReport {
			s.inference.Add(step.episode, &step.report, &step.input)
		}
	}
	s.inference.Run()
	judge := s.judge
	var out Output
	judge.isTerse = s.TriggersOnly
	if !s.TriggersOnly {
		out.Predictions = make([]schemas.Prediction, 0, len(s.steps))
	}
	for i := range s.steps {
		step := &s.steps[i]
		switch step.kind {
		case schemas.KindReport:
			judge.Report(&step.episode.Memory, &step.input, &out)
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
	read := byte(e.Holds.Last) + byte(e.Grid.Slot) + episodes.Ends(e.History.Data) + byte(e.sequence.Steps)
	if len(e.sequence.outputs) > 0 {
		read += byte(e.sequence.outputs[0])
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
