package scenario_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/producers/simulator/radio"
	"eshop/producers/simulator/scenario"
)

func TestTheBuiltInScenarios(t *testing.T) {
	for _, name := range scenario.BuiltIns {
		text, _ := scenario.Text(name)
		copied, err := scenario.Parse(name, text)
		require.NoError(t, err)
		require.Equal(t, scenario.BuiltIn(name), copied, "a copy of its file is the same")
	}
	paper := scenario.BuiltIn(scenario.PaperNLOS).Handover
	require.Equal(t, []time.Duration{15e6, 35e6, 15e6, 35e6}, []time.Duration{paper.IntraGNB.Total(0), paper.IntraGNB.Total(1), paper.InterGNB.Total(0), paper.InterGNB.Total(1)})
}

func TestAFileChangesItsBase(t *testing.T) {
	const file = "\ufeff# mine\r\nBase: City\r\nradio: {Environment: UMa, blockers: no}\r\nevent:\r\n  Time-to-trigger: 64 ms\r\n" +
		"sites:\r\n- {x: 010, y: 1e2, gnb: g, cells: [{id: 007, bearing: 90}, {bearing: 270}]}\r\n- {x: 0, y: 0}\r\n---\r\n"
	scene, err := scenario.Parse("mine", []byte(file))
	require.NoError(t, err)
	want := scenario.BuiltIn(scenario.City)
	want.Name, want.Base, want.Radio.Environment, want.Radio.Blockers, want.Event.TimeToTrigger = "mine", "city", radio.UMa, false, 64*time.Millisecond
	want.Sites = []scenario.Site{
		{X: 10, Y: 100, Height: 25, GNB: "g", Cells: []scenario.Cell{{ID: "007", Bearing: 90}, {ID: "2", Bearing: 270}}},
		{Height: 25, GNB: "site 2", Cells: []scenario.Cell{{ID: "3"}, {ID: "4", Bearing: 120}, {ID: "5", Bearing: 240}}},
	}
	require.Equal(t, want.Complete(), scene.Complete())
}

func TestABadFileNamesItsFieldAndWhatItMayHold(t *testing.T) {
	for file, want := range map[string]string{
		"# nothing":                                      "it is empty",
		"- 1":                                            "line 1: the file must hold fields",
		"radio:\n\tload: 1":                              "line 2: found character that cannot start any token",
		"base: city\n---\nbase: city":                    "more than one document",
		"base: town":                                     `line 1: base must be one of paper-los, paper-nlos, city, region, not "town"`,
		"\nradoi: {}":                                    `line 2: the file has no field "radoi"; it may have base, site_seed, sites, layout, routes, radio,`,
		"radio: umi":                                     `line 1: radio must hold fields, as in "environment: ..."`,
		"radio: {load: 1, Load: 0}":                      "line 1: radio has load twice",
		"radio:\n  environment: rural":                   `line 2: radio.environment must be one of umi, uma, not "rural"`,
		"radio: {carrier_ghz: 28000}":                    `radio.carrier_ghz must be a number from 0.5 to 100, not "28000"`,
		"radio: {load: .nan}":                            "radio.load must be a number from 0 to 1",
		"radio: {load: NaN}":                             "radio.load must be a number from 0 to 1",
		"radio:\n  load: 0,5":                            `radio.load must be a number from 0 to 1, not "0,5"`,
		"radio:\n  load:":                                `radio.load must be a number from 0 to 1, not ""`,
		"radio: {blockers: some}":                        "radio.blockers must be true or false",
		"radio: {blockers: ~}":                           "radio.blockers must be true or false",
		"radio: {antenna: {rows: 2.5}}":                  "radio.antenna.rows must be a whole number from 1 to 32",
		"radio: {antenna: {azimuths: []}}":               "radio.antenna.azimuths must be a list of 1 to 16 entries",
		"event: {time_to_trigger: 50ms}":                 "event.time_to_trigger must be one of 0s, 40ms, 64ms,",
		"handover: {execution: 40}":                      "handover.execution must be a duration with its unit, from 1ms to 10s",
		"event: {kind: a5}":                              "event a5 needs threshold1_dbm and threshold2_dbm, each from -156 to -30",
		"event: {threshold1_dbm: -90}":                   "event.kind must be a5",
		"report: {period: 25ms}":                         "report.period must be a multiple of measurement.ssb_period (10ms)",
		"sites: [{x: 0, y: 0}, {x: 1}]":                  "line 1: sites[2] needs y",
		"routes: [{speed: 1}]":                           "routes[1] must have one of circle, streets and path",
		"handover: {monitoring: {qin_db: -9}}":           "qin_db must be from qout_db (-8) to 30",
		"routes: [{speed: [9, 1], circle: {radius: 5}}]": "routes[1].speed must be one value, or [least, most]",
		"routes: [{speed: 200, circle: {radius: 5}}]":    "routes[1].speed must be a number from 0 to 150",
		"routes: [{speed: 1, path: [{x: 1, y: 1}, {x: 1, y: 1}]}]":                                                                "routes[1].path must be at least 1 m long",
		"routes: [{speed: 1, streets: {x: 0, y: [0, 100], block: 50}}]":                                                           "routes[1].streets.x and y must each be [least, most]",
		"sites: [{x: 0, y: 0, cells: [{id: 2, bearing: 0}, {bearing: 9}]}]":                                                       `sites[1].cells[2].id must differ from every other cell's, but "2" comes twice`,
		"sites: [{x: 0, y: 0, cells: [{bearing: 0}]}]":                                                                            "sites must have 2 to 256 cells in all, not 1",
		"sites: [" + strings.Repeat("{x: 0, y: 0},", 86) + "]":                                                                    "sites must have 2 to 256 cells in all, not 258",
		"sites: [{x: 0, y: 0, cells: [{id: 7.0, bearing: 0}]}]":                                                                   "sites[1].cells[1].id must be text that a table keeps as it is",
		"radio: {ue_height: 12}":                                                                                                  "sites[1].height must be above radio.ue_height (12)",
		"radio: {antenna: {azimuths: &a [1,2,3,4,5,6,7,8,9], elevations: *a}}":                                                    "radio.antenna has 81 beams",
		"routes: [&r {speed: 1, path: [&p {x: 0, y: 0}" + strings.Repeat(", *p", 9999) + "]}" + strings.Repeat(", *r", 999) + "]": "more than 1048576 values",
		strings.Repeat("#", 1<<20+1):                                                                                              "larger than 1048576 bytes",
	} {
		_, err := scenario.Parse("bad", []byte(file))
		require.ErrorContains(t, err, want, "%.100s", file)
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range scenario.BuiltIns {
		text, _ := scenario.Text(name)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if scene, err := scenario.Parse("fuzzed", text); err == nil {
			require.NoError(t, scene.Complete().Validate())
		}
	})
}
