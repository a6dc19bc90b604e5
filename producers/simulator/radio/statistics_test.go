package radio_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"eshop/producers/simulator/radio"
)

func settings(environment radio.Environment, sight radio.LineOfSight) radio.Settings {
	return radio.Settings{
		Environment: environment, LineOfSight: sight, CarrierGHz: 28, SubcarrierKHz: 120, ResourceBlocks: 66, PowerDBm: 30,
		UEHeight: 1.5, NoiseFigureDB: 10, Load: 1, Body: radio.NoBody,
		Antenna: radio.Antenna{Rows: 8, Columns: 2, Azimuths: []float64{-40, 0, 40}, Elevations: []float64{3, 11, 19, 27}},
	}
}

func oneSite(s radio.Settings, seed uint64, bearings ...float64) *radio.Network {
	return radio.NewNetwork(s, []radio.Site{{Height: s.Environment.SiteHeight(), Bearings: bearings}}, seed)
}

func TestAFieldIsGaussianWithExponentialCorrelation(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	field, other := radio.NewField(random, 10), radio.NewField(random, 10)
	sample := func(f *radio.Field, move float64) (values []float64) {
		places := rand.New(rand.NewPCG(2, 0))
		for range 40_000 {
			x, y := 2000*places.Float64()-1000, 2000*places.Float64()-1000
			sine, cosine := math.Sincos(7 * places.Float64())
			values = append(values, f.At(x+move*cosine, y+move*sine))
		}
		return values
	}
	here := sample(&field, 0)
	require.InDelta(t, 0, stat.Mean(here, nil), 0.02)
	require.InDelta(t, 1, stat.StdDev(here, nil), 0.015)
	require.InDelta(t, 0, stat.ExKurtosis(here, nil), 0.15)
	require.InDelta(t, 0, stat.Correlation(here, sample(&other, 0), nil), 0.03)
	for _, move := range []float64{2, 5, 10, 20, 50} {
		require.InDelta(t, math.Exp(-move/10), stat.Correlation(here, sample(&field, move), nil), 0.04, "at %v m", move)
	}
}

// azimuthSpread is that of TR 38.901 Annex A, over the clusters' centres.
func azimuthSpread(paths radio.Paths) float64 {
	sum, total := cmplx.Rect(paths.Direct.Gain, radio.Radians(paths.Direct.Departure.Azimuth)), paths.Direct.Gain
	for _, cluster := range paths.Clusters {
		sum += cmplx.Rect(cluster.Gain, radio.Radians(cluster.Departure.Azimuth))
		total += cluster.Gain
	}
	return radio.Degrees(math.Sqrt(-2 * math.Log(cmplx.Abs(sum)/total)))
}

// The expected values are those of Tables 7.4.1-1 and 7.5-6 at 28 GHz.
func TestTheChannelHasTheStandardsStatistics(t *testing.T) {
	for _, c := range []struct {
		environment                                      radio.Environment
		los                                              bool
		shadowDB, decorrelation, lgDS, sigmaDS, shadowDS float64
		lgASD                                            float64
	}{
		{radio.UMi, true, 4, 10, -7.543, 0.390, -0.4, 1.137}, {radio.UMi, false, 7.82, 13, -7.192, 0.498, -0.7, 1.189},
		{radio.UMa, true, 4, 37, -7.182, 0.608, -0.4, 0.92}, {radio.UMa, false, 6, 50, -6.664, 0.390, -0.4, 1.09},
	} {
		link := radio.Link{Environment: c.environment, CarrierGHz: 28, SiteHeight: c.environment.SiteHeight(), UEHeight: 1.5}
		random := rand.New(rand.NewPCG(1, 0))
		var shadow, moved, delay, kFactor, spread []float64
		for range 4000 {
			channel := radio.NewChannel(random, link, c.los)
			paths, scattered := channel.At(60, 80), 0.0
			for _, cluster := range paths.Clusters {
				scattered += cluster.Gain
			}
			require.InDelta(t, paths.ShadowDB-link.PathLoss(100, c.los), radio.Decibels(paths.Direct.Gain+scattered), 0.1, "the paths add up")
			shadow, moved = append(shadow, paths.ShadowDB), append(moved, channel.At(60+c.decorrelation, 80).ShadowDB)
			delay, kFactor = append(delay, math.Log10(paths.DelaySpread)), append(kFactor, radio.Decibels(paths.Direct.Gain/scattered))
			spread = append(spread, math.Log10(azimuthSpread(paths)))
		}
		require.InDelta(t, 0, stat.Mean(shadow, nil), 0.3, c)
		require.InEpsilon(t, c.shadowDB, stat.StdDev(shadow, nil), 0.04, c)
		require.InDelta(t, 1/math.E, stat.Correlation(shadow, moved, nil), 0.05, c)
		require.InDelta(t, c.lgDS, stat.Mean(delay, nil), 0.03, c)
		require.InEpsilon(t, c.sigmaDS, stat.StdDev(delay, nil), 0.04, c)
		require.InDelta(t, c.shadowDS, stat.Correlation(shadow, delay, nil), 0.04, c)
		// The recipe's clusters only approximate the drawn spread.
		require.InDelta(t, c.lgASD, stat.Mean(spread, nil), 0.12, c)
		if c.los {
			require.InDelta(t, 9, stat.Mean(kFactor, nil), 0.3, c)
		}
	}
}

