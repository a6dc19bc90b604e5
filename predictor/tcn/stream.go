package tcn

import "math"

// chunkRows keeps one layer's inputs and outputs in the cache. It is a multiple of tileRows.
const chunkRows = 96

// Stream runs a network. It holds scratch space, so each goroutine needs its own.
type Stream struct {
	network *Network
	rows    []row // of the chunk in hand, with each state's together and in order
	layer   int
	// taps are this layer's and the next's, each [tile][tap].
	taps, next []tap
	tile       tile
	buffers    [][]float32
	used       int
}

type row struct {
	state  *State
	step   uint64
	source int // its number in the call
	// before and after count its state's other rows in the chunk.
	before, after int
}

// matrix has chunkRows rows, of which those past the chunk's end hold leftovers that nobody reads.
type matrix struct {
	values []float32
	stride int
}

// NewStream returns a stream on the network.
func (n *Network) NewStream() *Stream {
	size := (chunkRows/tileRows + 2) * n.architecture.Kernel // the kernel looks a little past the last
	return &Stream{network: n, rows: make([]row, chunkRows), taps: make([]tap, size), next: make([]tap, size)}
}

// Step advances states[i] by row i of inputs, and writes row i of outputs. A state may appear many
// times, and takes its rows in order. A row's result does not depend on the other states in the call.
func (s *Stream) Step(states []*State, inputs, outputs []float32) {
	in, out := s.network.architecture.Inputs, s.network.architecture.Outputs
	for len(states) > 0 {
		count := min(len(states), chunkRows)
		s.begin(states[:count])
		x := s.matrix(in)
		for i := range s.rows {
			copy(x.values[i*in:], inputs[s.rows[i].source*in:][:in])
		}
		y := Forward(s.network.architecture, (*streamOps)(s), x)
		for i := range s.rows {
			copy(outputs[s.rows[i].source*out:][:out], y.values[i*y.stride:])
		}
		states, inputs, outputs = states[count:], inputs[count*in:], outputs[count*out:]
	}
}

func (s *Stream) begin(states []*State) {
	s.rows, s.layer, s.used = s.rows[:len(states)], 0, 0
	for _, state := range states {
		if len(state.Rings) != s.network.stateFloats {
			*state = State{Rings: make([]float32, s.network.stateFloats)}
		}
		state.rows, state.place = state.rows+1, -1
	}
	free := 0
	for source, state := range states {
		before := 0
		if state.place < 0 {
			state.place, free = free, free+state.rows
		} else {
			before = s.rows[state.place-1].before + 1
		}
		state.rows--
		s.rows[state.place] = row{state, state.Steps, source, before, state.rows}
		state.place, state.Steps = state.place+1, state.Steps+1
	}
	s.aimAtRings(&s.network.layers[0])
}

// matrix hands out scratch space. Forward asks for the same sizes in the same order every time.
func (s *Stream) matrix(stride int) matrix {
	if s.used == len(s.buffers) {
		s.buffers = append(s.buffers, make([]float32, chunkRows*stride))
	}
	s.used++
	return matrix{s.buffers[s.used-1], stride}
}

// aimAtRings points the layer's past taps, in next, at the rings. It is done a layer early, for the fetching.
func (s *Stream) aimAtRings(layer *packedLayer) {
	for i := 0; i < len(s.rows) && layer.Kernel > 1; i++ {
		taps := s.next[i/tileRows*layer.Kernel:][:layer.Kernel-1]
		ring, at := layer.ringAt(&s.rows[i])
		for t := range taps {
			taps[t][i%tileRows] = &ring[at]
			if at += layer.In; at == len(ring) {
				at = 0
			}
		}
	}
}

// ringAt returns the ring that holds a row's past taps, and where the oldest is in it. A layer has a ring for
// each remainder of the step by its dilation, so that one step's taps lie together in memory.
func (l *packedLayer) ringAt(r *row) (ring []float32, oldest int) {
	turn, phase, size := r.step/uint64(l.Dilation), r.step%uint64(l.Dilation), (l.Kernel-1)*l.In
	return r.state.Rings[l.ring+int(phase)*size:][:size], int(turn%uint64(l.Kernel-1)) * l.In
}

// aimAtChunk points the other taps at x: each row's newest, those that are rows of this chunk, and all of a row that only fills a tile.
func (s *Stream) aimAtChunk(layer *packedLayer, x matrix) {
	for i := range roundUp(len(s.rows), tileRows) {
		taps := s.taps[i/tileRows*layer.Kernel:][:layer.Kernel]
		if i >= len(s.rows) {
			for t := range taps {
				taps[t][i%tileRows] = &x.values[0]
			}
			continue
		}
		for t, back := len(taps)-1, 0; t >= 0 && back <= s.rows[i].before; t, back = t-1, back+layer.Dilation {
			taps[t][i%tileRows] = &x.values[(i-back)*x.stride]
		}
	}
}

// remember puts each row's input in the place of its oldest tap, unless a later row would replace it at once.
func (s *Stream) remember(layer *packedLayer, x matrix) {
	slots := layer.Memory()
	for i := range s.rows {
		if r := &s.rows[i]; r.after < slots {
			ring, oldest := layer.ringAt(r)
			copy(ring[oldest:][:layer.In], x.values[i*x.stride:])
		}
	}
}

// streamOps keeps the Ops methods out of Stream's public face.
type streamOps Stream

func (o *streamOps) Apply(_ Layer, x matrix) matrix {
	s := (*Stream)(o)
	layer, t, nextTaps := &s.network.layers[s.layer], &s.tile, 1
	s.taps, s.next = s.next, s.taps
	s.aimAtChunk(layer, x)
	if s.layer++; s.layer < len(s.network.layers) {
		nextTaps = s.network.layers[s.layer].Kernel
		s.aimAtRings(&s.network.layers[s.layer])
	}
	y, depth := s.matrix(len(layer.biases)), layer.In*layer.Kernel
	t.yStride, t.inputs, t.floor, t.aheadEach = y.stride, layer.In, floor(layer.ReLU), (nextTaps+layer.Kernel-2)/layer.Kernel
	for column := 0; column < y.stride; column += panelWidth {
		t.weights, t.biases, t.aheadOffset = layer.weights[column*depth:][:depth*panelWidth], layer.biases[column:][:panelWidth], 4*column
		for number := 0; number*tileRows < len(s.rows); number++ {
			t.y, t.taps = y.values[number*tileRows*y.stride+column:], s.taps[number*layer.Kernel:][:layer.Kernel]
			t.ahead = s.next[number*nextTaps:][:t.aheadEach*layer.Kernel]
			s.network.kernel.tile(t)
		}
	}
	s.remember(layer, x)
	return y
}

func (o *streamOps) Add(a, b matrix, relu bool) matrix {
	s := (*Stream)(o)
	if a.stride != b.stride {
		// Only the network's own input is not padded to whole panels.
		padded := s.matrix(a.stride)
		for i := range s.rows {
			copy(padded.values[i*a.stride:], b.values[i*b.stride:][:b.stride])
		}
		b = padded
	}
	sum := s.matrix(a.stride)
	s.network.kernel.add(sum.values[:len(s.rows)*a.stride], a.values, b.values, floor(relu))
	return sum
}

func floor(relu bool) float32 {
	if relu {
		return 0
	}
	return float32(math.Inf(-1))
}
