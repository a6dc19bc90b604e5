package estimate_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/processors/episodes"
	"eshop/processors/estimate"
	"eshop/processors/labels"
	"eshop/schemas"
)

// truth is a network of cells a, b and c. Cell a gives c an individual offset of 2 dB.
var truth = map[string]estimate.Setting{
	"a": {TimeToTrigger: 160 * time.Millisecond, MarginDB: 3},
	"b": {TimeToTrigger: 480 * time.Millisecond, MarginDB: 5.5},
	"c": {TimeToTrigger: 160 * time.Millisecond, MarginDB: 3},
}

func trueOffset(cell, neighbour string) float64 {
	if cell == "a" && neighbour == "c" {
		return 2
	}
	return 0
}

func settingsFor(cell, neighbour string, settings schemas.Settings) schemas.Record {
	settings.Cell, settings.Neighbour = cell, neighbour
	return schemas.Record{Kind: schemas.KindSettings, Settings: &settings}
}

func trueSettings() []schemas.Record {
	records := []schemas.Record{settingsFor("a", "c", schemas.Settings{IndividualOffsetDB: new(float32(trueOffset("a", "c")))})}
	for cell, setting := range truth {
		offset, timer := float32(setting.MarginDB-1), float32(setting.TimeToTrigger.Milliseconds())
		records = append(records, settingsFor(cell, "", schemas.Settings{OffsetDB: &offset, TimeToTriggerMS: &timer}))
	}
	return records
}

// drives has UEs whose levels wander. Each tests A3 every 10 ms on exact levels, and reports whole dB every 100 ms.
func drives(ues int) (records []schemas.Record) {
	const tickMS, periodMS, endMS = 10, 100, 60_000
	random, cells := rand.New(rand.NewPCG(1, 2)), []string{"a", "b", "c"}
	for number := range ues {
		ue, serving, entered := fmt.Sprint(number), 0, map[int]int{}
		var levels, slopes [3]float64
		for ms := 0; ms < endMS; ms += tickMS {
			var reported []float32
			for i := range levels {
				slopes[i] += 1.5*random.NormFloat64() - 0.02*slopes[i] - 0.02*levels[i]
				levels[i] += slopes[i] * tickMS / 1000
				reported = append(reported, float32(math.Round(levels[i]-90)))
			}
			if ms%periodMS == 0 {
				records = append(records, fixture.Report(ue, ms, cells[serving], reported...))
			}
			setting := truth[cells[serving]]
			for i, cell := range cells {
				since, hasEntered := entered[i]
				switch {
				case levels[i]+trueOffset(cells[serving], cell) <= levels[serving]+setting.MarginDB:
					delete(entered, i)
				case !hasEntered:
					entered[i] = ms
				case ms-since >= int(setting.TimeToTrigger.Milliseconds()):
					records = append(records, fixture.Event(schemas.KindA3, ue, ms, cell))
					serving, entered = i, map[int]int{}
				}
			}
		}
		records = append(records, fixture.Event(schemas.KindClose, ue, endMS, ""))
	}
	return records
}

func collect(source schemas.LabelSource, records ...[]schemas.Record) *estimate.Collector {
	collector := new(estimate.Collector)
	collector.Use(schemas.PaperLabelling(source))
	episodes.NewTable[estimate.Episode]().Walk(fixture.Batch(source, slices.Concat(records...)...), collector)
	return collector
}

func estimated(t *testing.T, records ...[]schemas.Record) *estimate.Network {
	network, err := collect(schemas.FromA3, records...).Estimate()
	require.NoError(t, err)
	return network
}

func TestEachCellsAndPairsSettingsAreFound(t *testing.T) {
	network := estimated(t, drives(20))
	require.Equal(t, truth["a"], network.Setting)
	require.Len(t, network.Cells, len(truth))
	for _, cell := range network.Cells {
		require.Equal(t, truth[cell.ID], cell.Setting, cell.ID)
		require.Greater(t, cell.Confidence, 0.9)
		require.Len(t, cell.Pairs, 2)
		for _, pair := range cell.Pairs {
			require.Equal(t, trueOffset(cell.ID, pair.Neighbour), pair.IndividualOffsetDB, "%s to %s", cell.ID, pair.Neighbour)
		}
	}
}

func TestTheSettingsInForceDoNotSwayTheEstimate(t *testing.T) {
	records := drives(3)
	require.Equal(t, estimated(t, records), estimated(t, trueSettings(), records))
}

