//go:build libtorch

package torch

import (
	"cmp"
	"runtime"

	"github.com/sugarme/gotch/libtch"

	"eshop/predictor/tcn"
	"eshop/trainer"
)

// AdamW's settings, and the norm to which gradients are clipped.
const (
	beta1, beta2, weightDecay = 0.9, 0.99, 0.1
	maxGradientNorm           = 1
)

// Learner holds all of a model's parameters in one vector, so that clipping and the optimiser's
// step are a few large operations. It belongs to the goroutine that made it.
type Learner struct {
	Device
	architecture      tcn.Architecture
	lasting           scope
	parameters, table tensor
	optimiser         libtch.Coptimizer
	// A second shard runs on a thread of its own.
	helper chan func()
}

// NewLearner implements trainer.Backend. It locks the goroutine to its thread until Close.
func (d Device) NewLearner(architecture tcn.Architecture, parameters []float32, tableRows int) (trainer.Learner, error) {
	d.claimThread()
	l := &Learner{Device: d, architecture: architecture, lasting: scope{device: d.index}, helper: make(chan func())}
	go func() {
		d.claimThread()
		defer runtime.UnlockOSThread()
		for job := range l.helper {
			job()
		}
	}()
	s := &l.lasting
	uploaded := s.upload(parameters, len(parameters))
	l.parameters = s.op(func(out *tensor) { libtch.AtgSetRequiresGrad(out, uploaded, 1) })
	l.table = s.op(func(out *tensor) {
		libtch.AtgZeros(out, int64s([]int{tableRows, trainer.RowWidth(architecture)}), 2, floatKind, d.index)
	})
	s.do(func() { l.optimiser = libtch.AtoAdamW(0, beta1, beta2, weightDecay) })
	s.do(func() { libtch.AtoAddParameter(l.optimiser, l.parameters, 0) })
	if s.err != nil {
		l.Close()
		return nil, s.err
	}
	return l, nil
}

func (l *Learner) begin() *scope { return &scope{device: l.index} }

// Store implements trainer.Learner.
func (l *Learner) Store(first int, values []float32) error {
	s, width := l.begin(), trainer.RowWidth(l.architecture)
	rows := s.op(func(out *tensor) { libtch.AtgNarrow(out, l.table, 0, int64(first), int64(len(values)/width)) })
	source := s.upload(values, len(values)/width, width)
	s.do(func() { libtch.AtCopy_(rows, source) })
	return s.close()
}

// inShards calls work for each shard of the batch, at the same time.
func (l *Learner) inShards(batch *trainer.Batch, work func(s *scope, shard int, part *trainer.Batch)) error {
	run := func(shard int) error {
		s, part := l.begin(), *batch
		part.Sequences /= l.shards
		rows, masks := len(part.Rows)/l.shards, len(part.Masks)/l.shards
		part.Rows, part.Masks = part.Rows[shard*rows:][:rows], part.Masks[shard*masks:][:masks]
		work(s, shard, &part)
		return s.close()
	}
	if l.shards == 1 {
		return run(0)
	}
	second := make(chan error)
	l.helper <- func() { second <- run(1) }
	return cmp.Or(run(0), <-second)
}

// Step implements trainer.Learner.
func (l *Learner) Step(batch *trainer.Batch, rate float64) error {
	s := l.begin()
	s.do(func() { libtch.AtoZeroGrad(l.optimiser) })
	if s.err == nil {
		s.err = l.inShards(batch, func(s *scope, _ int, part *trainer.Batch) {
			total := l.loss(s, l.parameters, part)
			s.do(func() { libtch.AtBackward(total, 0, 0) })
		})
	}
	gradient := s.unary(libtch.AtgGrad, l.parameters)
	excess := s.withScalar(libtch.AtgDivScalar, s.unary(libtch.AtgNorm, gradient), maxGradientNorm)
	// The floor turns the shards' sum into their mean.
	s.binary(libtch.AtgDiv_, gradient, s.withScalar(libtch.AtgClampMin, excess, float64(l.shards)))
	s.do(func() { libtch.AtoSetLearningRate(l.optimiser, rate) })
	s.do(func() { libtch.AtoStep(l.optimiser) })
	return s.close()
}

// Loss implements trainer.Learner.
func (l *Learner) Loss(batch *trainer.Batch) (float64, error) {
	var losses [2]float32
	err := l.inShards(batch, func(s *scope, shard int, part *trainer.Batch) {
		losses[shard] = s.download(l.loss(s, s.unary(libtch.AtgDetach, l.parameters), part), 1)[0]
	})
	return float64(losses[0]+losses[1]) / float64(l.shards), err
}

// Outputs returns the model's outputs for every step of the batch, as [sequence][step][output].
func (l *Learner) Outputs(batch *trainer.Batch) ([]float32, error) {
	s := l.begin()
	outputs := l.forward(s, s.unary(libtch.AtgDetach, l.parameters), l.gather(s, batch), batch)
	values := s.download(outputs, len(batch.Rows)*l.architecture.Outputs)
	return values, s.close()
}

// Parameters implements trainer.Learner.
func (l *Learner) Parameters() ([]float32, error) {
	s := l.begin()
	values := s.download(l.parameters, l.architecture.Parameters())
	return values, s.close()
}

// Close implements trainer.Learner.
func (l *Learner) Close() {
	close(l.helper)
	libtch.AtoFree(l.optimiser)
	_ = l.lasting.close() // NewLearner has already reported any error.
	runtime.UnlockOSThread()
}
