package radio_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/producers/radio"
)

func TestPathLossAt28GHz(t *testing.T) {
	link := radio.Link{CarrierGHz: 28, SiteHeight: 10, UEHeight: 1.5}
	for distance, want := range map[float64][2]float64{50: {97.15, 113.42}, 200: {109.67, 134.46}} {
		require.InDelta(t, want[0], link.PathLossUMi(distance, true), 0.01)
		require.InDelta(t, want[1], link.PathLossUMi(distance, false), 0.01)
	}
	const breakpoint = 1680
	require.InDelta(t, 40*math.Log10(2), link.PathLossUMi(2*breakpoint, true)-link.PathLossUMi(breakpoint, true), 0.01)
}

func TestAntennaGains(t *testing.T) {
	for azimuth, want := range map[float64]float64{0: 8, 32.5: 5, 60: -2.22, 120: -22, 300: -2.22} {
		require.InDelta(t, want, radio.ElementGain(radio.Direction{Azimuth: azimuth, Zenith: 90}), 0.01)
	}
	panel, boresight := radio.Panel{Rows: 4, Columns: 8}, radio.Direction{Zenith: 90}
	require.InDelta(t, 23.05, radio.Decibels(panel.Gain(boresight, boresight)), 0.01)
	require.InDelta(t, 14.36, radio.Decibels(panel.Gain(boresight, radio.Direction{Azimuth: 10, Zenith: 90})), 0.01)

	toward, total := radio.Direction{Azimuth: -0.4, Zenith: 93.3}, []float32{0}
	radio.NewBeamTable(panel, []radio.Direction{boresight}).Receive(total, toward, 2)
	require.InEpsilon(t, 2*panel.Gain(boresight, toward), total[0], 0.01)
}

func TestAFieldHasUnitSpreadAndItsCorrelationDistance(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	field := radio.NewField(random, 10)
	var variance, covariance float64
	const samples = 20_000
	for range samples {
		x, y := 700*random.Float64()-350, 700*random.Float64()-350
		variance, covariance = variance+field.At(x, y)*field.At(x, y)/samples, covariance+field.At(x, y)*field.At(x+6, y+8)/samples
	}
	require.InDelta(t, 1, variance, 0.06)
	require.InDelta(t, 1/math.E, covariance, 0.06)
}