func TestACellWithOneHandoverFollowsTheNetworkAndSaysSo(t *testing.T) {
	// A margin that rises evenly fits any timer, each with its own entry margin.
	var lone []schemas.Record
	for step := range 20 {
		report := fixture.Report("lone", 100*step, "d", -90, -200, -200, -86-0.2*float32(step+18))
		lone = append(lone, report)
	}
	lone = append(lone, fixture.Event(schemas.KindA3, "lone", 1910, "a"), fixture.Event(schemas.KindClose, "lone", 2000, ""))
	network := estimated(t, drives(20), lone)
	cell := network.Cells[3]
	require.Equal(t, []any{"d", 1, network.Setting}, []any{cell.ID, cell.Handovers, cell.Setting})
	require.Less(t, cell.Confidence, 0.9)
	require.Greater(t, cell.SpreadDB, network.Cells[0].SpreadDB)
}

// Such a UE's timer starts at the first report above the entry margin, which is half a period after the crossing on average.
func TestAnA3ReportThatEndsItsUEKeepsItsTimer(t *testing.T) {
	const periodMS = 40
	random := rand.New(rand.NewPCG(3, 4))
	for _, timerMS := range []int{40, 80, 160} {
		var records []schemas.Record
		for number := range 30 {
			ue, slope, start := fmt.Sprint(number), 0.05+0.4*random.Float32(), random.Float32()-6
			last := int((2-start)/slope) + 1 + timerMS/periodMS
			for step := range last + 1 {
				records = append(records, fixture.Report(ue, periodMS*step, "a", -90, -90+start+slope*float32(step)))
			}
			records = append(records, fixture.Event(schemas.KindA3, ue, periodMS*last, "b"), fixture.Event(schemas.KindClose, ue, periodMS*last, ""))
		}
		require.EqualValues(t, timerMS, estimated(t, records).Cells[0].TimeToTrigger.Milliseconds())
	}
}

// changeCells returns the records with other cells in each report.
func changeCells(records []schemas.Record, change func([]schemas.Cell) []schemas.Cell) []schemas.Record {
	changed := slices.Clone(records)
	for i := range changed {
		if changed[i].Kind == schemas.KindReport {
			changed[i].Cells, changed[i].ServingCarrier = change(changed[i].Cells), "low"
		}
	}
	return changed
}

func TestAnotherCarrierChangesNothing(t *testing.T) {
	records := drives(3)
	layered := changeCells(records, func(cells []schemas.Cell) (both []schemas.Cell) {
		for _, cell := range cells {
			both = append(both, schemas.Cell{ID: cell.ID, RSRP: -50, Carrier: "high"}, schemas.Cell{ID: cell.ID, RSRP: cell.RSRP, Carrier: "low"})
		}
		return both
	})
	require.Equal(t, estimated(t, records), estimated(t, layered))
}

func TestTheEventsQuantityIsTheOneCompared(t *testing.T) {
	records := drives(3)
	onSINR := changeCells(records, func(cells []schemas.Cell) (moved []schemas.Cell) {
		for _, cell := range cells {
			sinr := schemas.Level{Quantity: schemas.SINR, Beam: schemas.WholeCell, DB: cell.RSRP + 100}
			moved = append(moved, schemas.Cell{ID: cell.ID, RSRP: -80, Carrier: "low", Quality: []schemas.Level{sinr}})
		}
		return moved
	})
	quantity := []schemas.Record{settingsFor("", "", schemas.Settings{Quantity: new(schemas.SINR)})}
	require.Equal(t, estimated(t, records), estimated(t, quantity, onSINR))
}

func TestRowsGiveTheSameEstimateAsRecords(t *testing.T) {
	records := drives(3)
	rows, _ := labels.New(labels.DefaultMaxCountdown).Handle(fixture.Batch(schemas.FromA3, records...))
	var collector estimate.Collector
	var episode estimate.Episode
	for i := range rows {
		collector.Row(&episode, &rows[i])
		if i+1 == len(rows) || rows[i+1].UE != rows[i].UE {
			collector.End(&episode)
			episode = estimate.Episode{}
		}
	}
	network, err := collector.Estimate()
	require.NoError(t, err)
	require.Equal(t, estimated(t, records), network)
}

func TestInferredHandoversGiveNoEstimate(t *testing.T) {
	for _, source := range []schemas.LabelSource{schemas.FromServing, schemas.FromMachine} {
		collector := collect(source, drives(1))
		_, err := collector.Estimate()
		require.ErrorIs(t, err, estimate.ErrNoReports)
		require.Nil(t, collector.Check())
	}
}

func TestCheckNamesTheWrongSetting(t *testing.T) {
	records := drives(20)
	require.True(t, collect(schemas.FromA3, trueSettings(), records).Check().Agrees)

	verdict := collect(schemas.FromA3, trueSettings()[1:], records).Check()
	require.False(t, verdict.Agrees)
	worst := verdict.Examples[0]
	require.Equal(t, []any{"a", "c", 3.0, 1.0}, []any{worst.Cell, worst.Neighbour, worst.Given.MarginDB, worst.Estimated.MarginDB})

	short := []schemas.Record{settingsFor("b", "", schemas.Settings{TimeToTriggerMS: new(float32(320))})}
	verdict = collect(schemas.FromA3, trueSettings(), short, records).Check()
	require.False(t, verdict.Agrees)
	require.Equal(t, []any{"b", truth["b"]}, []any{verdict.Examples[0].Cell, verdict.Examples[0].Estimated})
}

