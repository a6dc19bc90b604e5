package radio_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/producers/simulator/radio"
)

func TestTheIndexFindsWhatAFullSearchDoes(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		coordinate := rapid.Custom(func(t *rapid.T) float64 { return float64(rapid.IntRange(-2000, 2000).Draw(t, "metres")) })
		sites := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) radio.Site {
			return radio.Site{X: coordinate.Draw(t, "x"), Y: coordinate.Draw(t, "y"), Bearings: []float64{0}}
		}), 1, 40).Draw(t, "sites")
		x, y, radius := coordinate.Draw(t, "x"), coordinate.Draw(t, "y"), float64(rapid.IntRange(0, 3000).Draw(t, "radius"))+0.25
		var within []int32
		var distances []float64
		for number, site := range sites {
			distances = append(distances, math.Hypot(site.X-x, site.Y-y))
			if distances[number] <= radius {
				within = append(within, int32(number))
			}
		}
		index := radio.NewSiteIndex(sites, rapid.Float64Range(50, 2000).Draw(t, "side"))
		require.Equal(t, within, index.Within(x, y, radius))
		require.InDelta(t, slices.Min(distances), distances[index.Nearest(x, y, 3)[0]], 1e-9)
	})
}

// alongARoad has a site of one cell every 200 m, eastwards from the origin.
func alongARoad(sites int, reach float64) *radio.Network {
	places := make([]radio.Site, sites)
	for i := range places {
		places[i] = radio.Site{X: 200 * float64(i), Y: 30, Height: 25, Bearings: []float64{0}}
	}
	s := settings(radio.UMa, radio.Always)
	s.Range = reach
	return radio.NewNetwork(s, places, 1)
}

func TestFarSitesChangeNothing(t *testing.T) {
	near := alongARoad(5, 500).Survey(110, 0, 0)
	require.Equal(t, near, alongARoad(200, 500).Survey(110, 0, 0))
	require.Equal(t, []int32{0, 1, 2, 3}, near.Cells)
	unlimited := alongARoad(5, 0).Survey(110, 0, 0)
	require.Equal(t, unlimited.Best[:3], near.Best[:3], "well within range")
	require.InDelta(t, unlimited.Best[3]-36.4, near.Best[3], 0.1, "491 m is nine tenths of the way through the fade")
}

func TestAReceiverFollowsTheCellsAroundIt(t *testing.T) {
	network := alongARoad(20, 500)
	receiver := network.NewReceiver(rand.NewPCG(1, 0), 0)
	var last []int32
	for x := -1500.0; x < 2000; x += 7 {
		hasNewCells := receiver.Move(x, 0, 0)
		require.Equal(t, !slices.Equal(last, receiver.Cells()), hasNewCells)
		last = receiver.Cells()
		require.True(t, len(last) >= 1 && len(last) <= 6, "%d cells at %v m", len(last), x)
		spot := network.Survey(x, 0, 0)
		for slot, cell := range spot.Cells {
			require.Equal(t, spot.Best[slot], receiver.Level(int(cell)))
		}
		require.Zero(t, receiver.SINR(19))
	}
}
