// Package tcn describes temporal convolutional networks and runs them as a stream: one step per
// report over per-UE ring buffers, many reports per matrix product. It is pure, needs no cgo, and
// imports nothing of eshop.
package tcn

import (
	"errors"
	"fmt"
	"slices"
)

// Architecture is a stack of residual blocks of two causal convolutions each, then a dense head.
type Architecture struct {
	Inputs int `json:"inputs"`
	Width  int `json:"width"`
	Kernel int `json:"kernel"`
	// Dilations has one entry for each block.
	Dilations []int `json:"dilations"`
	Dense     []int `json:"dense"`
	Outputs   int   `json:"outputs"`
	// Embed narrows the inputs to Width first, so that a UE's state does not grow with their number.
	Embed bool `json:"embed"`
	// SumBranches feeds the head the sum of the blocks' branches, as keras-tcn does, not the last block.
	SumBranches bool `json:"sum_branches"`
}

// Limits on what a model file may ask for.
const (
	// maxSize bounds any one dimension.
	maxSize        = 4096
	maxDepth       = 32
	maxStateBlocks = 1 << 18
)

// Layer is a causal convolution; with Kernel 1, a dense layer. Its weights are laid out as in
// PyTorch, [Out][In][Kernel] with the oldest tap first, and are followed by Out biases.
type Layer struct {
	Name                      string
	In, Out, Kernel, Dilation int
	ReLU                      bool
}

// Weights counts the layer's weights, without its biases.
func (l Layer) Weights() int { return l.Out * l.In * l.Kernel }

// Memory is how many past inputs the layer needs.
func (l Layer) Memory() int { return (l.Kernel - 1) * l.Dilation }

// Ops is the arithmetic that Forward needs, on sequences of type T.
type Ops[T any] interface {
	// Apply is called once per layer, in the order of Layers.
	Apply(layer Layer, x T) T
	// Add may overwrite b, which is not used again.
	Add(a, b T, relu bool) T
}

// Forward is the model's one definition, shared by the trainer and the streaming predictor.
func Forward[T any](a Architecture, ops Ops[T], x T) T {
	width := a.Inputs
	dense := func(name string, in T, out int, relu bool) T {
		return ops.Apply(Layer{Name: name, In: width, Out: out, Kernel: 1, Dilation: 1, ReLU: relu}, in)
	}
	if a.Embed {
		x, width = dense("embed", x, a.Width, false), a.Width
	}
	var branches T
	for i, dilation := range a.Dilations {
		name := &layerNames[i]
		branch := ops.Apply(Layer{name.first, width, a.Width, a.Kernel, dilation, true}, x)
		branch = ops.Apply(Layer{name.second, a.Width, a.Width, a.Kernel, dilation, true}, branch)
		if width != a.Width {
			x, width = dense("match", x, a.Width, false), a.Width
		}
		x = ops.Add(branch, x, true)
		if i == 0 {
			branches = branch
		} else if a.SumBranches {
			branches = ops.Add(branches, branch, false)
		}
	}
	if a.SumBranches {
		x = branches
	}
	for i, size := range a.Dense {
		x, width = dense(layerNames[i].dense, x, size, true), size
	}
	return dense("output", x, a.Outputs, false)
}

// layerNames are made once, because Forward runs for every batch.
var layerNames = func() (names [maxDepth]struct{ first, second, dense string }) {
	for i := range names {
		names[i].first, names[i].second = fmt.Sprintf("blocks.%d.first", i), fmt.Sprintf("blocks.%d.second", i)
		names[i].dense = fmt.Sprintf("dense.%d", i)
	}
	return names
}()

// Layers lists the layers in the order of their weights.
func (a Architecture) Layers() []Layer {
	var list layerList
	Forward(a, &list, struct{}{})
	return list
}

type layerList []Layer

func (l *layerList) Apply(layer Layer, x struct{}) struct{} {
	*l = append(*l, layer)
	return x
}

func (*layerList) Add(x, _ struct{}, _ bool) struct{} { return x }

// Parameters counts the weights and biases.
func (a Architecture) Parameters() int {
	return a.sum(func(l Layer) int { return l.Weights() + l.Out })
}

// ReceptiveField is how many reports an output depends on.
func (a Architecture) ReceptiveField() int { return 1 + a.sum(Layer.Memory) }

func (a Architecture) stateBlocks() int {
	return a.sum(func(l Layer) int { return l.Memory() * blocksOf(l.In) })
}

func (a Architecture) sum(of func(Layer) int) (total int) {
	for _, layer := range a.Layers() {
		total += of(layer)
	}
	return total
}

// Validate checks that the model can be built, and in bounded memory.
func (a Architecture) Validate() error {
	sizes := slices.Concat([]int{a.Inputs, a.Width, a.Kernel, a.Outputs}, a.Dilations, a.Dense)
	if len(a.Dilations) == 0 || max(len(a.Dilations), len(a.Dense)) > maxDepth ||
		slices.Min(sizes) < 1 || slices.Max(sizes) > maxSize || a.stateBlocks() > maxStateBlocks {
		return errors.New("the model's sizes are out of range")
	}
	return nil
}
