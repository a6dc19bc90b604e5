package tcn

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"
)

// chunkRows keeps one layer's inputs and outputs in the cache. It is a multiple of tileRows.
const chunkRows = 96

const blockBytes = int(unsafe.Sizeof(block{}))

// stream is the scratch space for running a model.
type stream struct {
	network *Network
	// rows are those of the current chunk. Each state's rows are together, and in order.
	rows []row
	// hasRepeats means that some state has several rows in the chunk.
	hasRepeats bool
	layer      int
	// taps are this layer's and the next's, each [tile][tap].
	taps, next []tap
	// oldest are the places in the rings that each row's input is to take, in even layers and in odd.
	oldest [2][chunkRows / tileRows]tap
	tile   tile
	// inputs holds the layer in hand's, row by row.
	inputs  []block
	buffers [][]float32
	used    int
}

type row struct {
	// rings points to the ring buffers of the row's state.
	rings unsafe.Pointer
	step  uint64
	// source is the row's index in the call to Step.
	source int
	// before counts the rows of the same state that come earlier in the chunk.
	before int
	// ring and slot are where its oldest tap is, in a layer of the dilation in hand.
	ring, slot int
}

// matrix has a row for each of the chunk's, padded with zeros to whole blocks. Any more rows hold leftovers that nobody reads.
type matrix struct {
	values []float32
	stride int
}

func (n *Network) newStream() *stream {
	// The kernel looks a little past the last tile, so there is room to spare.
	size := (chunkRows/tileRows + 2) * n.architecture.Kernel
	widest := slices.MaxFunc(n.layers, func(a, b packedLayer) int { return a.blocks - b.blocks })
	return &stream{network: n, rows: make([]row, chunkRows), taps: make([]tap, size), next: make([]tap, size), inputs: make([]block, chunkRows*widest.blocks)}
}

func (s *stream) step(states []*State, inputs, outputs []float32) {
	in, out := s.network.architecture.Inputs, s.network.architecture.Outputs
	for len(states) > 0 {
		count := min(len(states), chunkRows)
		s.begin(states[:count])
		x := s.matrix(blocksOf(in) * blockWidth)
		for i := range s.rows {
			copy(x.values[i*x.stride:], inputs[s.rows[i].source*in:][:in])
		}
		y := Forward(s.network.architecture, s, x)
		for i := range s.rows {
			copy(outputs[s.rows[i].source*out:][:out], y.values[i*y.stride:])
		}
		states, inputs, outputs = states[count:], inputs[count*in:], outputs[count*out:]
	}
}

func (s *stream) begin(states []*State) {
	s.rows, s.layer, s.used = s.rows[:len(states)], 0, 0
	for _, state := range states {
		if len(state.rings) != s.network.stateBlocks {
			*state = State{rings: make([]block, s.network.stateBlocks)}
		}
		state.rows, state.place = state.rows+1, -1
	}
	free := 0
	s.hasRepeats = false
	for source, state := range states {
		before := 0
		if state.place < 0 {
			state.place, free = free, free+state.rows
		} else {
			before, s.hasRepeats = s.rows[state.place-1].before+1, true
		}
		state.rows--
		r := &s.rows[state.place]
		r.rings, r.step, r.source, r.before = unsafe.Pointer(unsafe.SliceData(state.rings)), state.Steps, source, before
		state.place, state.Steps = state.place+1, state.Steps+1
	}
	s.aimAtRings(0)
}

// matrix hands out scratch space. Forward asks for the same sizes in the same order every time.
func (s *stream) matrix(stride int) matrix {
	if s.used == len(s.buffers) {
		s.buffers = append(s.buffers, make([]float32, chunkRows*stride))
	}
	s.used++
	return matrix{s.buffers[s.used-1], stride}
}

// aimAtRings points the layer's past taps, in next, at the rings. It is done a layer early, for the fetching.
// A layer has a ring for each remainder of the step by its dilation, so that one step's taps lie together in memory.
func (s *stream) aimAtRings(number int) {
	layer := &s.network.layers[number]
	past := layer.Kernel - 1
	if past == 0 {
		return
	} else if number == 0 || s.network.layers[number-1].Memory() != layer.Memory() {
		findOldest(s.rows, uint64(layer.Dilation), uint64(past))
	}
	step, size, start, stride := blockBytes*layer.blocks, blockBytes*layer.blocks*past, blockBytes*layer.ring, blockBytes*layer.ringStride
	for tile := 0; tile*tileRows < len(s.rows); tile++ {
		taps, oldest, rows := s.next[tile*layer.Kernel:][:past], &s.oldest[number%2][tile], s.rows[tile*tileRows:]
		for i := range min(len(rows), tileRows) {
			r := &rows[i]
			ring, at := uintptr(r.rings)+uintptr(start+r.ring*stride), r.slot*step
			oldest[i] = ring + uintptr(at)
			for t := range taps {
				taps[t][i] = ring + uintptr(at)
				at += step
				// This wraps to 0 at the ring's end, with no branch that the CPU could mispredict.
				at &= (at - size) >> 63
			}
		}
	}
}

