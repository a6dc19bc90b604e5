package client_test

import (
	"slices"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"eshop/internal/bus"
	"eshop/internal/bus/broker"
	"eshop/internal/fixture"
	"eshop/processors/labels"
	"eshop/producers/client"
	"eshop/schemas"
)

// publish sends the records in small calls, and returns each UE's rows and the number of dead letters.
func publish(t *testing.T, records []schemas.Record) (rows map[string][]schemas.Row, letters int) {
	server, err := broker.Start(broker.Config{Listen: broker.AnyPort, Store: t.TempDir()}, zerolog.Nop())
	require.NoError(t, err)
	defer server.Close()
	connection, err := client.Connect(t.Context(), server.URL(), "test")
	require.NoError(t, err)
	for some := range slices.Chunk(records, 50) {
		require.NoError(t, connection.Publish(t.Context(), some...))
	}
	connection.Close()

	reader, err := bus.Connect(t.Context(), bus.Config{URL: server.URL(), Namespace: "test"}, zerolog.Nop())
	require.NoError(t, err)
	defer reader.Close()
	rows = map[string][]schemas.Row{}
	for partition := range schemas.Partitions {
		labeller := labels.New(time.Minute)
		require.NoError(t, reader.ReadShard(t.Context(), partition, 0, bus.Endless, func(message bus.Message) error {
			batch, err := message.Batch()
			require.NoError(t, err)
			settled, late := labeller.Handle(batch)
			require.Empty(t, late)
			for _, row := range settled {
				rows[row.UE] = append(rows[row.UE], row)
			}
			return nil
		}))
	}
	require.NoError(t, reader.ReadAll(t.Context(), schemas.Rejects, func(bus.Message) error {
		letters++
		return nil
	}))
	return rows, letters
}

func TestEachUEIsLabelledByItsOwnEventsOrElseItsServingCells(t *testing.T) {
	drives := fixture.Drives(t, 2, 10*time.Second)
	withoutEvents := drives.Records[0].UE
	records := slices.DeleteFunc(drives.Records, func(r schemas.Record) bool { return r.UE == withoutEvents && r.Kind == schemas.KindA3 })
	got, _ := publish(t, records)
	require.Len(t, got, 2)
	for ue, rows := range got {
		source := schemas.FromA3
		if ue == withoutEvents {
			source = schemas.FromServing
		}
		own := slices.DeleteFunc(slices.Clone(records), func(r schemas.Record) bool { return r.UE != ue })
		want, _ := labels.New(time.Minute).Handle(fixture.Batch(source, own...))
		require.True(t, want[0].Labelled())
		fixture.RequireSame(t, want, rows)
	}
}

func TestAHandoverThatTheMachineAndTheFirstEventBothShowCountsOnce(t *testing.T) {
	rows, _ := publish(t, []schemas.Record{
		fixture.Report("u", 0, "", -80, -90), fixture.Report("u", 40, "", -80, -70), fixture.Report("u", 80, "", -80, -70), fixture.Report("u", 120, "", -80, -70),
		fixture.Event(schemas.KindA3, "u", 130, "b"), fixture.Report("u", 160, "", -80, -70), fixture.Event(schemas.KindClose, "u", 160, ""),
	})
	handovers := 0
	for _, row := range rows["u"] {
		handovers += len(row.Handovers)
	}
	require.Equal(t, 1, handovers)
}

func TestAReportFromTomorrowDoesNotMakeTodaysLate(t *testing.T) {
	now := int(schemas.TimeOf(time.Now()).Sub(fixture.At(0)).Milliseconds())
	rows, letters := publish(t, []schemas.Record{
		fixture.Report("u", now, "a", -80), fixture.Report("u", now+23*3600_000, "a", -80), fixture.Report("u", now+40, "a", -80),
		fixture.Event(schemas.KindClose, "u", now+40, ""),
	})
	require.Len(t, rows["u"], 2)
	require.Equal(t, 1, letters)
}

func TestAHandoverThatAReportShowsJustBeforeTheFirstEventCountsOnce(t *testing.T) {
	rows, _ := publish(t, []schemas.Record{
		fixture.Report("u", 0, "a", -80, -70), fixture.Report("u", 40, "b", -80, -70), fixture.Event(schemas.KindA3, "u", 40, "b"), fixture.Event(schemas.KindClose, "u", 40, ""),
	})
	require.Len(t, slices.Concat(rows["u"][0].Handovers, rows["u"][1].Handovers), 1)
}

func TestSettingsChangeUnderLiveTraffic(t *testing.T) {
	var records []schemas.Record
	drive := func(ms int, from, to string) {
		for _, ue := range []string{"u", "v", "w"} {
			records = append(records, fixture.Report(ue, ms, from, -80, -70), fixture.Event(schemas.KindA3, ue, ms+400, to))
		}
	}
	drive(0, "a", "b")
	records = append(records, schemas.Record{Kind: schemas.KindSettings, Settings: &schemas.Settings{TimeToTriggerMS: new(float32(320))}})
	drive(1000, "b", "a")
	for _, ue := range []string{"u", "v", "w"} {
		records = append(records, fixture.Event(schemas.KindClose, ue, 2000, ""))
	}
	rows, _ := publish(t, records)
	require.Len(t, rows, 3)
	for _, own := range rows {
		require.Equal(t, []float64{0.36, 0.08}, []float64{own[0].TEF, own[1].TEF})
	}
}
