package tcn

import "unsafe"

// A tile is tileRows x panelWidth outputs: 12 accumulators, which hide the latency of a multiply-add.
const (
	tileRows   = 6
	panelWidth = 32
)

// tap says where each of a tile's rows has its inputs for one tap. They are read where they lie, in a ring or a matrix.
// They are plain addresses, which cost no write barrier. The Stream keeps what they point into alive, and it is all on the heap.
type tap [tileRows]uintptr

func (t *tap) inputs(row, count int) []float32 {
	return unsafe.Slice(*(**float32)(unsafe.Pointer(&t[row])), count)
}

// tile is one call's work: y = max(floor, biases + inputs·weights). A floor makes a ReLU free.
type tile struct {
	y       []float32
	yStride int
	taps    []tap
	// inputs is the number of inputs that each tap has.
	inputs int
	// weights are laid out as [tap][input][panelWidth].
	weights []float32
	biases  []float32
	floor   float32
	// keep, if set, is where to copy the last tap's inputs afterwards, row by row.
	keep *tap
	// With each tap, the next aheadEach of ahead are fetched into the cache: a panel's width, from aheadOffset bytes on.
	// A UE's rings are far out in memory, and the next layer would otherwise wait for them longer than it computes.
	ahead                  []tap
	aheadEach, aheadOffset int
}

// kernel is the arithmetic for one instruction set.
type kernel struct {
	name string
	tile func(*tile)
	// add sets sum = max(floor, a+b). len(sum) is a positive multiple of panelWidth.
	add func(sum, a, b []float32, floor float32)
}

// kernels lists those that this CPU can run, fastest first.
func kernels() []kernel {
	return append(vectorKernels(), kernel{"portable", tilePortable, addPortable})
}

func tilePortable(t *tile) {
	for row := range tileRows {
		sums := [panelWidth]float32(t.biases)
		for i := range t.taps {
			for k, input := range t.taps[i].inputs(row, t.inputs) {
				if input == 0 {
					continue // After a ReLU, about half of the inputs are zero.
				}
				for column, weight := range (*[panelWidth]float32)(t.weights[(i*t.inputs+k)*panelWidth:]) {
					sums[column] += input * weight
				}
			}
		}
		for column, sum := range sums {
			t.y[row*t.yStride+column] = max(sum, t.floor)
		}
	}
	for row := 0; row < tileRows && t.keep != nil; row++ {
		copy(t.keep.inputs(row, t.inputs), t.taps[len(t.taps)-1].inputs(row, t.inputs))
	}
}

func addPortable(sum, a, b []float32, floor float32) {
	for i := range sum {
		sum[i] = max(a[i]+b[i], floor)
	}
}
