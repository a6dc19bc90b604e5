package predictor

import (
	"slices"
	"time"

	"eshop/internal/packed"
	"eshop/predictor/model"
	"eshop/predictor/tcn"
	"eshop/processors/episodes"
	"eshop/schemas"
)

// warmState is a model's state for one UE, together with the model that it belongs to.
type warmState struct {
	tcn.State
	model *model.Model
	// outputs are those of the state's last step.
	outputs []float32
}

// sequence is the family of TCNs. It runs a whole batch of reports at once.
type sequence struct {
	model        *model.Model
	live, warmUp rows
	history      packed.Reader
	segments     segmentCodec
	queued       []queued
}

// queued is a report that waits for its outputs.
type queued struct {
	state *warmState
	input *Input
}

// rows is the input of one call to the model.
type rows struct {
	states          []*tcn.State
	inputs, outputs []float32
}

func newSequence(m *model.Model) *sequence {
	return &sequence{model: m}
}

// warm brings an episode's state up to its history, if the state is not this model's.
func (n *sequence) warm(episode *Episode) {
	state := &episode.sequence
	if state.model == n.model {
		return
	}
	// An output depends on nothing older than the receptive field, so this gives the very
	// state that the model would have, had it been running all along.
	*state = warmState{model: n.model}
	surplus := episode.History.Steps - n.model.Architecture.ReceptiveField()
	for past := range episode.History.entries(&n.segments) {
		steps := min(past.steps(), past.steps()-surplus)
		surplus -= past.steps()
		if steps <= 0 {
			continue
		}
		n.history.Data = past
		serving, cells := n.history.Report()
		for range steps {
			n.encode(&n.warmUp, &state.State, serving, cells)
		}
	}
	outputs := n.step(&n.warmUp)
	state.outputs = slices.Clone(outputs[max(len(outputs)-n.model.Architecture.Outputs, 0):])
}

func (n *sequence) period() time.Duration { return n.model.Period }

func (n *sequence) add(episode *Episode, report *episodes.Report, cells []schemas.Cell, input *Input) {
	n.warm(episode)
	for range input.Steps {
		n.encode(&n.live, &episode.sequence.State, report.Serving, cells)
	}
	n.queued = append(n.queued, queued{&episode.sequence, input})
}

// run gives a report that took no step the outputs of its UE's last.
func (n *sequence) run(buffer []float32) []float32 {
	outputs, width := n.step(&n.live), n.model.Architecture.Outputs
	buffer = slices.Grow(buffer, len(n.queued)*width)
	for _, q := range n.queued {
		if q.input.Steps > 0 {
			q.state.outputs = append(q.state.outputs[:0], outputs[(q.input.Steps-1)*width:][:width]...)
			outputs = outputs[q.input.Steps*width:]
		}
		buffer, q.input.Outputs = extend(buffer, width)
		copy(q.input.Outputs, q.state.outputs)
	}
	clear(n.queued)
	n.queued = n.queued[:0]
	return buffer
}

func (n *sequence) encode(to *rows, state *tcn.State, serving string, cells []schemas.Cell) {
	start, width := len(to.inputs), n.model.Architecture.Inputs
	to.states, to.inputs = append(to.states, state), slices.Grow(to.inputs, width)[:start+width]
	n.model.Encoder.Encode(to.inputs[start:], serving, cells)
}

func (n *sequence) step(from *rows) []float32 {
	size := len(from.states) * n.model.Architecture.Outputs
	from.outputs = slices.Grow(from.outputs[:0], size)[:size]
	n.model.Network.Step(from.states, from.inputs, from.outputs)
	clear(from.states)
	from.states, from.inputs = from.states[:0], from.inputs[:0]
	return from.outputs
}
