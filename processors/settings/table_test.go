package settings_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/processors/settings"
	"eshop/schemas"
)

func tableOf(t *testing.T, rows ...string) *settings.Table {
	table := new(settings.Table)
	for _, row := range rows {
		record := schemas.Record{Kind: schemas.KindSettings}
		require.NoError(t, json.Unmarshal([]byte(row), &record))
		require.NoError(t, record.Validate())
		table.Add(&record)
	}
	return table
}

var paper = schemas.PaperLabelling(schemas.FromA3)

const ms = time.Millisecond

func TestTheMostParticularRowWinsValueByValue(t *testing.T) {
	table := tableOf(t,
		`{"ue":"u","time_to_trigger_ms":640}`,
		`{"cell":"a","neighbour":"b","individual_offset_db":2,"offset_db":1,"time_to_trigger_ms":80}`,
		`{"cell":"a","offset_db":4,"time_to_trigger_ms":320}`,
		`{"hysteresis_db":0}`,
	)
	elsewhere, _ := table.Resolve("v", "c", 0, paper)
	require.Equal(t, &schemas.Criteria{EventSettings: schemas.EventSettings{OffsetDB: 3, TimeToTrigger: 40 * ms}}, elsewhere)

	inCell, _ := table.Resolve("v", "a", 0, paper)
	require.Equal(t, schemas.EventSettings{OffsetDB: 4, TimeToTrigger: 320 * ms}, inCell.EventSettings)
	require.Equal(t, []schemas.Pair{{Neighbour: "b", OffsetDB: 2 + 3, TimeToTrigger: 80 * ms}}, inCell.Pairs)

	own, _ := table.Resolve("u", "a", 0, paper)
	require.Equal(t, []time.Duration{640 * ms, 640 * ms}, []time.Duration{own.TimeToTrigger, own.PairOf("b").TimeToTrigger})
}

func TestARowHoldsFromItsTimeAndKeepsEarlierValues(t *testing.T) {
	table := tableOf(t, `{"cell":"a","time":"2026-01-01T00:00:01Z","time_to_trigger_ms":0}`, `{"cell":"a","offset_db":-2}`)
	before, until := table.Resolve("u", "a", fixture.At(999), paper)
	require.Equal(t, fixture.At(1000), until)
	require.Equal(t, schemas.EventSettings{OffsetDB: -2, HysteresisDB: 1, TimeToTrigger: 40 * ms}, before.EventSettings)
	after, until := table.Resolve("u", "a", fixture.At(1000), paper)
	require.Equal(t, schemas.MaxTime, until)
	require.Equal(t, schemas.EventSettings{OffsetDB: -2, HysteresisDB: 1}, after.EventSettings)
}

func TestEachCellHasItsOwnEvent(t *testing.T) {
	table := tableOf(t, `{"quantity":"RSRQ","threshold1":-12,"threshold2":-10}`, `{"cell":"a","event":"a3"}`, `{"cell":"b","event":"a3+a5"}`, `{"cell":"c","event":"none"}`)
	for cell, want := range map[string]string{"a": "A3 on RSRQ", "b": "A3+A5 on RSRQ at -12 and -10 dB", "c": "NONE on RSRQ", "d": "A5 on RSRQ at -12 and -10 dB"} {
		criteria, _ := table.Resolve("u", cell, 0, paper)
		require.NoError(t, criteria.Validate())
		require.Equal(t, want, criteria.Event.String())
	}
}

func TestOnlyTheRowsOfAConnectionEndWithIt(t *testing.T) {
	table := tableOf(t,
		`{"ue":"u","offset_db":5}`,
		`{"ue":"u","until_close":true,"offset_db":1,"time_to_trigger_ms":640}`,
		`{"ue":"u","until_close":true,"time":"2026-01-01T00:00:09Z","hysteresis_db":2}`,
		`{"ue":"v","until_close":true,"offset_db":1}`,
	)
	during, _ := table.Resolve("u", "a", fixture.At(0), paper)
	require.Equal(t, schemas.EventSettings{OffsetDB: 5, HysteresisDB: 1, TimeToTrigger: 640 * ms}, during.EventSettings)
	table.Close("u", fixture.At(1000))
	table.Close("v", fixture.At(1000))
	next, _ := table.Resolve("u", "a", fixture.At(9000), paper)
	require.Equal(t, schemas.EventSettings{OffsetDB: 5, HysteresisDB: 2, TimeToTrigger: 40 * ms}, next.EventSettings)
	require.Len(t, table.Records(), 2)
}

func TestAnA5CellDoesNotMakeTheOthersA5(t *testing.T) {
	reportedA5 := paper
	reportedA5.Event.A5 = true
	criteria, _ := tableOf(t, `{"cell":"a","event":"a5"}`, `{"cell":"b","offset_db":0}`).Resolve("u", "b", 0, reportedA5)
	require.Equal(t, &schemas.Criteria{EventSettings: schemas.EventSettings{HysteresisDB: 1, TimeToTrigger: 40 * ms}}, criteria)
	criteria, _ = tableOf(t, `{"cell":"a","event":"a5"}`, `{"event":"a5"}`).Resolve("u", "b", 0, paper)
	require.True(t, criteria.Event.A5)
}

func TestThresholdsOfZeroAreNotTakenForUnknown(t *testing.T) {
	criteria, _ := tableOf(t, `{"quantity":"sinr","threshold1":0,"threshold2":0}`).Resolve("u", "a", 0, paper)
	require.True(t, criteria.Event.HasThresholds())
}

func TestThresholdsAreNotHandedDownToAnotherQuantity(t *testing.T) {
	table := tableOf(t, `{"threshold1":-100,"threshold2":-95}`, `{"cell":"a","quantity":"sinr"}`, `{"cell":"b","quantity":"rsrp"}`)
	onSINR, _ := table.Resolve("u", "a", 0, paper)
	require.Equal(t, schemas.Event{A5: true, Quantity: schemas.SINR}, onSINR.Event)
	onRSRP, _ := table.Resolve("u", "b", 0, paper)
	require.Equal(t, schemas.Event{A5: true, Threshold1: -100, Threshold2: -95}, onRSRP.Event)
}
