package radio

import (
	"math"
	"sync"
)

// rayOffsets are where a cluster's 20 rays lie either side of it, in units of its spread (Table 7.5-3).
var rayOffsets = []float64{0.0447, 0.1413, 0.2492, 0.3715, 0.5129, 0.6797, 0.8844, 1.1481, 1.5195, 2.1551}

// rayTable is a Pattern averaged over the azimuths of a cluster's rays, at every whole degree.
// A zenith's row is made when it is first needed, and most never are.
// Each zenith has a function that returns its values, indexed by azimuth and then by beam.
type rayTable [181]func() []float32

func newRayTable(pattern *Pattern, clusterSpread float64) *rayTable {
	table, beams := new(rayTable), len(pattern.steered)
	for zenith := range table {
		table[zenith] = sync.OnceValue(func() []float32 {
			sharp, smeared := make([]float32, 361*beams), make([]float32, 361*beams)
			for azimuth := range 361 {
				pattern.Add(sharp[azimuth*beams:], Direction{float64(azimuth), float64(zenith)}, 1)
			}
			for azimuth := range 361 {
				for _, offset := range rayOffsets {
					for _, side := range []float64{-clusterSpread, clusterSpread} {
						addBetween(smeared[azimuth*beams:][:beams], sharp, float64(azimuth)+side*offset, 0.5/float64(len(rayOffsets)))
					}
				}
			}
			return smeared
		})
	}
	return table
}

// add is Pattern.Add for a whole cluster. Its rays' zeniths spread far less than a beam is wide,
// so two with the same spread stand for all 20.
func (t *rayTable) add(totals []float32, toward Direction, zenithSpread, power float64) {
	for _, zenith := range [...]float64{toward.Zenith - zenithSpread, toward.Zenith + zenithSpread} {
		// The zenith is folded into 0 to 180 degrees (clause 7.5, step 7).
		zenith = math.Abs(math.Remainder(zenith, 360))
		row := min(int(zenith), 179)
		down := zenith - float64(row)
		addBetween(totals, t[row](), toward.Azimuth, power/2*(1-down))
		addBetween(totals, t[row+1](), toward.Azimuth, power/2*down)
	}
}

// addBetween adds a row's gains, interpolated between two whole degrees of azimuth.
func addBetween(totals, row []float32, azimuth, power float64) {
	azimuth -= 360 * math.Floor(azimuth/360)
	column := min(int(azimuth), 359)
	left, right := row[column*len(totals):][:len(totals)], row[(column+1)*len(totals):][:len(totals)]
	rightShare := float32(power * (azimuth - float64(column)))
	leftShare := float32(power) - rightShare
	for i := range totals {
		totals[i] += leftShare*left[i] + rightShare*right[i]
	}
}
