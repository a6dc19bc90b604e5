package tcn

import "math"

// chunkRows keeps one layer's inputs and outputs in the cache. It is a multiple of tileRows.
const chunkRows = 96

// Stream runs a network. It holds scratch space, so each goroutine needs its own.
type Stream struct {
	network *Network
	states  []*State
	steps   [chunkRows]uint64 // each row's step number within its UE
	layer   int
	taps    []float32
	buffers [][]float32
	used    int
}

// matrix has chunkRows rows, of which those past the chunk's end hold leftovers that nobody reads.
type matrix struct {
	values []float32
	stride int
}

// NewStream returns a stream on the network.
func (n *Network) NewStream() *Stream { return &Stream{network: n} }

// Step advances states[i] by row i of inputs, and writes row i of outputs. A state may appear many
// times, and takes its rows in order. A row's result does not depend on the other states in the call.
func (s *Stream) Step(states []*State, inputs, outputs []float32) {
	in, out := s.network.architecture.Inputs, s.network.architecture.Outputs
	for len(states) > 0 {
		rows := min(len(states), chunkRows)
		s.begin(states[:rows])
		x := s.matrix(in)
		copy(x.values, inputs[:rows*in])
		y := Forward(s.network.architecture, (*streamOps)(s), x)
		for row := range rows {
			copy(outputs[row*out:][:out], y.values[row*y.stride:])
		}
		states, inputs, outputs = states[rows:], inputs[rows*in:], outputs[rows*out:]
	}
	s.states = nil
}

func (s *Stream) begin(states []*State) {
	s.states, s.layer, s.used = states, 0, 0
	for row, state := range states {
		if len(state.Rings) != s.network.stateFloats {
			*state = State{Rings: make([]float32, s.network.stateFloats)}
		}
		s.steps[row] = state.Steps
		state.Steps++
	}
}

// matrix hands out scratch space. Forward asks for the same sizes in the same order every time.
func (s *Stream) matrix(stride int) matrix {
	if s.used == len(s.buffers) {
		s.buffers = append(s.buffers, make([]float32, chunkRows*stride))
	}
	s.used++
	return matrix{s.buffers[s.used-1], stride}
}

// gather lays each row's taps side by side, oldest first, and remembers the row's input.
func (s *Stream) gather(layer Layer, offset int, x matrix) matrix {
	in, slots := layer.In, layer.Memory()
	stride := in * layer.Kernel
	if len(s.taps) < chunkRows*stride {
		s.taps = make([]float32, chunkRows*stride)
	}
	for row, state := range s.states {
		ring, taps, newest := state.Rings[offset:][:slots*in], s.taps[row*stride:][:stride], x.values[row*x.stride:][:in]
		oldest := int(s.steps[row] % uint64(slots))
		for slot := oldest; len(taps) > in; taps = taps[in:] {
			copy(taps[:in], ring[slot*in:])
			if slot += layer.Dilation; slot >= slots {
				slot -= slots
			}
		}
		copy(taps, newest)
		copy(ring[oldest*in:], newest)
	}
	return matrix{s.taps, stride}
}

// streamOps keeps the Ops methods out of Stream's public face.
type streamOps Stream

func (o *streamOps) Apply(layer Layer, x matrix) matrix {
	s := (*Stream)(o)
	packed := &s.network.layers[s.layer]
	s.layer++
	if layer.Kernel > 1 {
		x = s.gather(layer, packed.ring, x)
	}
	y, depth := s.matrix(len(packed.biases)), layer.In*layer.Kernel
	for column := 0; column < y.stride; column += panelWidth {
		weights, biases := packed.weights[column*depth:][:depth*panelWidth], packed.biases[column:][:panelWidth]
		for row := 0; row < len(s.states); row += tileRows {
			s.network.kernel.tile(y.values[row*y.stride+column:], x.values[row*x.stride:], weights, biases, y.stride, x.stride, depth, floor(layer.ReLU))
		}
	}
	return y
}

func (o *streamOps) Add(a, b matrix, relu bool) matrix {
	s := (*Stream)(o)
	if a.stride != b.stride {
		// Only the network's own input is not padded to whole panels.
		padded := s.matrix(a.stride)
		for row := range s.states {
			copy(padded.values[row*a.stride:], b.values[row*b.stride:][:b.stride])
		}
		b = padded
	}
	sum := s.matrix(a.stride)
	s.network.kernel.add(sum.values[:len(s.states)*a.stride], a.values, b.values, floor(relu))
	return sum
}

func floor(relu bool) float32 {
	if relu {
		return 0
	}
	return float32(math.Inf(-1))
}
