package predictor

import (
	"slices"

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

// inference runs one model over a batch of reports.
type inference struct {
	model        *model.Model
	stream       *tcn.Stream
	live, warmUp rows
	history      packed.Reader
}

// rows is the input of one call to the model.
type rows struct {
	states          []*tcn.State
	inputs, outputs []float32
}

func newInference(m *model.Model) *inference {
	return &inference{model: m, stream: m.Network.NewStream()}
}

// warm brings an episode's state up to its history, if the state is not this model's.
func (n *inference) warm(episode *Episode) {
	state := &episode.inference
	if state.model == n.model {
		return
	}
	// An output depends on nothing older than the receptive field, so this gives the very
	// state that the model would have, had it been running all along.
	*state = warmState{model: n.model}
	surplus := episode.History.Steps - n.model.Architecture.ReceptiveField()
	for past := range episode.History.entries() {
		steps := min(past.steps(), past.steps()-surplus)
		surplus -= past.steps()
		if steps <= 0 {
			continue
		}
		n.history.Data = past
		serving, cells := n.history.Report()
		for range steps {
			n.add(&n.warmUp, &state.State, serving, cells)
		}
	}
	outputs := n.step(&n.warmUp)
	state.outputs = slices.Clone(outputs[max(len(outputs)-n.model.Architecture.Outputs, 0):])
}

// queue adds a step to the next run.
func (n *inference) queue(episode *Episode, report *episodes.Report) {
	n.add(&n.live, &episode.inference.State, report.Serving, report.Cells)
}

// run returns the outputs for the queued reports, valid until the next run.
func (n *inference) run() []float32 { return n.step(&n.live) }

func (n *inference) add(to *rows, state *tcn.State, serving string, cells []schemas.Cell) {
	start, width := len(to.inputs), n.model.Architecture.Inputs
	to.states, to.inputs = append(to.states, state), slices.Grow(to.inputs, width)[:start+width]
	n.model.Encoder.Encode(to.inputs[start:], serving, cells)
}

func (n *inference) step(from *rows) []float32 {
	size := len(from.states) * n.model.Architecture.Outputs
	from.outputs = slices.Grow(from.outputs[:0], size)[:size]
	n.stream.Step(from.states, from.inputs, from.outputs)
	clear(from.states)
	from.states, from.inputs = from.states[:0], from.inputs[:0]
	return from.outputs
}
