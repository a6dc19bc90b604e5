package tcn

// A tile is tileRows x panelWidth outputs: 12 accumulators, which hide the latency of a multiply-add.
const (
	tileRows   = 6
	panelWidth = 32
)

// kernel is the arithmetic for one instruction set. Results are raised to floor, which makes a ReLU free.
type kernel struct {
	name string
	// tile sets y = max(floor, biases + x·weights) for one tile. Weights are [depth][panelWidth].
	tile func(y, x, weights, biases []float32, yStride, xStride, depth int, floor float32)
	// add sets sum = max(floor, a+b). len(sum) is a positive multiple of panelWidth.
	add func(sum, a, b []float32, floor float32)
}

// kernels lists those that this CPU can run, fastest first.
func kernels() []kernel {
	return append(vectorKernels(), kernel{"portable", tilePortable, addPortable})
}

func tilePortable(y, x, weights, biases []float32, yStride, xStride, depth int, floor float32) {
	for row := range tileRows {
		sums := [panelWidth]float32(biases)
		for k, input := range x[row*xStride:][:depth] {
			if input == 0 {
				continue // about half are, after a ReLU
			}
			for column, weight := range (*[panelWidth]float32)(weights[k*panelWidth:]) {
				sums[column] += input * weight
			}
		}
		for column, sum := range sums {
			y[row*yStride+column] = max(sum, floor)
		}
	}
}

func addPortable(sum, a, b []float32, floor float32) {
	for i := range sum {
		sum[i] = max(a[i]+b[i], floor)
	}
}
