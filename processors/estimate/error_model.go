package estimate

import "math"

// errorModel is how far a feed's reports are from what its UEs compare.
type errorModel struct {
	// noiseDB is the standard deviation of a reported margin, which rounding and the UE's own filter cause.
	noiseDB float64
	// tick is the time, in seconds, from one test of the event to the next.
	tick float64
	// biasDB is the standard deviation of an error that all of one pair's handovers share, as they happen at the same places.
	// correlation is the share of the noise that they have in common for the same reason.
	biasDB, correlation float64
}

// roundingDB is the noise in the difference of two levels that are rounded to whole dB, as reported ones are.
const roundingDB = 0.41

func (c *Collector) roundingModel() errorModel {
	return errorModel{noiseDB: roundingDB, tick: c.tick.Seconds()}
}

// noiseStep is the ratio of one noise that is tried to the next.
const noiseStep = math.Sqrt2

func (m errorModel) scaled(factor float64) errorModel {
	m.noiseDB *= factor
	return m
}

// likeliestModel climbs from the roundingModel to the noise that has the highest score.
func (c *Collector) likeliestModel(score func(errorModel) float64) errorModel {
	// Less noise than leastDB would claim more than the grid of entry margins can tell.
	const leastDB, mostDB = 0.1, 8
	best := c.roundingModel()
	bestScore := score(best)
	for _, factor := range []float64{noiseStep, 1 / noiseStep} {
		for {
			next := best.scaled(factor)
			if next.noiseDB < leastDB || next.noiseDB > mostDB {
				break
			}
			nextScore := score(next)
			if nextScore <= bestScore {
				break
			}
			best, bestScore = next, nextScore
		}
		if best.noiseDB != roundingDB {
			break
		}
	}
	return best
}

// withBias allows for a feed whose cell levels are only those of the best beams. A UE may compare the mean of several
// (TS 38.331 clause 5.5.3.3), which differs by an amount that depends on the place. Noise beyond rounding is the sign of that.
func (m errorModel) withBias() errorModel {
	// The noise shows only how that amount varies within one border, which is a fraction of how it varies between borders.
	const biasOverNoise = 3
	excess := square(m.noiseDB) - square(roundingDB)
	m.biasDB, m.correlation = biasOverNoise*math.Sqrt(excess), excess/square(m.noiseDB)
	return m
}

// weight is what each of a pair's handovers counts for, as correlated ones tell less than independent ones.
func (m errorModel) weight(handovers int) float64 {
	return 1 / (1 + float64(handovers-1)*m.correlation)
}

// biases returns the probability of each bias, in steps of an entry margin. The middle one is that of no bias.
func (m errorModel) biases() []float64 {
	const deviations = 3
	if m.biasDB == 0 {
		return []float64{1}
	}
	middle := int(math.Ceil(deviations * m.biasDB / stepDB))
	chances := make([]float64, 2*middle+1)
	for i := range chances {
		chances[i] = math.Exp(-square(float64(i-middle)*stepDB/m.biasDB) / 2)
	}
	normalise(chances)
	return chances
}

// overBias averages a pair's likelihood over its bias. It takes and returns a logarithm, and supportAt takes the bias in steps.
func overBias(biases []float64, supportAt func(steps int) float64) float64 {
	if len(biases) == 1 {
		return supportAt(0)
	}
	// A pair's handovers weigh so little where there is a bias that the likelihood cannot overflow.
	var likelihood float64
	for i, chance := range biases {
		likelihood += chance * math.Exp(supportAt(i-len(biases)/2))
	}
	return math.Log(likelihood)
}
