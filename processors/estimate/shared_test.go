package estimate_test

import (
	"encoding/csv"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/processors/episodes"
	"eshop/processors/estimate"
	"eshop/producers/feed"
	"eshop/schemas"
)

// collectShared reads a feed of outside data under the settings records.
func collectShared(t *testing.T, name string, settings ...schemas.Record) *estimate.Collector {
	opened, err := feed.Open(t.Context(), []string{fixture.Shared(t, name)}, feed.Options{})
	require.NoError(t, err)
	defer opened.Close()
	collector, table := new(estimate.Collector), episodes.NewTable[estimate.Episode]()
	table.Walk(fixture.Batch(schemas.FromA3, settings...), collector)
	require.NoError(t, opened.Produce(t.Context(), func(batch *schemas.Batch) error {
		table.Walk(batch, collector)
		return nil
	}))
	return collector
}

// sharedSettings reads a settings table of outside data.
func sharedSettings(t *testing.T, name string) (records []schemas.Record) {
	file, err := os.Open(fixture.Shared(t, name))
	require.NoError(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	require.NoError(t, err)
	for _, row := range rows[1:] {
		fields := map[string]string{}
		for i, column := range rows[0] {
			fields[column] = row[i]
		}
		record := schemas.Record{Kind: schemas.KindSettings, UE: fields["ue"], Settings: &schemas.Settings{Cell: fields["cell"], Neighbour: fields["neighbour"]}}
		if fields["time"] != "" {
			require.NoError(t, record.Time.UnmarshalText([]byte(fields["time"])))
		}
		for _, number := range schemas.SettingNumbers {
			if fields[number.Name] != "" {
				value, err := strconv.ParseFloat(fields[number.Name], 32)
				require.NoError(t, err)
				*number.Field(record.Settings) = new(float32(value))
			}
		}
		records = append(records, record)
	}
	return records
}

const metroCells, railRides = "reference/metro-cells.csv", "feeds/rail-nr/rides.parquet"

func TestMetroTimersAreFoundWithHonestConfidence(t *testing.T) {
	truth := map[string]time.Duration{}
	for _, record := range sharedSettings(t, metroCells) {
		if record.Neighbour == "" {
			truth[record.Cell] = time.Duration(*record.TimeToTriggerMS) * time.Millisecond
		}
	}
	for _, name := range []string{"reference/metro-train.parquet", "reference/metro-test.parquet"} {
		network, err := collectShared(t, name).Estimate()
		require.NoError(t, err)
		var busy, busyRight, right, expected float64
		for _, cell := range network.Cells {
			var isRight float64
			if cell.TimeToTrigger == truth[cell.ID] {
				isRight = 1
			}
			right += isRight
			expected += cell.Confidence
			if cell.Handovers >= 30 {
				busy++
				busyRight += isRight
			}
		}
		require.Greater(t, busy, 40.0, name)
		require.GreaterOrEqual(t, busyRight/busy, 0.95, name)
		require.InEpsilon(t, right, expected, 0.03, name)
	}
}

func TestSharedFeedsAgreeOnlyWithTheirOwnSettings(t *testing.T) {
	for name, table := range map[string]string{"reference/metro-test.parquet": metroCells, railRides: "feeds/rail-nr/settings.csv"} {
		// Before a ride's first row, its source takes these as the likelier.
		general := settingsFor("", "", schemas.Settings{HysteresisDB: new(float32(0)), TimeToTriggerMS: new(float32(320))})
		require.True(t, collectShared(t, name, append(sharedSettings(t, table), general)...).Check().Agrees, name)
		require.True(t, collectShared(t, name, sharedSettings(t, table)...).Check().Agrees, name)
		require.False(t, collectShared(t, name).Check().Agrees, name)
	}
	for _, scene := range []string{"los", "nlos", "city"} {
		require.True(t, collectShared(t, "reference/"+scene+"-test.parquet").Check().Agrees, scene)
	}
}

func TestOneWrongCellOfMetroIsNamed(t *testing.T) {
	settings := sharedSettings(t, metroCells)
	require.True(t, collectShared(t, "reference/metro-train.parquet", settings...).Check().Agrees)
	*settings[0].TimeToTriggerMS /= 2
	verdict := collectShared(t, "reference/metro-train.parquet", settings...).Check()
	require.False(t, verdict.Agrees)
	require.Equal(t, settings[0].Cell, verdict.Examples[0].Cell)
}
