package tcn

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	paper   = Architecture{Inputs: 6, Width: 64, Kernel: 11, Dilations: []int{1, 2, 4, 8, 16, 32, 64}, Dense: []int{32, 16, 8}, Outputs: 1, SumBranches: true}
	compact = Architecture{Inputs: 53, Width: 32, Kernel: 3, Dilations: []int{1, 2, 4, 8, 16, 32}, Dense: []int{32}, Outputs: 6, Embed: true}
)

func noise(random *rand.Rand, count int, spread float64) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(spread * random.NormFloat64())
	}
	return values
}

func randomParameters(random *rand.Rand, a Architecture) (parameters []float32) {
	for _, layer := range a.Layers() {
		parameters = append(parameters, noise(random, layer.Weights()+layer.Out, 1/math.Sqrt(float64(layer.In*layer.Kernel)))...)
	}
	return parameters
}

func randomArchitecture(random *rand.Rand) Architecture {
	a := Architecture{
		Inputs: 1 + random.IntN(40), Width: 1 + random.IntN(40), Kernel: 1 + random.IntN(4), Outputs: 1 + random.IntN(35),
		Dilations: []int{1 + random.IntN(3), 1 + random.IntN(9)}, Dense: []int{7, 33}[:random.IntN(3)],
		Embed: random.IntN(2) == 0, SumBranches: random.IntN(2) == 0,
	}
	if random.IntN(3) == 0 {
		a.Inputs = a.Width
	}
	return a
}

// textbook is the paper's equations 6 and 7 over a whole sequence, written apart from Forward.
func textbook(a Architecture, parameters []float32, x [][]float64) [][]float64 {
	convolve := func(x [][]float64, outs, kernel, dilation int, lowest float64) (y [][]float64) {
		ins := len(x[0])
		weights, biases := parameters, parameters[outs*ins*kernel:]
		parameters = biases[outs:]
		for t := range x {
			y = append(y, make([]float64, outs))
			for out := range outs {
				sum := float64(biases[out])
				for back := 0; back < kernel && t-back*dilation >= 0; back++ {
					for in, value := range x[t-back*dilation] {
						sum += value * float64(weights[(out*ins+in)*kernel+kernel-1-back])
					}
				}
				y[t][out] = max(sum, lowest)
			}
		}
		return y
	}
	linear := math.Inf(-1)
	if a.Embed {
		x = convolve(x, a.Width, 1, 1, linear)
	}
	skips := make([][]float64, len(x))
	for t := range skips {
		skips[t] = make([]float64, a.Width)
	}
	for _, dilation := range a.Dilations {
		branch := convolve(convolve(x, a.Width, a.Kernel, dilation, 0), a.Width, a.Kernel, dilation, 0)
		if len(x[0]) != a.Width {
			x = convolve(x, a.Width, 1, 1, linear)
		}
		for t := range x {
			for c := range x[t] {
				x[t][c], skips[t][c] = max(x[t][c]+branch[t][c], 0), skips[t][c]+branch[t][c]
			}
		}
	}
	if a.SumBranches {
		x = skips
	}
	for _, size := range a.Dense {
		x = convolve(x, size, 1, 1, 0)
	}
	return convolve(x, a.Outputs, 1, 1, linear)
}

func run(network *Network, states []*State, inputs []float32) []float32 {
	outputs := make([]float32, len(states)*network.architecture.Outputs)
	network.Step(states, inputs, outputs)
	return outputs
}

func TestThePapersNetworkHasThePapersSize(t *testing.T) {
	require.Equal(t, 2541, paper.ReceptiveField())
	require.Equal(t, 594_049, paper.Parameters())
	oneInput := paper
	oneInput.Inputs = 1
	require.Equal(t, 590_209, oneInput.Parameters(), "the count that the paper states")
}

func TestEveryKernelGivesTheSameBitsAndTheTextbookResult(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 40 {
		a, steps := randomArchitecture(random), 1+random.IntN(2*chunkRows)
		parameters, inputs := randomParameters(random, a), noise(random, steps*a.Inputs, 1)
		sequence := make([][]float64, steps)
		for i, value := range inputs {
			sequence[i/a.Inputs] = append(sequence[i/a.Inputs], float64(value))
		}
		want := slices.Concat(textbook(a, parameters, sequence)...)
		network, err := New(a, parameters)
		require.NoError(t, err)
		got := run(network, slices.Repeat([]*State{{}}, steps), inputs)
		require.InDeltaSlice(t, want, got, 2e-3, "%+v", a)
		for _, network.kernel = range kernels()[1:] {
			require.Equal(t, got, run(network, slices.Repeat([]*State{{}}, steps), inputs), "%s on %+v", network.Kernel(), a)
		}
	}
}

