package trainer

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"eshop/predictor/model"
	"eshop/predictor/tcn"
)

// Backend is a device that can differentiate a network: package torch.
type Backend interface {
	Name() string
	NewLearner(architecture tcn.Architecture, parameters []float32) (Learner, error)
}

// Learner is a network being fitted. Only the goroutine that made it may call it.
type Learner interface {
	// Step takes one gradient step at the learning rate.
	Step(batch *Batch, rate float64) error
	// Loss returns what Step minimises, and changes nothing.
	Loss(batch *Batch) (float64, error)
	// Parameters returns a copy, in the order of the architecture's Layers.
	Parameters() ([]float32, error)
	Close()
}

const (
	// maxEpochs keeps a small data set from being learnt by heart, and its training short.
	maxEpochs, minSteps = 150, 200
	validations         = 20
	warmUpShare         = 0.05
)

// Progress is told of each step. The loss is the latest on validation UEs, or NaN before the first.
type Progress func(step, steps int, validationLoss float64)

// fitting is one run of the training loop.
type fitting struct {
	train, validation *batcher
	steps             int
	peakRate          float64
	progress          Progress
}

func newFitting(start *model.Model, splits Splits, preset Preset, steps int, progress Progress) *fitting {
	f := &fitting{newBatcher(start, splits.Train), newBatcher(start, splits.Validation), steps, preset.Rate, progress}
	if steps == 0 {
		f.steps = min(preset.Steps, max(maxEpochs*len(inBatches(f.train.windows)), minSteps))
	}
	return f
}

// run returns the parameters that did best on the validation UEs.
func (f *fitting) run(ctx context.Context, learner Learner, random *rand.Rand) (best []float32, err error) {
	var epoch [][]window
	lowest, latest := math.Inf(1), math.NaN()
	for step := 1; step <= f.steps; step++ {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if len(epoch) == 0 {
			epoch = f.train.epoch(random)
		}
		if err := learner.Step(f.train.fill(epoch[0]), f.rate(step)); err != nil {
			return nil, err
		}
		epoch = epoch[1:]
		if step*validations/f.steps != (step-1)*validations/f.steps {
			if latest, err = f.validationLoss(learner); err != nil {
				return nil, err
			}
			if latest < lowest {
				lowest = latest
				if best, err = learner.Parameters(); err != nil {
					return nil, err
				}
			}
		}
		f.progress(step, f.steps, latest)
	}
	if best == nil {
		return nil, errors.New("training diverged: the loss is not a number")
	}
	return best, nil
}

// rate rises in a line, then falls to zero along a cosine.
func (f *fitting) rate(step int) float64 {
	done := float64(step) / float64(f.steps+1)
	return f.peakRate * min(done/warmUpShare, (1+math.Cos(math.Pi*done))/2)
}

func (f *fitting) validationLoss(learner Learner) (float64, error) {
	var sum, rows float64
	for _, windows := range inBatches(f.validation.windows) {
		loss, err := learner.Loss(f.validation.fill(windows))
		if err != nil {
			return 0, err
		}
		for _, w := range windows {
			sum, rows = sum+loss*float64(w.count), rows+float64(w.count)
		}
	}
	return sum / rows, nil
}