func TestAnyStreamGivesLegalSettings(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		collector := collect(schemas.FromA3, fixture.NetworkStream(t).Records)
		network, err := collector.Estimate()
		require.Equal(t, err != nil, collector.Check() == nil)
		if err != nil {
			return
		}
		for _, cell := range network.Cells {
			all := []estimate.Certainty{cell.Certainty}
			for _, pair := range cell.Pairs {
				require.NotEqual(t, cell.ID, pair.Neighbour)
				all = append(all, pair.Certainty)
			}
			for _, certainty := range all {
				require.True(t, certainty.Confidence >= 0 && certainty.Confidence <= 1+1e-9 && certainty.SpreadDB >= 0 && certainty.Handovers > 0, certainty)
			}
		}
	})
}

func TestTheTableKeepsWhatWasGivenAndIsNotEstimated(t *testing.T) {
	network := estimate.Network{Setting: truth["a"], Cells: []estimate.Cell{
		{ID: "a", Setting: truth["a"], Pairs: []estimate.Pair{{Neighbour: "b"}}},
		{ID: "b", Setting: truth["b"]},
	}}
	two := new(float32(2))
	dated, ofUE := settingsFor("a", "", schemas.Settings{Event: schemas.EventNone, OffsetDB: two}), settingsFor("", "", schemas.Settings{OffsetDB: two})
	dated.Time, ofUE.UE = fixture.At(1500), "u"
	given := estimate.Given{HysteresisDB: 1, Rows: []schemas.Record{
		settingsFor("", "", schemas.Settings{Quantity: new(schemas.SINR), HysteresisDB: two}),
		settingsFor("a", "b", schemas.Settings{Allowed: new(true), IndividualOffsetDB: two}),
		settingsFor("a", "c", schemas.Settings{IndividualOffsetDB: two}),
		settingsFor("b", "", schemas.Settings{HysteresisDB: new(float32(0)), TimeToTriggerMS: two}),
		settingsFor("c", "", schemas.Settings{Threshold1: two, Threshold2: two, TimeToTriggerMS: two}),
		dated, ofUE,
	}}
	var text strings.Builder
	require.NoError(t, network.WriteTable(&text, given))
	require.Equal(t, `cell,neighbour,offset_db,hysteresis_db,time_to_trigger_ms,individual_offset_db,handovers,confidence,spread_db,ue,time,event,quantity,threshold1,threshold2,allowed
,,1,2,160,,0,0,0,,,,,,,
a,,1,2,160,,0,0,0,,,,,,,
a,b,,,,0,0,0,0,,,,,,,
b,,5.5,0,480,,0,0,0,,,,,,,
,,,,,,,,,,,,sinr,,,
a,b,,,,,,,,,,,,,,true
a,c,,,,2,,,,,,,,,,
c,,,,2,,,,,,,,,2,2,
a,,,,,,,,,,`+dated.Time.String()+`,none,,,,
,,2,,,,,,,u,,,,,,
`, text.String())
}

func TestTheTableKeepsEarlyHandover(t *testing.T) {
	network := estimate.Network{Setting: truth["a"], Cells: []estimate.Cell{{ID: "a", Setting: truth["a"]}}}
	given := estimate.Given{HysteresisDB: 1, Rows: []schemas.Record{settingsFor("a", "", schemas.Settings{EarlyShare: new(float32(0.5))})}}
	var text strings.Builder
	require.NoError(t, network.WriteTable(&text, given))
	require.Regexp(t, `(?s),early_share\n.*\na,+0.5\n$`, text.String())
}

func TestTheTable(t *testing.T) {
	network := estimate.Network{
		Setting: truth["a"], Certainty: estimate.Certainty{Handovers: 9, Confidence: 0.666, SpreadDB: 1.5},
		Cells: []estimate.Cell{{
			ID: "007", Setting: estimate.Setting{MarginDB: 20}, Certainty: estimate.Certainty{Handovers: 9, Confidence: 1},
			Pairs: []estimate.Pair{{Neighbour: "=a,b", IndividualOffsetDB: -2, Certainty: estimate.Certainty{Handovers: 4, Confidence: 0.5, SpreadDB: 0.25}}},
		}},
	}
	var text strings.Builder
	require.NoError(t, network.WriteTable(&text, estimate.Given{HysteresisDB: 1}))
	require.Equal(t, `cell,neighbour,offset_db,hysteresis_db,time_to_trigger_ms,individual_offset_db,handovers,confidence,spread_db
,,2,1,160,,9,0.67,1.5
'007,,15,5,0,,9,1,0
'007,"'=a,b",,,,-2,4,0.5,0.25
`, text.String())
}
