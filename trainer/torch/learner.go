//go:build libtorch

package torch

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/sugarme/gotch/libtch"

	"eshop/predictor/tcn"
	"eshop/trainer"
)

// AdamW's settings, and the norm to which gradients are clipped.
const (
	beta1, beta2, weightDecay = 0.9, 0.99, 0.01
	maxGradientNorm           = 1
)

// Device is where tensors live. It is a trainer.Backend.
type Device struct{ index int32 }

// OpenDevice takes cpu, cuda, or auto for CUDA when there is one.
func OpenDevice(name string) (Device, error) {
	switch hasCUDA := name != "cpu" && libtch.AtcCudaIsAvailable(); {
	case name != "auto" && name != "cpu" && name != "cuda":
		return Device{}, fmt.Errorf("device %q is not auto, cpu or cuda", name)
	case hasCUDA:
		return Device{0}, nil
	case name == "cuda":
		return Device{}, errors.New("no CUDA device: there is no GPU, or the trainer was built against a libtorch for CPUs")
	}
	return Device{cpuDevice}, nil
}

// Name is cpu or cuda.
func (d Device) Name() string {
	if d.index == cpuDevice {
		return "cpu"
	}
	return "cuda"
}

// Learner holds all of a network's parameters in one vector, so that clipping and the optimiser's
// step are a few large operations. It belongs to the goroutine that made it.
type Learner struct {
	architecture tcn.Architecture
	lasting      scope
	parameters   tensor
	optimiser    libtch.Coptimizer
}

// NewLearner implements trainer.Backend. It locks the goroutine to its thread until Close.
func (d Device) NewLearner(architecture tcn.Architecture, parameters []float32) (trainer.Learner, error) {
	runtime.LockOSThread()
	learner := &Learner{architecture: architecture, lasting: scope{device: d.index}}
	s := &learner.lasting
	uploaded := s.upload(parameters, len(parameters))
	learner.parameters = s.op(func(out *tensor) { libtch.AtgSetRequiresGrad(out, uploaded, 1) })
	s.do(func() { learner.optimiser = libtch.AtoAdamW(0, beta1, beta2, weightDecay) })
	s.do(func() { libtch.AtoAddParameter(learner.optimiser, learner.parameters, 0) })
	if s.err != nil {
		learner.Close()
		return nil, s.err
	}
	return learner, nil
}

func (l *Learner) begin() *scope { return &scope{device: l.lasting.device} }

// Step implements trainer.Learner.
func (l *Learner) Step(batch *trainer.Batch, rate float64) error {
	s := l.begin()
	total := loss(s, l.architecture, l.parameters, batch)
	s.do(func() { libtch.AtoZeroGrad(l.optimiser) })
	s.do(func() { libtch.AtBackward(total, 0, 0) })
	gradient := s.unary(libtch.AtgGrad, l.parameters)
	excess := s.withScalar(libtch.AtgDivScalar, s.unary(libtch.AtgNorm, gradient), maxGradientNorm)
	s.binary(libtch.AtgDiv_, gradient, s.withScalar(libtch.AtgClampMin, excess, 1))
	s.do(func() { libtch.AtoSetLearningRate(l.optimiser, rate) })
	s.do(func() { libtch.AtoStep(l.optimiser) })
	return s.close()
}

// Loss implements trainer.Learner.
func (l *Learner) Loss(batch *trainer.Batch) (float64, error) {
	s := l.begin()
	value := s.download(loss(s, l.architecture, s.unary(libtch.AtgDetach, l.parameters), batch), 1)
	return float64(value[0]), s.close()
}

// Outputs returns the network's outputs for every step of the batch, as [sequence][step][output].
func (l *Learner) Outputs(batch *trainer.Batch) ([]float32, error) {
	s := l.begin()
	outputs := forward(s, l.architecture, s.unary(libtch.AtgDetach, l.parameters), batch)
	values := s.download(outputs, batch.Sequences*batch.Steps*l.architecture.Outputs)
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
	libtch.AtoFree(l.optimiser)
	_ = l.lasting.close() // NewLearner has reported any error
	runtime.UnlockOSThread()
}