func TestTheShareOfPlacesWithLineOfSight(t *testing.T) {
	for environment, want := range map[radio.Environment]float64{radio.UMi: 0.5196, radio.UMa: 0.6494} {
		var sites []radio.Site
		for range 3000 {
			sites = append(sites, radio.Site{Height: environment.SiteHeight()})
		}
		network, seen, changed := radio.NewNetwork(settings(environment, radio.ByDistance), sites, 1), 0.0, 0.0
		for site := range sites {
			require.True(t, network.Sees(site, 0, 17))
			if network.Sees(site, 30, 40) {
				seen++
			}
			if network.Sees(site, 30, 40) != network.Sees(site, 31, 40) {
				changed++
			}
		}
		require.InDelta(t, want, seen/3000, 0.03)
		require.Less(t, changed/3000, 0.07, "a step seldom changes it")
	}
}

func TestSurroundingsAreTiedToPlaceAndSharedByASitesCells(t *testing.T) {
	s := settings(radio.UMi, radio.ByDistance)
	s.Blockers = true
	network := oneSite(s, 1, 10, 10)
	spot := network.Survey(40, -12, 0)
	require.Equal(t, spot.Levels[:12], spot.Levels[12:])
	require.Equal(t, spot, oneSite(s, 1, 10, 10).Survey(40, -12, 90))
	require.NotEqual(t, spot, oneSite(s, 2, 10, 10).Survey(40, -12, 0))

	one, other := network.NewReceiver(rand.NewPCG(1, 0), 1), network.NewReceiver(rand.NewPCG(2, 0), 1)
	for x := 30.0; x <= 40; x += 0.25 {
		one.Move(x, 28-x, 0)
		other.Move(-x, 0, 0)
		other.Move(x, 28-x, 0)
		require.InDelta(t, one.Level(0), other.Level(0), 0)
	}
	require.InDelta(t, spot.Best[0], one.Level(0), 0)
}

func TestTheLinkBudget(t *testing.T) {
	s := settings(radio.UMi, radio.Always)
	var excess, blocked []float64
	for seed := range uint64(100) {
		spot := oneSite(s, seed, 0).Survey(44, 0, 0) // on the axis of beam 4
		budget := 30 - radio.Decibels(792) + radio.ElementGain(radio.Direction{Zenith: 101}) + radio.Decibels(16) - 96.03
		excess = append(excess, float64(spot.Best[0])-budget)
		require.InDelta(t, float64(spot.Best[0])+113.21, radio.Decibels(float64(spot.SINR[0])), 0.01, "a lone cell has only noise")

		held := s
		held.Body = radio.Portrait
		blocked = append(blocked, float64(spot.Best[0]-oneSite(held, seed, 0).Survey(44, 0, -80).Best[0]))
	}
	require.InDelta(t, -0.5, stat.Mean(excess, nil), 1, "some power leaves beside the beam")
	require.Greater(t, stat.Mean(blocked, nil), 10.0)

	s.Load = 0.5
	alone, beside := oneSite(s, 1, 0).Survey(44, 0, 0), oneSite(s, 1, 0, 0).Survey(44, 0, 0)
	var twin float64
	for _, level := range alone.Levels {
		twin += radio.Linear(float64(level)) / 12
	}
	require.InEpsilon(t, radio.Linear(float64(alone.Best[0]))/(0.5*twin+radio.Linear(-113.21)), beside.SINR[0], 0.01, "a neighbour interferes by its load")
}

func TestFadingAndMeasurementError(t *testing.T) {
	// spread returns the best beam's spread in dB at one place, and its mean power over the expected.
	spread := func(sight radio.LineOfSight, errorDB, step float64) (float64, float64) {
		network := oneSite(settings(radio.UMi, sight), 1, 0)
		receiver, levels := network.NewReceiver(rand.NewPCG(1, 0), errorDB), make([]float32, 12)
		expected := network.Survey(44, 0, 0).Levels
		best := slices.Index(expected, slices.Max(expected))
		var decibels, powers []float64
		for i := range 20_000 {
			receiver.Move(44+step*float64(i%2), 0, 0)
			receiver.Measure(levels)
			decibels = append(decibels, float64(levels[best]-expected[best]))
			powers = append(powers, radio.Linear(decibels[i]))
		}
		return stat.StdDev(decibels, nil), stat.Mean(powers, nil)
	}
	parked, _ := spread(radio.Never, 1.5, 0)
	require.InDelta(t, 1.5, parked, 0.03, "a parked UE's fading stands still")
	scattered, power := spread(radio.Never, 0, 0.01)
	require.InDelta(t, 1, power, 0.02, "fading keeps the mean power")
	require.True(t, scattered > 1.5 && scattered < 5.57, "%v dB: less than Rayleigh's, as the band averages some", scattered)
	direct, _ := spread(radio.Always, 0, 0.01)
	require.Less(t, direct, scattered)
}
