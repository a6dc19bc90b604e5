package tcn

import (
	"math"
	"unsafe"
)

// A tile is tileRows x blockWidth outputs: 12 accumulators, which hide the latency of a multiply-add.
const tileRows = 6

// tap says where each of a tile's rows has its inputs for one tap. They are read where they lie, in a ring or a chunk.
// They are plain addresses, which cost no write barrier. The stream keeps what they point into alive, and it is all on the heap.
type tap [tileRows]uintptr

func (t *tap) inputs(row, blocks int) []block {
	return unsafe.Slice(*(**block)(unsafe.Pointer(&t[row])), blocks)
}

// tile is one call's work: y = max(floor, inputs·weights·scales + biases). A floor makes a ReLU free.
type tile struct {
	y       []float32
	yStride int
	taps    []tap
	// blocks is how many of them each tap has.
	blocks int
	// weights are laid out as [tap][block].
	weights        []blockWeights
	scales, biases []float32
	floor          float32
	// With each tap, the next aheadEach of ahead are fetched into the cache: one block, from aheadOffset bytes on.
	// A UE's rings are far out in memory, and the next layer would otherwise wait for them longer than it computes.
	ahead                  []tap
	aheadEach, aheadOffset int
}

// kernel is the arithmetic for one instruction set. No slice that it is given is empty.
type kernel struct {
	name string
	// quantise rounds blockWidth values into each block.
	quantise func(blocks []block, values []float32)
	tile     func(*tile)
	// add sets sum = max(floor, a+b). len(sum) is a multiple of blockWidth.
	add func(sum, a, b []float32, floor float32)
}

// kernels lists those that this CPU can run, fastest first.
func kernels() []kernel {
	return append(vectorKernels(), kernel{"portable", quantisePortable, tilePortable, addPortable})
}

func quantisePortable(blocks []block, values []float32) {
	for i := range blocks {
		own := (*[blockWidth]float32)(values[i*blockWidth:])
		exponent := uint32(leastExponent)
		for _, value := range own {
			exponent = max(exponent, math.Float32bits(value)&exponentBits)
		}
		blocks[i].scale = math.Float32frombits(exponent - (valueBits-1)<<23)
		inverse := 1 / blocks[i].scale
		for j, value := range own {
			blocks[i].values[j] = int16(math.RoundToEven(float64(value * inverse)))
		}
	}
}

func tilePortable(t *tile) {
	for row := range tileRows {
		var sums [blockWidth]float32
		for i := range t.taps {
			inputs := t.taps[i].inputs(row, t.blocks)
			for j := range inputs {
				addProducts(&sums, &inputs[j], &t.weights[i*t.blocks+j])
			}
		}
		for column, sum := range sums {
			t.y[row*t.yStride+column] = max(sum*t.scales[column]+t.biases[column], t.floor)
		}
	}
}

func addProducts(sums *[blockWidth]float32, inputs *block, weights *blockWeights) {
	var whole [blockWidth]int32
	for pair := range weights {
		first, second := int32(inputs.values[2*pair]), int32(inputs.values[2*pair+1])
		if first|second == 0 {
			continue // After a ReLU, about half of the inputs are zero.
		}
		for column := range whole {
			own := &weights[pair][column]
			whole[column] += first*int32(own[0]) + second*int32(own[1])
		}
	}
	for column, sum := range whole {
		sums[column] += float32(sum) * inputs.scale
	}
}

func addPortable(sum, a, b []float32, floor float32) {
	for i := range sum {
		sum[i] = max(a[i]+b[i], floor)
	}
}
