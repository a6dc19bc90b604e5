//go:build libtorch

package torch

import (
	"github.com/sugarme/gotch/libtch"

	"eshop/predictor/tcn"
	"eshop/trainer"
)

// gather picks the batch's rows out of the table, as [sequence][step][value].
func (l *Learner) gather(s *scope, batch *trainer.Batch) tensor {
	indices := upload(s, batch.Rows, intKind, len(batch.Rows))
	rows := s.op(func(out *tensor) { libtch.AtgIndexSelect(out, l.table, 0, indices) })
	return s.view(rows, batch.Sequences, batch.Steps, -1)
}

// forward returns the outputs [sequence][step][output] for every step of the rows.
func (l *Learner) forward(s *scope, parameters, rows tensor, batch *trainer.Batch) tensor {
	var sizes []int
	for _, layer := range l.architecture.Layers() {
		sizes = append(sizes, layer.Weights(), layer.Out)
	}
	inputs := s.binary(libtch.AtgMul, s.columns(rows, 0, l.architecture.Inputs), s.upload(batch.Masks, batch.Sequences, 1, l.architecture.Inputs))
	image := s.permute(s.view(inputs, batch.Sequences, 1, batch.Steps, -1), 0, 3, 1, 2)
	outputs := tcn.Forward(l.architecture, &sequenceOps{s, s.split(parameters, sizes)}, image)
	return s.view(s.permute(outputs, 0, 2, 3, 1), batch.Sequences, batch.Steps, -1)
}

// sequenceOps takes sequences as images one pixel high, [sequence][channel][1][step], stored with the
// channels last. That is the table's own layout, and spares the CPU a reordering at every layer.
type sequenceOps struct {
	*scope
	// parameters are the weights and biases of the layers that are still to be applied.
	parameters []tensor
}

func (o *sequenceOps) Apply(layer tcn.Layer, x tensor) tensor {
	weights, biases := o.view(o.parameters[0], layer.Out, layer.In, 1, layer.Kernel), o.parameters[1]
	o.parameters = o.parameters[2:]
	if layer.Memory() > 0 {
		// Padding on the left alone is what makes the convolution causal.
		x = o.op(func(out *tensor) { libtch.AtgConstantPadNd(out, x, []int64{int64(layer.Memory()), 0}, 2) })
	}
	y := o.op(func(out *tensor) {
		libtch.AtgConv2d(out, x, weights, biases, []int64{1, 1}, 2, []int64{0, 0}, 2, []int64{1, int64(layer.Dilation)}, 2, 1)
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

// loss is the countdown's weighted root mean square error (the paper's equation 4), plus the other
// outputs' weighted cross-entropy per report.
func (l *Learner) loss(s *scope, parameters tensor, batch *trainer.Batch) tensor {
	in, out := l.architecture.Inputs, l.architecture.Outputs
	rows := l.gather(s, batch)
	outputs := l.forward(s, parameters, rows, batch)

	weights := s.binary(libtch.AtgMul, s.columns(rows, in+out, 1), s.upload(batch.Ramp, batch.Steps, 1))
	squares := s.unary(libtch.AtgSquare, s.binary(libtch.AtgSub, s.columns(outputs, 0, 1), s.columns(rows, in, 1)))
	meanSquare := s.binary(libtch.AtgDiv, s.sum(s.binary(libtch.AtgMul, squares, weights)), s.withScalar(libtch.AtgClampMin, s.sum(weights), 1))
	// The root has no gradient at zero, which a batch without labels would give.
	total := s.unary(libtch.AtgSqrt, s.withScalar(libtch.AtgAddScalar, meanSquare, 1e-8))
	if out == 1 {
		return total
	}
	logOdds, truths, importance := s.columns(outputs, 1, out-1), s.columns(rows, in+1, out-1), s.columns(rows, in+out+1, out-1)
	entropy := s.op(func(out *tensor) {
		libtch.AtgBinaryCrossEntropyWithLogits(out, logOdds, truths, importance, nil, sumReduction)
	})
	return s.binary(libtch.AtgAdd, total, s.withScalar(libtch.AtgDivScalar, entropy, float64(len(batch.Rows))))
}