// Equal weights on equal inputs give the largest sum. Values just below a power of two round to the largest whole numbers.
func TestNoSizeOfWeightsOrInputsOverflowsOrLosesPrecision(t *testing.T) {
	a := Architecture{Inputs: blockWidth, Width: blockWidth, Kernel: 1, Dilations: []int{1}, Outputs: 1, SumBranches: true}
	for _, weight := range []float32{1e-3, 0.1, 1 - 1e-7, 1 - 1.0/4096, 1 - 1.0/4000, 1, 700} {
		for _, input := range []float32{1e-6, 1 - 1e-7, 1, 3e9} {
			var parameters []float32
			for _, layer := range a.Layers() {
				parameters = slices.Concat(parameters, slices.Repeat([]float32{weight}, layer.Weights()), make([]float32, layer.Out))
			}
			network, err := New(a, parameters)
			require.NoError(t, err)
			want := float64(input) * math.Pow(blockWidth*float64(weight), 3)
			for _, network.kernel = range kernels() {
				got := run(network, []*State{{}}, slices.Repeat([]float32{input}, a.Inputs))
				require.InEpsilon(t, want, got[0], 1e-3, "%s, with weights of %v and inputs of %v", network.Kernel(), weight, input)
			}
		}
	}
}

func TestAUEsOutputIsTheSameInAnyCompany(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	network, err := New(compact, randomParameters(random, compact))
	require.NoError(t, err)
	ues := []*State{{}, {}, {}, {}, {}}
	var ownInputs, ownOutputs []float32
	for range 60 {
		states := make([]*State, 1+random.IntN(150))
		for i := range states {
			states[i] = ues[random.IntN(len(ues))]
		}
		inputs, outputs := noise(random, len(states)*compact.Inputs, 1), make([]float32, len(states)*compact.Outputs)
		network.Step(states, inputs, outputs)
		for i, state := range states {
			if state == ues[0] {
				ownInputs = append(ownInputs, inputs[i*compact.Inputs:][:compact.Inputs]...)
				ownOutputs = append(ownOutputs, outputs[i*compact.Outputs:][:compact.Outputs]...)
			}
		}
	}
	require.Equal(t, run(network, slices.Repeat([]*State{{}}, len(ownInputs)/compact.Inputs), ownInputs), ownOutputs)
}

func TestAbsurdNetworksAreRefused(t *testing.T) {
	huge := paper
	huge.Dilations = []int{4096, 4096}
	for _, a := range []Architecture{{}, huge} {
		require.ErrorContains(t, a.Validate(), "out of range")
	}
	_, err := New(paper, make([]float32, 5))
	require.EqualError(t, err, "the model has 594049 parameters, not 5")
}

// BenchmarkStep takes one report from each of 2,048 live UEs in turn, 256 to a call.
func BenchmarkStep(b *testing.B) {
	const ues, batch = 2048, 256
	for name, a := range map[string]Architecture{"compact": compact, "paper": paper} {
		random := rand.New(rand.NewPCG(3, 0))
		network, err := New(a, randomParameters(random, a))
		require.NoError(b, err)
		states, warm := make([]*State, ues), new(State)
		run(network, slices.Repeat([]*State{warm}, a.ReceptiveField()), noise(random, a.ReceptiveField()*a.Inputs, 1))
		for i := range states {
			states[i] = warm.Clone()
			states[i].Steps = random.Uint64N(1 << 20)
		}
		inputs, outputs := noise(random, batch*a.Inputs, 1), make([]float32, batch*a.Outputs)
		for _, network.kernel = range kernels() {
			b.Run(name+"/"+network.Kernel(), func(b *testing.B) {
				first := 0
				for b.Loop() {
					network.Step(states[first:][:batch], inputs, outputs)
					first = (first + batch) % ues
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batch), "ns/report")
			})
		}
	}
}
