package radio

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/stat/distuv"
)

// A measurement's fading is Nakagami: its power has a gamma distribution with the mean and variance
// of a Rician channel averaged over the SSS's band. Drawing it is a look-up by one random byte.
const (
	quantiles  = 256
	fadingRows = 32
	// shapeStep is the ratio of one row's Nakagami m to that of the row before. Row 0 is Rayleigh fading.
	shapeStep = 1.25
)

// fadingTable holds the quantiles of each row's fading, in dB.
var fadingTable = sync.OnceValue(func() *[fadingRows][quantiles]float32 {
	table := new([fadingRows][quantiles]float32)
	for row := range table {
		m := math.Pow(shapeStep, float64(row))
		for i := range table[row] {
			table[row][i] = float32(Decibels(distuv.Gamma{Alpha: m, Beta: m}.Quantile((float64(i) + 0.5) / quantiles)))
		}
	}
	return table
})

// normalTable holds the quantiles of a unit Gaussian.
var normalTable = func() (table [quantiles]float32) {
	for i := range table {
		table[i] = float32(distuv.UnitNormal.Quantile((float64(i) + 0.5) / quantiles))
	}
	return table
}()

// fadingRow returns the row of fadingTable for a beam with that share of its power on the direct path.
func fadingRow(steady, diversity float64) uint8 {
	m := diversity / max(1-steady*steady, 1e-9)
	return uint8(min(math.Round(math.Log(m)/math.Log(shapeStep)), fadingRows-1))
}

// diversity is how many independent fades a band of that many hertz spans. Each cluster fades as
// one, and two of them fade apart as far as the band resolves an exponential delay profile.
func (p *Paths) diversity(bandwidth float64) float64 {
	var sum, squares float64
	for _, cluster := range p.Clusters {
		sum, squares = sum+cluster.Gain, squares+cluster.Gain*cluster.Gain
	}
	alone := squares / (sum * sum)
	return 1 / (alone + (1-alone)/(1+2*bandwidth*p.DelaySpread))
}
