package boost

import "math"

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
	var sum, weights float64
	for i, target := range c.Targets {
		prediction := float64(c.predictions[i])
		loss := (prediction - float64(target)) * (prediction - float64(target))
		if l == Logistic {
			loss = max(prediction, 0) - prediction*float64(target) + math.Log(1+math.Exp(-math.Abs(prediction)))
		}
		sum += float64(c.Weights[i]) * loss
		weights += float64(c.Weights[i])
	}
	return sum / weights
}
