package tcn

import (
	"fmt"
	"math"
	"slices"
	"sync"
)

// Network is an architecture with its weights packed for the kernel. It is safe for concurrent use.
type Network struct {
	architecture Architecture
	layers       []packedLayer
	stateBlocks  int
	kernel       kernel
	// streams serve Step. Sharing them keeps the same scratch space in each core's cache, whichever partition runs there.
	streams sync.Pool
}

type packedLayer struct {
	Layer
	// blocks is how many its inputs take.
	blocks int
	// weights are laid out as [block of outputs][tap][block of inputs], so that the kernel reads them in order.
	weights []blockWeights
	// scales has the unit of each output's weights.
	scales, biases []float32
	// Where its first ring starts in a State, and how far apart its rings are, in blocks.
	ring, ringStride int
}

// pack takes the layer's weights and then its biases.
func pack(layer Layer, parameters []float32) packedLayer {
	blocks, width := blocksOf(layer.In), blocksOf(layer.Out)*blockWidth
	packed := packedLayer{
		Layer: layer, blocks: blocks, ringStride: (layer.Kernel - 1) * blocks,
		weights: make([]blockWeights, blocksOf(layer.Out)*layer.Kernel*blocks), scales: make([]float32, width), biases: make([]float32, width),
	}
	for out := range layer.Out {
		weights := parameters[out*layer.In*layer.Kernel:][:layer.In*layer.Kernel]
		scale := weightScale(weights, layer.Kernel)
		packed.scales[out] = float32(scale)
		for i, weight := range weights {
			in, tap := i/layer.Kernel, i%layer.Kernel
			own := &packed.weights[(out/blockWidth*layer.Kernel+tap)*blocks+in/blockWidth]
			own[in%blockWidth/2][out%blockWidth][in%2] = int16(math.RoundToEven(float64(weight) / scale))
		}
	}
	copy(packed.biases, parameters[layer.Weights():][:layer.Out])
	return packed
}

func (l *packedLayer) isAloneLike(next Layer) bool {
	return l.Memory() == next.Memory() && l.ringStride == (l.Kernel-1)*l.blocks
}

// New packs parameters, given in the order of the architecture's Layers.
func New(architecture Architecture, parameters []float32) (*Network, error) {
	if err := architecture.Validate(); err != nil {
		return nil, err
	}
	if want := architecture.Parameters(); len(parameters) != want {
		return nil, fmt.Errorf("the model has %d parameters, not %d", want, len(parameters))
	}
	network := &Network{architecture: architecture, kernel: kernels()[0]}
	network.streams.New = func() any { return network.newStream() }
	for _, layer := range architecture.Layers() {
		packed := pack(layer, parameters)
		packed.ring = network.stateBlocks
		// Two layers of one dilation use the same ring at each step, so those lie side by side, on one page of memory.
		count := len(network.layers)
		if layer.Kernel > 1 && count > 0 && network.layers[count-1].isAloneLike(layer) {
			first := &network.layers[count-1]
			packed.ring, packed.ringStride = first.ring+first.ringStride, first.ringStride+packed.ringStride
			first.ringStride = packed.ringStride
		}
		parameters = parameters[layer.Weights()+layer.Out:]
		network.layers = append(network.layers, packed)
		network.stateBlocks += layer.Memory() * packed.blocks
	}
	return network, nil
}

// Step advances states[i] by row i of inputs, and writes row i of outputs. A state may appear many
// times, and takes its rows in order. A row's result does not depend on the other states in the call.
func (n *Network) Step(states []*State, inputs, outputs []float32) {
	s := n.streams.Get().(*stream)
	defer n.streams.Put(s)
	s.step(states, inputs, outputs)
}

// BestKernel names the vector instructions that a model uses on this CPU.
func BestKernel() string { return kernels()[0].name }

// Kernel names the vector instructions in use.
func (n *Network) Kernel() string { return n.kernel.name }

// State is what the model remembers of one UE. The zero value is a UE with no history, which
// equals the zero padding of a causal convolution.
type State struct {
	Steps uint64
	rings []block
	// While a chunk is laid out: how many of its rows are this state's, and where the next of them goes.
	rows, place int
}

// Clone returns a state that goes on from the same past.
func (s *State) Clone() *State { return &State{Steps: s.Steps, rings: slices.Clone(s.rings)} }
