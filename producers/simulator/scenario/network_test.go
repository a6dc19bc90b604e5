package scenario_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/producers/simulator/scenario"
	"eshop/schemas"
)

func complete(t require.TestingT, file string) *scenario.Scenario {
	scene, err := scenario.Parse("test", []byte(file))
	require.NoError(t, err)
	return new(scene.Complete())
}

func TestALayoutKeepsItsSitesApartAndItsStreetsAmongThem(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		grid, count := rapid.SampledFrom([]string{"hexagonal", "streets"}).Draw(t, "grid"), rapid.IntRange(1, 60).Draw(t, "sites")
		jitter := rapid.SampledFrom([]float64{0, 0.1, 0.4}).Draw(t, "jitter")
		scene := complete(t, fmt.Sprintf("layout: {grid: %s, sites: %d, spacing: 200, jitter: %v}", grid, count, jitter))
		require.Len(t, scene.Sites, count)
		require.Equal(t, *scene, scene.Complete(), "completing it again")
		nearest := func(x, y float64, sites []scenario.Site) float64 {
			least := math.Inf(1)
			for _, site := range sites {
				least = min(least, math.Hypot(site.X-x, site.Y-y))
			}
			return least
		}
		for i, site := range scene.Sites[1:] {
			require.InDelta(t, 200, nearest(site.X, site.Y, scene.Sites[:i+1]), 2*200*jitter+1e-6)
		}
		streets := scene.Routes[0].Streets
		for _, x := range streets.X {
			for _, y := range streets.Y {
				require.Less(t, nearest(x, y, scene.Sites), 200*(1+jitter))
			}
		}
	})
}

func TestAFilesChoiceReplacesItsBasesAlternative(t *testing.T) {
	require.Len(t, complete(t, "{base: region, layout: {sites: 7}}").Sites, 7)
	require.Len(t, complete(t, "{base: region, sites: [{x: 0, y: 0}]}").Sites, 1)
	require.Len(t, complete(t, "{base: region, second_carrier: {carrier_ghz: 0}}").Carriers(), 1)
	report := complete(t, "{base: region, report: {period: 80ms}}").Report
	require.True(t, report.Period == 80*time.Millisecond && report.Periods == nil && report.EventsOnly == 0)
}

func TestDrawnSettings(t *testing.T) {
	scene := complete(t, "base: region")
	records := scene.SettingsRecords()
	cells, offsets := 0, map[[2]string]float32{}
	for _, record := range records {
		require.NoError(t, record.Validate())
		if record.Neighbour != "" {
			offsets[[2]string{record.Cell, record.Neighbour}] = *record.IndividualOffsetDB
			continue
		}
		cells++
		require.Contains(t, scene.Settings.RandomCells.OffsetDB, *record.OffsetDB)
		require.Contains(t, scene.Settings.RandomCells.TimeToTrigger, time.Duration(*record.TimeToTriggerMS)*time.Millisecond)
	}
	require.InDelta(t, 0.8*300, cells, 20)
	require.InEpsilon(t, 0.2*300*20, len(offsets), 0.2, "a cell has about 20 neighbours")
	for pair, offset := range offsets {
		require.Equal(t, -offset, offsets[[2]string{pair[1], pair[0]}])
	}
	require.Equal(t, records, complete(t, "base: region").SettingsRecords())
	require.NotEqual(t, records, complete(t, "{base: region, site_seed: 2}").SettingsRecords())

	for i, record := range new(scene.WithHysteresis(0)).SettingsRecords() {
		want := *records[i].Settings
		want.HysteresisDB = nil
		require.Equal(t, want, *record.Settings)
	}
}

func TestAListedRowOverridesTheDraw(t *testing.T) {
	records := complete(t, "settings: {random_cells: {offset_db: 1, hysteresis_db: 2}, rows: [{cell: 2, offset_db: 5}]}").SettingsRecords()
	require.Len(t, records, 3)
	require.Equal(t, &schemas.Settings{Cell: "2", OffsetDB: new(float32(5)), HysteresisDB: new(float32(2))}, records[1].Settings)
}

func TestABadNetworkNamesItsLine(t *testing.T) {
	const rows = "settings:\n  rows:\n  - {cell: 1, offset_db: 1}\n  - "
	for _, test := range [][2]string{
		{rows + "{cell: 9}", `line 4: settings.rows[2].cell must be a cell of the first carrier, not "9"`},
		{rows + "{cell: 1, neighbour: 4}\nsecond_carrier: {carrier_ghz: 2}", "line 4: settings.rows[2].neighbour must be a cell of the first carrier"},
		{rows + "{cell: 1}", "line 4: settings.rows[2] is for the same cell and neighbour as row 1"},
		{rows + "{offset_db: 1}", "line 4: settings.rows[2] needs a cell or a neighbour"},
		{rows + "{cell: 2, individual_offset_db: 1}", "line 4: settings.rows[2] is wrong: individual_offset_db and allowed need a neighbour"},
		{rows + "{cell: 2, event: a5}", "line 4: settings.rows[2] needs threshold1 and threshold2"},
		{rows + "{cell: 2, quantity: sinr}", "line 4: settings.rows[2].quantity is sinr, which needs report.rsrq_and_sinr"},
		{"settings:\n  random_cells: {time_to_trigger: [40ms, 50ms]}", "line 2: settings.random_cells.time_to_trigger[2] must be one of"},
		{"\nlayout: {sites: 9}", "line 2: layout needs sites and spacing"},
		{"layout: {sites: 5001, spacing: 100}", "line 1: layout.sites must be a whole number from 1 to 5000"},
		{"layout: {sites: 5000, spacing: 10000}", "line 1: layout reaches more than 100 km"},
		{"sites: [{x: 0, y: 0}]\nlayout: {sites: 9, spacing: 100}", "line 2: layout cannot go with sites"},
		{"base: region\nradio:\n  range: 9000", "line 3: radio.range puts 300 cells within range of one site; it may put 256"},
		{"radio: {range: 5}", "line 1: radio.range must be from 50"},
		{"report:\n  periods:\n  - 40ms\n  - 45ms", "line 4: report.periods[2] must be a multiple of measurement.ssb_period"},
		{"report: {period: 40ms, periods: [40ms]}", "line 1: report.periods cannot go with report.period"},
		{"\nsecond_carrier: {power_dbm: 40}", "line 2: second_carrier needs carrier_ghz"},
		{"second_carrier: {carrier_ghz: 0.1}", "line 1: second_carrier must have a carrier_ghz from 0.5 to 100"},
		{"second_carrier:\n  carrier_ghz: 28", "line 2: second_carrier.carrier_ghz must differ from radio.carrier_ghz"},
		{"second_carrier:\n  carrier_ghz: 2\n  sites: [{x: 0, y: 0, cells: [{id: 1, bearing: 0}]}]", "line 3: second_carrier.sites[1].cells[1].id must differ"},
	} {
		_, err := scenario.Parse("bad", []byte(test[0]))
		require.ErrorContains(t, err, test[1], test[0])
	}
}