func findOldest(rows []row, dilation, past uint64) {
	// Powers of two need no division. The default model has them, and its step would take 4% longer with divisions.
	if bits.OnesCount64(dilation*past) == 1 {
		shift := bits.TrailingZeros64(dilation) & 63
		for i := range rows {
			rows[i].ring, rows[i].slot = int(rows[i].step&(dilation-1)), int(rows[i].step>>shift&(past-1))
		}
		return
	}
	for i := range rows {
		rows[i].ring, rows[i].slot = int(rows[i].step%dilation), int(rows[i].step/dilation%past)
	}
}

// aimAtChunk points the other taps at the inputs: each row's newest, and those that are rows of this chunk.
func (s *stream) aimAtChunk(layer *packedLayer) {
	first, stride := uintptr(unsafe.Pointer(&s.inputs[0])), uintptr(blockBytes*layer.blocks)
	for tile := 0; tile*tileRows < len(s.rows); tile++ {
		newest := &s.taps[(tile+1)*layer.Kernel-1]
		for i := range newest {
			newest[i] = first + uintptr(tile*tileRows+i)*stride
		}
	}
	for row := 0; s.hasRepeats && row < len(s.rows); row++ {
		taps := s.taps[row/tileRows*layer.Kernel:][:layer.Kernel]
		for t, back := len(taps)-2, layer.Dilation; t >= 0 && back <= s.rows[row].before; t, back = t-1, back+layer.Dilation {
			taps[t][row%tileRows] = first + uintptr(row-back)*stride
		}
	}
	// These rows only pad the last tile to its full size.
	for row := len(s.rows); row%tileRows > 0; row++ {
		for t := range layer.Kernel {
			s.taps[row/tileRows*layer.Kernel+t][row%tileRows] = first
		}
	}
}

func (s *stream) Apply(_ Layer, x matrix) matrix {
	layer, t, nextTaps := &s.network.layers[s.layer], &s.tile, 1
	s.taps, s.next = s.next, s.taps
	s.network.kernel.quantise(s.inputs[:len(s.rows)*layer.blocks], x.values)
	s.aimAtChunk(layer)
	oldest := &s.oldest[s.layer%2]
	s.layer++
	if s.layer < len(s.network.layers) {
		nextTaps = s.network.layers[s.layer].Kernel
		s.aimAtRings(s.layer)
	}
	y, depth := s.matrix(len(layer.biases)), layer.blocks*layer.Kernel
	t.yStride, t.blocks, t.floor, t.aheadEach = y.stride, layer.blocks, floor(layer.ReLU), (nextTaps+layer.Kernel-2)/layer.Kernel
	for panel := range y.stride / blockWidth {
		column := panel * blockWidth
		t.weights, t.aheadOffset = layer.weights[panel*depth:][:depth], panel*blockBytes
		t.scales, t.biases = layer.scales[column:][:blockWidth], layer.biases[column:][:blockWidth]
		for number := 0; number*tileRows < len(s.rows); number++ {
			t.y, t.taps = y.values[number*tileRows*y.stride+column:], s.taps[number*layer.Kernel:][:layer.Kernel]
			t.ahead = s.next[number*nextTaps:][:t.aheadEach*layer.Kernel]
			s.network.kernel.tile(t)
		}
	}
	if layer.Kernel > 1 {
		s.remember(oldest[:], layer.blocks)
	}
	return y
}

// remember puts each row's input into its ring, in place of the oldest.
func (s *stream) remember(oldest []tap, blocks int) {
	for row := range uint(len(s.rows)) {
		copy(oldest[row/tileRows].inputs(int(row%tileRows), blocks), s.inputs[int(row)*blocks:])
	}
}

func (s *stream) Add(a, b matrix, relu bool) matrix {
	s.network.kernel.add(b.values[:len(s.rows)*a.stride], a.values, b.values, floor(relu))
	return b
}

func floor(relu bool) float32 {
	if relu {
		return 0
	}
	return float32(math.Inf(-1))
}
