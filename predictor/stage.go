// Package predictor is the serving stage: raw reports in, a prediction per report and ESHOP triggers out.
// It imports schemas, stage, storage, packed, the processors' packages and its own, and knows nothing of the bus.
package predictor

import (
	"cmp"
	"sync"

	"eshop/internal/snapshot"
	"eshop/predictor/candidate"
	"eshop/predictor/guard"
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

	// OnReport and OnHandover, if set, are shown each in its turn. What they are given is valid only during the call.
	OnReport   func(*episodes.Report, *Input, *Verdict)
	OnHandover func(episodes.Handover)

	judge     guarded
	fallbacks guard.Fallbacks
	inference *Inference
	verdict   Verdict
	// isFinal means that no other judge takes over and that no snapshot is taken, so the UEs need no history.
	isFinal bool
}

// Episode is one UE's state. A snapshot holds its reports, not the model's activations: they are
// smaller, and any model can be warmed from them.
type Episode struct {
	Memory
	Grid       model.Grid
	History    History
	Track      candidate.Track
	Comparison Comparison
	sequence   warmState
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
	s.judge, s.inference = newGuarded(judge, &s.fallbacks), NewInference(judge.Model)
	if s.isFinal {
		return
	}
	s.inference.retained = minRetained
	if judge.Model != nil && judge.Model.Network != nil {
		s.inference.retained = max(minRetained, judge.Model.Architecture.ReceptiveField())
	}
}

// ModelID is that of the judge's model, or empty.
func (s *Stage) ModelID() string {
	if s.judge.Model == nil {
		return ""
	}
	return s.judge.Model.ID
}

// Restore also warms the model, so that a worker which is to take over is ready when it says so.
func (s *Stage) Restore(data []byte) error {
	if err := s.Table.Restore(data); err != nil {
		return err
	}
	for _, record := range s.Settings() {
		s.configure(&record)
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
	steps := spareSteps.Get().(*steps)
	defer spareSteps.Put(steps)
	late := s.Walk(batch, steps)
	s.inference.IsDueOnly = s.TriggersOnly
	for i := range *steps {
		step := &(*steps)[i]
		if step.kind == schemas.KindReport {
			s.inference.Add(step.episode, &step.report, &step.input)
		}
	}
	s.inference.Run()
	var out Output
	s.judge.isTerse = s.TriggersOnly
	if !s.TriggersOnly {
		out.Predictions = make([]schemas.Prediction, 0, len(*steps))
	}
	for i := range *steps {
		step := &(*steps)[i]
		switch step.kind {
		case schemas.KindReport:
			s.judge.report(step.episode, &step.input, &out, &s.verdict)
			if s.OnReport != nil {
				s.OnReport(&step.report, &step.input, &s.verdict)
			}
		case schemas.KindClose:
			step.episode.end(&out.Log)
		case schemas.KindSettings:
			s.configure(step.settings)
		default:
			out.Handovers++
			s.judge.handover(step.episode, *step.handover, &out)
			if s.OnHandover != nil {
				s.OnHandover(*step.handover)
			}
		}
	}
	clear(*steps)
	*steps = (*steps)[:0]
	return out, late
}

// configure takes a settings record, of which only the guard's decisions concern the stage itself.
func (s *Stage) configure(record *schemas.Record) {
	decision, isDecision := guard.DecisionOf(record)
	if isDecision {
		s.fallbacks.Add(decision)
	}
}

// steps collects what happens in a batch, in order.
type steps []step

// spareSteps is shared by a worker's partitions, so that the same memory stays in each core's cache.
var spareSteps = sync.Pool{New: func() any { return new(steps) }}

type step struct {
	kind     schemas.Kind
	episode  *Episode
	report   episodes.Report
	input    Input
	handover *episodes.Handover
	settings *schemas.Record
}

func (*steps) Touch(e *Episode) byte {
	read := byte(e.Holds.Last) + byte(e.Grid.Slot) + episodes.Ends(e.History.Data) + byte(e.sequence.Steps)
	read += e.Track.Touch() + byte(e.Trend.Time) + byte(e.Comparison.RuleHolds.Last) + byte(len(e.Comparison.RuleTimers.Running))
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

func (s *steps) Configure(record *schemas.Record) {
	*s = append(*s, step{kind: schemas.KindSettings, settings: record})
}

func (s *steps) End(episode *Episode) {
	*s = append(*s, step{kind: schemas.KindClose, episode: episode})
}
