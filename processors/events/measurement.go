package events

import (
	"math"
	"slices"
	"time"
)

// CellQuality derives a cell's level from its beams' (clause 5.5.3.3): the linear mean of the best
// most beams that are above the threshold, or failing any the best beam. It may reorder the beams.
func CellQuality(beams []float32, most int, threshold float32) float32 {
	best := beams[0]
	for _, level := range beams {
		best = max(best, level)
	}
	if most < 2 || best <= threshold {
		return best
	}
	slices.Sort(beams)
	var sum, count float64
	for _, level := range beams[max(len(beams)-most, 0):] {
		if level > threshold {
			sum, count = sum+math.Pow(10, float64(level)/10), count+1
		}
	}
	return float32(10 * math.Log10(sum/count))
}

// FilterWeight is the weight a of the layer-3 filter F = (1-a)F + aM (clause 5.5.3.2).
// The coefficient k is defined for one sample per nominal period; the weight returned keeps that
// time behaviour at one sample per actual period.
func FilterWeight(k int, nominal, actual time.Duration) float32 {
	weight := math.Exp2(-float64(k) / 4)
	return float32(1 - math.Pow(1-weight, actual.Seconds()/nominal.Seconds()))
}

// Quantise gives the lower edge of the level's reporting range, in whole dBm (TS 38.133 clause 10.1.6.1).
// The lowest and highest ranges are open-ended.
func Quantise(level float32) float32 { return float32(math.Floor(float64(min(max(level, -157), -31)))) }
