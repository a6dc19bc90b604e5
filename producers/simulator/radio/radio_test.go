package radio_test

import (
	"encoding/csv"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/producers/simulator/radio"
)

func gainDB(antenna radio.Antenna, toward radio.Direction) float64 {
	antenna.Azimuths, antenna.Elevations = []float64{0}, []float64{0}
	total := []float32{0}
	radio.NewPattern(&antenna).Add(total, toward, 1)
	return radio.Decibels(float64(total[0]))
}

func TestPathLossAt28GHz(t *testing.T) {
	for _, c := range []struct {
		environment              radio.Environment
		distance, los, nlos, see float64
	}{
		{radio.UMi, 50, 97.15, 113.42, 0.5196}, {radio.UMi, 200, 109.67, 134.46, 0.0935},
		{radio.UMa, 50, 95.27, 110.57, 0.6494}, {radio.UMa, 200, 107.63, 132.52, 0.1280},
	} {
		link := radio.Link{Environment: c.environment, CarrierGHz: 28, SiteHeight: c.environment.SiteHeight(), UEHeight: 1.5}
		require.InDelta(t, c.los, link.PathLoss(c.distance, true), 0.01)
		require.InDelta(t, c.nlos, link.PathLoss(c.distance, false), 0.01)
		require.InDelta(t, c.see, link.LineOfSightChance(c.distance), 1e-4)
		require.InDelta(t, 1, link.LineOfSightChance(0), 1e-9)
		require.InDelta(t, 40*math.Log10(2), link.PathLoss(10_000, true)-link.PathLoss(5000, true), 0.01, "beyond the breakpoint")
	}
}

func TestAntennaGains(t *testing.T) {
	for azimuth, want := range map[float64]float64{0: 8, 32.5: 5, 60: -2.22, 120: -22, 300: -2.22} {
		require.InDelta(t, want, radio.ElementGain(radio.Direction{Azimuth: azimuth, Zenith: 90}), 0.01)
	}
	panel := radio.Antenna{Rows: 4, Columns: 8}
	require.InDelta(t, 23.05, gainDB(panel, radio.Direction{Zenith: 90}), 0.01)
	require.InDelta(t, 14.36, gainDB(panel, radio.Direction{Azimuth: 10, Zenith: 90}), 0.01)

	grid, totals := radio.Antenna{Rows: 8, Columns: 2, Azimuths: []float64{-40, 0, 40}, Elevations: []float64{3, 11}}, make([]float32, 6)
	steered := radio.Direction{Azimuth: -40, Zenith: 101}
	radio.NewPattern(&grid).Add(totals, steered, 1)
	require.InDelta(t, radio.ElementGain(steered)+radio.Decibels(16), radio.Decibels(float64(totals[3])), 0.01)
}

func TestBlockage(t *testing.T) {
	const wavelength = 0.3 / 28
	blocker := radio.Blocker{Azimuth: 358, Width: 10}
	loss := func(azimuth, zenith float64) float64 {
		return blocker.LossDB(radio.Direction{Azimuth: azimuth, Zenith: zenith}, wavelength)
	}
	// By hand: each side edge gives F = 0.4401 and each top or bottom edge 0.3842.
	require.InDelta(t, -20*math.Log10(1-4*0.4401*0.3842), loss(-2, 90), 0.02)
	require.InDelta(t, loss(1, 91), loss(355, 89), 1e-9)
	require.Less(t, loss(6, 90), 1.5, "outside an edge")
	require.Zero(t, loss(8.1, 90))
	require.Zero(t, loss(-2, 84))

	require.InDelta(t, 30, radio.Portrait.LossDB(radio.Direction{Azimuth: -90, Zenith: 80}), 0)
	require.InDelta(t, 30, radio.Landscape.LossDB(radio.Direction{Azimuth: 350, Zenith: 80}), 0)
	require.Zero(t, radio.Portrait.LossDB(radio.Direction{Azimuth: 90, Zenith: 80}))
	require.Zero(t, radio.NoBody.LossDB(radio.Direction{Azimuth: -90, Zenith: 80}))
}

// reference reads one of ns-3's tables. Each row gives a column's text, and its number.
func reference(t *testing.T, name string, rows int, each func(text func(string) string, number func(string) float64)) {
	file, err := os.Open(fixture.Shared(t, "oracles/"+name))
	require.NoError(t, err)
	defer file.Close()
	reader := csv.NewReader(file)
	reader.Comment = '#'
	records, err := reader.ReadAll()
	require.NoError(t, err)
	require.Len(t, records, 1+rows)
	for _, record := range records[1:] {
		values := map[string]string{}
		for i, column := range records[0] {
			values[column] = record[i]
		}
		each(func(column string) string { return values[column] }, func(column string) float64 {
			value, err := strconv.ParseFloat(values[column], 64)
			require.NoError(t, err)
			return value
		})
	}
}

func TestPathLossMatchesNS3(t *testing.T) {
	reference(t, "pathloss-ns3.csv", 16, func(text func(string) string, number func(string) float64) {
		link := radio.Link{Environment: radio.Environment(strings.ToLower(text("scenario"))), CarrierGHz: number("fc_ghz"), SiteHeight: number("h_bs_m"), UEHeight: number("h_ut_m")}
		require.InDelta(t, number("pathloss_db"), link.PathLoss(number("d2d_m"), text("los") == "true"), 0.001)
	})
}

func TestAntennasMatchNS3(t *testing.T) {
	reference(t, "antenna-array-ns3.csv", 16, func(text func(string) string, number func(string) float64) {
		antenna := radio.Antenna{Rows: int(number("rows")), Columns: int(number("cols")), Downtilt: number("downtilt_deg")}
		gain := gainDB(antenna, radio.Direction{Azimuth: number("azimuth_deg") - number("bearing_deg"), Zenith: number("zenith_deg")})
		if text("element") == "isotropic" { // the array's part alone
			gain -= radio.ElementGain(radio.Direction{Zenith: 90})
		}
		require.InDelta(t, number("gain_dbi"), gain, 0.001)
	})
	reference(t, "antenna-parabolic-cut-ns3.csv", 53, func(_ func(string) string, number func(string) float64) {
		require.InDelta(t, number("gain_db"), radio.Cut(number("azimuth_deg")-number("orientation_deg"), number("beamwidth_deg"), number("max_att_db")), 0.001)
	})
}
