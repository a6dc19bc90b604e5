package producers_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/producers"
	"eshop/schemas"
)

func settingsFrom(from schemas.Time) schemas.Record {
	return schemas.Record{Kind: schemas.KindSettings, Time: from, Settings: &schemas.Settings{Cell: "a", OffsetDB: new(float32(1))}}
}

func TestSettingsNeitherStartNorHoldUpRealTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := schemas.TimeOf(time.Now())
		source := fixture.Batch(schemas.FromA3,
			settingsFrom(0), settingsFrom(fixture.At(9000)), fixture.Report("u", 0, "a"),
			settingsFrom(0), settingsFrom(fixture.At(7000)), fixture.Report("u", 40, "a"))
		var times []schemas.Time
		for _, record := range fixture.Collect(t, producers.RealTime{Source: fixture.Cut(source, 1)}).Records {
			times = append(times, record.Time)
		}
		require.Equal(t, []schemas.Time{0, start.Add(9 * time.Second), start, 0, start.Add(7 * time.Second), start.Add(40 * time.Millisecond)}, times)
		require.Equal(t, start.Add(40*time.Millisecond), schemas.TimeOf(time.Now()), "the fake clock")
	})
}

func TestOnlyKeepsTheSettingsForAll(t *testing.T) {
	source := fixture.Batch(schemas.FromA3, settingsFrom(0), fixture.Report("u", 0, "a"), fixture.Report("v", 0, "a"))
	kept := fixture.Collect(t, producers.Only{Source: producers.Batches{source}, UEs: map[string]bool{"u": true}})
	require.Equal(t, source.Records[:2], kept.Records)
}
