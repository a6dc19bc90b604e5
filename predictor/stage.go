// Package predictor is the serving stage: raw reports in, a countdown per report and ESHOP triggers out.
// It imports schemas, the processors' packages and its own, and knows nothing of the bus.
package predictor

import (
	"slices"

	"eshop/predictor/tcn"
	"eshop/processors/episodes"
	"eshop/schemas"
)

// Stage predicts for one partition.
type Stage struct {
	*episodes.Table[Episode]
	judge  Judge
	stream *tcn.Stream

	// Scratch space for one batch.
	steps           steps
	states          []*tcn.State
	inputs, outputs []float32
}

// Episode is one UE's state. Fields are exported for snapshots.
type Episode struct {
	Memory
	Network tcn.State
	Model   string // whose state Network is
}

// NewStage returns a stage that has seen no UE.
func NewStage(judge Judge) *Stage {
	stage := &Stage{Table: episodes.NewTable[Episode](), judge: judge}
	if judge.Model != nil {
		stage.stream = judge.Model.Network.NewStream()
	}
	return stage
}

// Handle runs the network once for the whole batch, then judges its reports in order.
func (s *Stage) Handle(batch *schemas.Batch) (Output, []schemas.Record) {
	late := s.Walk(batch, &s.steps)
	outputs, width := s.infer()
	out := Output{Predictions: make([]schemas.Prediction, 0, len(s.steps))}
	for i := range s.steps {
		step := &s.steps[i]
		if step.handover != nil {
			step.episode.Hold.Handover(*step.handover)
			continue
		}
		s.judge.Report(&step.episode.Memory, &step.report, outputs[:width], batch.Labelling.EntryMargin(), &out)
		outputs = outputs[width:]
	}
	clear(s.steps)
	s.steps = s.steps[:0]
	return out, late
}

// infer returns the network's outputs, width of them for each report among the steps.
func (s *Stage) infer() (outputs []float32, width int) {
	model := s.judge.Model
	if model == nil {
		return nil, 0
	}
	in, out := model.Architecture.Inputs, model.Architecture.Outputs
	s.inputs, s.outputs = slices.Grow(s.inputs[:0], len(s.steps)*in)[:len(s.steps)*in], slices.Grow(s.outputs[:0], len(s.steps)*out)
	for i := range s.steps {
		step := &s.steps[i]
		if step.handover != nil {
			continue
		}
		if step.episode.Model != model.ID {
			step.episode.Model, step.episode.Network = model.ID, tcn.State{}
		}
		model.Encoder.Encode(s.inputs[len(s.states)*in:], step.report.Serving, step.report.Cells)
		s.states = append(s.states, &step.episode.Network)
	}
	outputs = s.outputs[:len(s.states)*out]
	s.stream.Step(s.states, s.inputs[:len(s.states)*in], outputs)
	clear(s.states)
	s.states = s.states[:0]
	return outputs, out
}

// steps collects a batch's reports and handovers in order.
type steps []step

type step struct {
	episode  *Episode
	report   episodes.Report
	handover *episodes.Handover // if set, the step is not a report
}

func (s *steps) Report(episode *Episode, report episodes.Report) {
	*s = append(*s, step{episode: episode, report: report})
}

func (s *steps) Handover(episode *Episode, handover episodes.Handover) {
	*s = append(*s, step{episode: episode, handover: &handover})
}

// End sends nothing: a preparation for a UE that has gone expires by itself.
func (*steps) End(*Episode) {}
