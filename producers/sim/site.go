package sim

import (
	"math"
	"math/rand/v2"
	"sync"

	"eshop/producers/radio"
)

// The paper's site. docs/simulator.md says which of these the paper leaves open.
const (
	sectors      = 3
	beamsPerCell = 12
	siteSeed     = 1 // the place stays the same whoever drives through it

	// 30 dBm over the 792 subcarriers of 100 MHz at 120 kHz.
	elementPowerDBm = 30 - 28.99
	// Thermal noise in 120 kHz and a 10 dB noise figure, less 10 dB for correlating with the known SSS.
	noiseDBm = -123.21 + 10 - 10

	measurementErrorDB = 1
	// fadingDB is the spread of Rayleigh fading, averaged over about four independent parts of the SSS's band.
	fadingDB = 2.3
)

var (
	cellIDs = [sectors]string{"1", "2", "3"}
	link    = radio.Link{CarrierGHz: 28, SiteHeight: 10, UEHeight: 1.5}
)

// beamTable is the grid of 3 azimuths by 4 elevations; beam 3·e+a is elevation e, azimuth a.
var beamTable = sync.OnceValue(func() *radio.BeamTable {
	var beams []radio.Direction
	for _, zenith := range []float64{93, 101, 109, 117} {
		for _, azimuth := range []float64{-40, 0, 40} {
			beams = append(beams, radio.Direction{Azimuth: azimuth, Zenith: zenith})
		}
	}
	return radio.NewBeamTable(radio.Panel{Rows: 8, Columns: 2}, beams)
})

// levels holds dBm for every beam of every cell.
type levels [sectors][beamsPerCell]float32

type site struct {
	channel *radio.Channel
	beams   *radio.BeamTable
}

func newSite(lineOfSight bool) site {
	return site{radio.NewChannel(rand.New(rand.NewPCG(siteSeed, 0)), link, lineOfSight), beamTable()}
}

// measure returns the layer-1 SS-RSRP of one SSB burst (TS 38.215 clause 5.1.1). At these speeds
// the Doppler shift is over 2 kHz, so the fading of each burst is independent of the last.
func (s site) measure(x, y float64, random *rand.Rand) (measured levels) {
	paths := s.channel.At(x, y)
	power, noise := radio.Linear(elementPowerDBm), radio.Linear(noiseDBm)
	for sector := range measured {
		var direct, scattered [beamsPerCell]float32
		for i, path := range paths {
			path.Azimuth -= 360 / sectors * float64(sector)
			totals := &scattered
			if i == 0 {
				totals = &direct
			}
			s.beams.Receive(totals[:], path.Direction, power*path.Gain)
		}
		for beam := range measured[sector] {
			total := float64(direct[beam]+scattered[beam]) + noise
			steady := float64(direct[beam]) / total // Rician: the direct share does not fade
			spread := math.Sqrt(measurementErrorDB*measurementErrorDB + fadingDB*fadingDB*(1-steady*steady))
			measured[sector][beam] = float32(radio.Decibels(total) + spread*random.NormFloat64())
		}
	}
	return measured
}
