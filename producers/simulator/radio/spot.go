package radio

import (
	"math"
	"slices"
)

// Spot is what a UE receives at one place, on average over the fast fading.
type Spot struct {
	// at is set for a Spot of the grid.
	at point
	// Cells are the numbers of the cells that may be heard here. The other fields are in their order.
	Cells []int32
	// Levels is each cell's beams' SS-RSRP in dBm, with the floor that noise and interference put under a measurement.
	Levels []float32
	// fading holds each beam's row of fadingTable.
	fading []uint8
	// Best is each cell's best beam, without that floor, and SINR the linear ratio on that beam.
	Best, SINR []float32
	// interference is the power in dBm of the noise and of all the other cells.
	interference []float32
}

// sssElements is the length of the secondary synchronisation signal, which SS-RSRP is measured on (TS 38.211 clause 7.4.2.3).
const sssElements = 127

// Survey computes the Spot of a UE that is heading that way.
func (n *Network) Survey(x, y, heading float64) *Spot {
	heard := n.coverageOf(n.pointAt(x/n.step, y/n.step, heading).tile)
	return n.survey(&heard, x, y, heading)
}

func (n *Network) survey(heard *coverage, x, y, heading float64) *Spot {
	direct, scattered, diversity := n.arriving(heard, x, y, heading)
	cells, size := len(heard.cells), len(direct)
	values := make([]float32, size+3*cells)
	spot := &Spot{
		Cells: heard.cells, Levels: values[:size], fading: make([]uint8, size),
		Best: values[size:][:cells], SINR: values[size+cells:][:cells], interference: values[size+2*cells:],
	}

	// SSBs of one index are sent at the same time in every cell. Data goes out on each beam in turn.
	sameIndex, mean, total := make([]float64, n.Beams), make([]float64, cells), 0.0
	for cell := range cells {
		for beam := range n.Beams {
			i := cell*n.Beams + beam
			spot.Levels[i] = direct[i] + scattered[i]
			power := float64(spot.Levels[i])
			sameIndex[beam] += power
			mean[cell] += power / float64(n.Beams)
			total += power / float64(n.Beams)
		}
	}
	for cell := range cells {
		levels := spot.Levels[cell*n.Beams:][:n.Beams]
		best := max(float64(slices.Max(levels)), math.SmallestNonzeroFloat32)
		interference := n.noise + n.settings.Load*max(total-mean[cell], 0)
		spot.Best[cell] = float32(Decibels(best))
		spot.SINR[cell] = float32(best / interference)
		spot.interference[cell] = float32(Decibels(interference))
		for beam, own := range levels {
			i := cell*n.Beams + beam
			// Correlating with the known sequence suppresses noise and the other cells by the sequence's length.
			power := float64(own) + (n.noise+max(sameIndex[beam]-float64(own), 0))/sssElements
			levels[beam] = float32(Decibels(power))
			spot.fading[i] = fadingRow(float64(direct[i])/power, diversity[cell])
		}
	}
	return spot
}

// arriving returns each beam's steady and fading power in mW, and for each cell the number of
// independent fades that a measurement averages over.
func (n *Network) arriving(heard *coverage, x, y, heading float64) (direct, scattered []float32, diversity []float64) {
	size := len(heard.cells) * n.Beams
	direct, scattered = make([]float32, size), make([]float32, size)
	diversity = make([]float64, 0, len(heard.cells))
	blockers := n.blockerField.at(x, y)
	for _, number := range heard.sites {
		s := &n.sites[number]
		power := n.power * n.settings.rangeGain(math.Hypot(x-s.X, y-s.Y))
		if power == 0 {
			for range s.Bearings {
				diversity = append(diversity, 1) // Only the noise is measured, and that is Rayleigh.
			}
			continue
		}
		sees := n.Sees(int(number), x, y)
		paths := s.channels[sees].At(x-s.X, y-s.Y)
		block := func(path *Path) {
			loss := n.settings.Body.LossDB(Direction{path.Arrival.Azimuth - heading, path.Arrival.Zenith})
			for _, blocker := range blockers {
				loss += blocker.LossDB(path.Arrival, s.link.Wavelength())
			}
			if loss != 0 {
				path.Gain *= Linear(-loss)
			}
		}
		block(&paths.Direct)
		for i := range paths.Clusters {
			block(&paths.Clusters[i])
		}
		rays, fades := s.rays[sees], paths.diversity(sssElements*1000*float64(n.settings.SubcarrierKHz))
		for _, bearing := range s.Bearings {
			from := func(path *Path) Direction { return Direction{path.Departure.Azimuth - bearing, path.Departure.Zenith} }
			first := len(diversity) * n.Beams
			diversity = append(diversity, fades)
			if sees {
				n.pattern.Add(direct[first:], from(&paths.Direct), power*paths.Direct.Gain)
			}
			for i := range paths.Clusters {
				rays.add(scattered[first:][:n.Beams], from(&paths.Clusters[i]), paths.RaySpread, power*paths.Clusters[i].Gain)
			}
		}
	}
	return direct, scattered, diversity
}
