package tcn

import "math"

// Products are of 16-bit whole numbers, which a processor multiplies twice as fast as floats, and which halve a UE's state.
// Their sums are exact, and every scale is a power of two. So all kernels give the same bits, whatever order they add in.

const (
	// blockWidth is how many values share a scale.
	blockWidth = 32
	// valueBits bounds a block's values, and weightBits the sum of the sizes of the weights that one output gives them.
	// Together they keep a block's sum within 32 bits.
	valueBits, weightBits = 14, 17
	// exponentBits are those of a float32. A block's exponent is at least leastExponent, so that no product is denormal.
	exponentBits, leastExponent = 0xff << 23, 64 << 23
)

// block is some of a layer's inputs in block floating point. Each stands for its value times the scale.
type block struct {
	values [blockWidth]int16
	scale  float32
}

// blocksOf is how many blocks hold that many values.
func blocksOf(values int) int { return (values + blockWidth - 1) / blockWidth }

// blockWeights lead from one block of inputs to one block of outputs. They are laid out as [pair of inputs][output][input].
type blockWeights [blockWidth / 2][blockWidth][2]int16

// weightScale returns the smallest power of two that can be the unit of one output's weights, given as [input][tap].
func weightScale(weights []float32, taps int) float64 {
	sums := make([]float64, blocksOf(len(weights)/taps)*taps)
	largestSum, largest := 0.0, 0.0
	for i, weight := range weights {
		sum, size := &sums[i/taps/blockWidth*taps+i%taps], math.Abs(float64(weight))
		*sum += size
		largestSum, largest = max(largestSum, *sum), max(largest, size)
	}
	// Rounding may add half a unit to each weight.
	least := max(largestSum/(1<<weightBits-blockWidth), largest/math.MaxInt16)
	_, exponent := math.Frexp(least)
	return math.Ldexp(1, max(exponent, -40))
}
