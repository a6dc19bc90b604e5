package tcn

import "fmt"

// Network is an architecture with its weights packed for the kernel. It is safe for concurrent use.
type Network struct {
	architecture Architecture
	layers       []packedLayer
	stateFloats  int
	kernel       kernel
}

type packedLayer struct {
	Layer
	// weights are laid out as [panel][tap][input][panelWidth], so that the kernel reads them in order.
	weights []float32
	biases  []float32
	// Where its first ring starts in a State, and how far apart its rings are.
	ring, ringStride int
}

func (l *packedLayer) isAloneLike(next Layer) bool {
	return l.Memory() == next.Memory() && l.ringStride == (l.Kernel-1)*l.In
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
	for _, layer := range architecture.Layers() {
		depth, width := layer.In*layer.Kernel, roundUp(layer.Out, panelWidth)
		packed := packedLayer{layer, make([]float32, depth*width), make([]float32, width), network.stateFloats, (layer.Kernel - 1) * layer.In}
		// A block's two layers use the same ring at each step, so those lie side by side, on one page of memory.
		count := len(network.layers)
		if layer.Kernel > 1 && count > 0 && network.layers[count-1].isAloneLike(layer) {
			first := &network.layers[count-1]
			packed.ring, packed.ringStride = first.ring+first.ringStride, first.ringStride+packed.ringStride
			first.ringStride = packed.ringStride
		}
		for i, weight := range parameters[:layer.Weights()] {
			out, in, tap := i/depth, i%depth/layer.Kernel, i%layer.Kernel
			packed.weights[(out/panelWidth*depth+tap*layer.In+in)*panelWidth+out%panelWidth] = weight
		}
		copy(packed.biases, parameters[layer.Weights():][:layer.Out])
		parameters = parameters[layer.Weights()+layer.Out:]
		network.layers = append(network.layers, packed)
		network.stateFloats += layer.Memory() * layer.In
	}
	return network, nil
}

// BestKernel names the vector instructions that a model uses on this CPU.
func BestKernel() string { return kernels()[0].name }

// Kernel names the vector instructions in use.
func (n *Network) Kernel() string { return n.kernel.name }

// State is what the model remembers of one UE. The zero value is a UE with no history, which
// equals the zero padding of a causal convolution.
type State struct {
	Steps uint64
	Rings []float32
	// While a chunk is laid out: how many of its rows are this state's, and where the next of them goes.
	rows, place int
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }
