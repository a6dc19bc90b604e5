package predictor

import (
	"slices"
	"time"

	"eshop/internal/packed"
	"eshop/predictor/candidate"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/processors/episodes"
	"eshop/schemas"
)

// family is how one kind of model takes reports.
type family interface {
	// period is the time between the model's steps, or zero if it takes each report as it comes.
	period() time.Duration
	// add takes an episode's next report, with the cells that the observer returned.
	add(episode *Episode, report *episodes.Report, cells []schemas.Cell, input *Input)
	// run gives each input that has been added its outputs. They are cut from the buffer, which it returns.
	run(buffer []float32) []float32
}

// Inference turns reports into a judge's inputs. Serving, tuning and scoring all go through it.
type Inference struct {
	// IsDueOnly allows a model to leave out the outputs that no trigger depends on.
	IsDueOnly bool
	// KeepsOutputs makes each run's outputs stay valid after the next.
	KeepsOutputs bool

	model *model.Model
	// family is nil if there is no model.
	family   family
	observer policy.Observer
	// retained is the least number of reports, and of steps, that each UE's history keeps. It is zero if no other model can take over.
	retained int
	outputs  []float32
	packed   []byte
	segments segmentCodec
}

// NewInference runs a model, or for nil only finds each report's candidates.
func NewInference(m *model.Model) *Inference {
	n := &Inference{model: m}
	switch {
	case m == nil:
	case m.Forest != nil:
		n.family = &forest{Inference: n}
	default:
		n.family = newSequence(m)
		n.observer.IsRaw = !m.Features.OnLeads
	}
	return n
}

func (n *Inference) period() time.Duration {
	if n.family == nil {
		return 0
	}
	return n.family.period()
}

// Add fills in the input for an episode's next report, all but its outputs. The input must stay where it is until Run.
func (n *Inference) Add(episode *Episode, report *episodes.Report, input *Input) {
	input.EarlyConfidence = report.Criteria.EarlyConfidence
	if n.model != nil {
		criteria := n.model.Criteria.In(report.Serving, report.Criteria)
		input.IsEstimated = criteria != report.Criteria
		report.Criteria = criteria
	}
	n.observer.Reset()
	cells := n.observer.Observe(report, &input.Observation)
	if n.retained > 0 || n.model != nil && n.model.Forest != nil {
		episode.Track.Add(&input.Observation, cells, report.Criteria)
	}
	isFirstInCell := n.resample(episode, report, input)
	if n.family != nil {
		input.Known = n.model.Knows(&input.Observation)
		n.family.add(episode, report, cells, input)
	}
	if n.retained > 0 {
		n.packed = packed.Append(n.packed[:0], report.Serving, cells)
		n.packed = appendTrailer(n.packed, report.Time, input.Steps, isFirstInCell)
		episode.History.add(report.UE, n.packed, n.retainedAt(report.Interval), &n.segments)
	}
}

// resample says how many steps the model takes on the report, and reports whether that is the UE's first in its cell.
func (n *Inference) resample(episode *Episode, report *episodes.Report, input *Input) (isFirstInCell bool) {
	var card *model.Card
	period := n.period()
	if period > 0 {
		card = &n.model.Card
	}
	if episode.History.Period != period {
		episode.History.Period = period
		episode.Grid = episode.History.resample(card, &n.segments)
		episode.sequence = warmState{}
	}
	isFirstInCell = !episode.Grid.Begun || report.Serving != episode.Grid.Serving
	input.Steps = episode.Grid.Steps(card, report.Time, report.Serving, report.Interval)
	input.Age = report.Time.Sub(episode.Grid.Stepped)
	return isFirstInCell
}

// Run gives their outputs to the inputs that have been added since the last run.
func (n *Inference) Run() {
	if n.family == nil {
		return
	}
	n.outputs = n.family.run(n.outputs)[:0]
	if n.KeepsOutputs {
		n.outputs = make([]float32, 0, cap(n.outputs))
	}
}

// extend returns the buffer with room for that many more values, and that room.
func extend(buffer []float32, count int) (longer, added []float32) {
	longer = slices.Grow(buffer, count)[:len(buffer)+count]
	return longer, longer[len(buffer):]
}

// forest is the family of boosted trees. They score each report at once, from the UE's track.
type forest struct {
	*Inference
	encoder candidate.Encoder
}

func (*forest) period() time.Duration { return 0 }

func (f *forest) add(episode *Episode, report *episodes.Report, _ []schemas.Cell, input *Input) {
	f.outputs, input.Outputs = extend(f.outputs, f.model.Outputs())
	scored := candidate.Report{Report: report, Seen: &input.Observation, Track: &episode.Track, Preparation: f.model.Preparation}
	f.model.Score(&f.encoder, &scored, input.Known, f.IsDueOnly && input.EarlyConfidence == 0, input.Outputs)
}

func (*forest) run(buffer []float32) []float32 { return buffer }

// retainedAt is how many reports to keep of a UE that reports at that interval. Only a network reads the history, so
// while none runs, a slow UE keeps no more than one that takes over is likely to look back.
func (n *Inference) retainedAt(interval time.Duration) int {
	if n.model != nil && n.model.Network != nil || interval <= 0 {
		return n.retained
	}
	return min(n.retained, max(int(slowSpan/interval), fewestRetained))
}
