package estimate

import (
	"math"
	"slices"
)

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

func add(to, values []float64) {
	for i := range values {
		to[i] += values[i]
	}
}

func scale(values []float64, factor float64) {
	for i := range values {
		values[i] *= factor
	}
}

// normalise makes weights add up to 1, and returns what they added up to before.
func normalise(weights []float64) float64 {
	total := sum(weights)
	scale(weights, 1/total)
	return total
}

// mode returns the index of the greatest chance.
func mode(chances []float64) int { return slices.Index(chances, slices.Max(chances)) }

// spread is the root mean square of the distance from the chosen value to the true one.
func spread(chances []float64, chosen int, valueAt func(int) float64) float64 {
	var total float64
	for i, chance := range chances {
		total += chance * square(valueAt(i)-valueAt(chosen))
	}
	return math.Sqrt(total)
}
