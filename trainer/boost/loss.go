package boost

import (
	"math"
	"slices"
)

// Loss is what a training minimises.
type Loss int

// These are the losses.
const (
	// Logistic is the cross-entropy of targets that are 0 or 1. Its predictions are log-odds.
	Logistic Loss = iota
	// Squared is the squared error.
	Squared
)

func probability(logOdds float32) float32 { return 1 / (1 + float32(math.Exp(-float64(logOdds)))) }

// derivatives returns the loss's slope and curvature in the prediction.
func (l Loss) derivatives(prediction, target float32) (gradient, hessian float32) {
	if l == Squared {
		return prediction - target, 1
	}
	p := probability(prediction)
	return p - target, p * (1 - p)
}

// base is the constant that best corrects the cases' starts. It is found by Newton's method, in bounded steps.
func (l Loss) base(data *Data) (base float32) {
	for range 12 {
		gradients, hessians := 0.0, 1e-6
		for i, target := range data.Targets {
			gradient, hessian := l.derivatives(data.Starts[i]+base, target)
			gradients += float64(data.Weights[i] * gradient)
			hessians += float64(data.Weights[i] * hessian)
		}
		step := gradients / hessians
		if l == Logistic {
			step = min(max(step, -1), 1)
		}
		base -= float32(step)
	}
	return base
}

// mean is NaN if there are no cases.
func (l Loss) mean(c *cases) float64 {
	c.losses = slices.Grow(c.losses[:0], c.Len())[:c.Len()]
	inParallel(c.Len(), func(first, end int) {
		for i := first; i < end; i++ {
			c.losses[i] = l.of(float64(c.predictions[i]), float64(c.Targets[i]))
		}
	})
	// They are summed in one order, whatever the number of cores.
	var sum, weights float64
	for i, loss := range c.losses {
		sum += float64(c.Weights[i]) * loss
		weights += float64(c.Weights[i])
	}
	return sum / weights
}

func (l Loss) of(prediction, target float64) float64 {
	if l == Squared {
		return (prediction - target) * (prediction - target)
	}
	return max(prediction, 0) - prediction*target + math.Log(1+math.Exp(-math.Abs(prediction)))
}
