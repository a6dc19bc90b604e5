//go:build libtorch

package torch

import (
	"github.com/sugarme/gotch/libtch"

	"eshop/predictor/tcn"
	"eshop/trainer"
)

// forward returns the outputs [sequence][step][output] for every step of the batch.
func forward(s *scope, architecture tcn.Architecture, parameters tensor, batch *trainer.Batch) tensor {
	var sizes []int
	for _, layer := range architecture.Layers() {
		sizes = append(sizes, layer.Weights(), layer.Out)
	}
	inputs := s.upload(batch.Inputs, batch.Sequences, batch.Steps, architecture.Inputs)
	return s.swapLast(tcn.Forward(architecture, &sequenceOps{s, s.split(parameters, sizes)}, s.swapLast(inputs)))
}

// sequenceOps computes on tensors of [sequence][channel][step].
type sequenceOps struct {
	*scope
	parameters []tensor // the weights and biases of the layers still to come
}

func (o *sequenceOps) Apply(layer tcn.Layer, x tensor) tensor {
	weights, biases := o.view(o.parameters[0], layer.Out, layer.In, layer.Kernel), o.parameters[1]
	o.parameters = o.parameters[2:]
	if layer.Memory() > 0 {
		// Padding on the left alone is what makes the convolution causal.
		x = o.op(func(out *tensor) { libtch.AtgConstantPadNd(out, x, []int64{int64(layer.Memory()), 0}, 2) })
	}
	y := o.op(func(out *tensor) {
		libtch.AtgConv1d(out, x, weights, biases, []int64{1}, 1, []int64{0}, 1, []int64{int64(layer.Dilation)}, 1, 1)
	})
	return o.activate(y, layer.ReLU)
}

func (o *sequenceOps) Add(a, b tensor, relu bool) tensor {
	return o.activate(o.binary(libtch.AtgAdd, a, b), relu)
}

func (o *sequenceOps) activate(x tensor, relu bool) tensor {
	if relu {
		return o.unary(libtch.AtgRelu_, x)
	}
	return x
}

// loss is the countdown's weighted root mean square error (the paper's equation 4), plus the
// weighted cross-entropy of any horizons.
func loss(s *scope, architecture tcn.Architecture, parameters tensor, batch *trainer.Batch) tensor {
	outputs, horizons := forward(s, architecture, parameters, batch), architecture.Outputs-1
	targets := s.upload(batch.Targets, batch.Sequences, batch.Steps, architecture.Outputs)
	weights := s.upload(batch.Weights, batch.Sequences, batch.Steps, architecture.Outputs)

	squares := s.unary(libtch.AtgSquare, s.binary(libtch.AtgSub, s.columns(outputs, 0, 1), s.columns(targets, 0, 1)))
	meanSquare := s.sum(s.binary(libtch.AtgMul, squares, s.columns(weights, 0, 1)))
	// The root has no gradient at zero, which a batch without labels would give.
	total := s.unary(libtch.AtgSqrt, s.withScalar(libtch.AtgAddScalar, meanSquare, 1e-8))
	if horizons == 0 {
		return total
	}
	logits, truths, importance := s.columns(outputs, 1, horizons), s.columns(targets, 1, horizons), s.columns(weights, 1, horizons)
	entropy := s.op(func(out *tensor) {
		libtch.AtgBinaryCrossEntropyWithLogits(out, logits, truths, importance, nil, sumReduction)
	})
	return s.binary(libtch.AtgAdd, total, entropy)
}
