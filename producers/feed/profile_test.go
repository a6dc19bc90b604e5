package feed_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/producers/feed"
	"eshop/schemas"
)

const settingsHeader = "time,ue,serving,cell,rsrp,event,time_to_trigger_ms,threshold1_dbm,threshold2_dbm\n"

// The rows of a UE that changes from cell a to b, and of one that stays in a.
func moving(ue string) string { return staying(ue) + "12:00:02," + ue + ",b,b,-80,,,,\n" }

func staying(ue string) string { return "12:00:00," + ue + ",a,a,-80,,,,\n" }

// eventRow ends in the row's event and its three settings.
func eventRow(ue string, second int, end string) string {
	return fmt.Sprintf("12:00:%02d,%s,a,b,,%s\n", second, ue, end)
}

// labellings spells each UE's as "source event time-to-trigger".
func labellings(t *testing.T, choices feed.Choices, paths ...string) map[string]string {
	t.Helper()
	opened, err := feed.Open(t.Context(), paths, feed.Options{Choices: choices})
	require.NoError(t, err)
	defer opened.Close()
	byUE := map[string]string{}
	require.NoError(t, opened.Produce(t.Context(), func(batch *schemas.Batch) error {
		for _, record := range batch.Records {
			byUE[record.UE] = fmt.Sprint(batch.Labelling.Source, " ", batch.Labelling.Event, " ", batch.Labelling.TimeToTrigger)
		}
		return nil
	}))
	return byUE
}

func TestEachUEIsLabelledByItsOwnRows(t *testing.T) {
	rows := moving("with a3") + eventRow("with a3", 1, "A3,,,") +
		moving("with a5") + eventRow("with a5", 1, "A5,,-95,-90") +
		moving("with a bad a3") + eventRow("with a bad a3", 1, "A3,9999,,") +
		moving("with serving") +
		"12:00:00,with levels,,a,-80,,,,\n"
	require.Equal(t, map[string]string{
		"with a3":       "a3 A3 40ms",
		"with a5":       "a3 A5 at -95 and -90 dBm 40ms",
		"with a bad a3": "serving A3 40ms",
		"with serving":  "serving A3 40ms",
		"with levels":   "machine A3 40ms",
	}, labellings(t, feed.Choices{}, fixture.File(t, "feed.csv", settingsHeader+rows)))
}

func TestEachUEHasItsOwnSettings(t *testing.T) {
	for name, c := range map[string]struct {
		rows string
		want map[string]string
	}{
		"on event rows": {
			moving("u") + eventRow("u", 1, "A3,40,,") + moving("v") + eventRow("v", 1, "A3,,,") + eventRow("v", 3, "A3,320,,") + staying("w"),
			map[string]string{"u": "a3 A3 40ms", "v": "a3 A3 320ms", "w": "serving A3 40ms"},
		},
		"on any row of a report": {
			"12:00:00,u,a,a,-80,,160,,\n12:00:00,v,a,a,-80,,,,\n12:00:00,v,a,b,-80,,320,,\n",
			map[string]string{"u": "serving A3 160ms", "v": "serving A3 320ms"},
		},
		"thresholds": {
			moving("u") + eventRow("u", 1, "A5,,-95,-90") + moving("v") + eventRow("v", 1, "A5,,-99,-90") + staying("w"),
			map[string]string{"u": "a3 A5 at -95 and -90 dBm 40ms", "v": "a3 A5 at -99 and -90 dBm 40ms", "w": "serving A5 40ms"},
		},
		"or else its file's": {
			moving("u") + eventRow("u", 1, "A3,320,,") + moving("v"),
			map[string]string{"u": "a3 A3 320ms", "v": "serving A3 320ms"},
		},
		"and its file's event, if it has no handover": {
			moving("u") + eventRow("u", 1, "A5,64,-95,-90") + moving("v") + staying("w"),
			map[string]string{"u": "a3 A5 at -95 and -90 dBm 64ms", "v": "serving A3 40ms", "w": "serving A5 at -95 and -90 dBm 64ms"},
		},
	} {
		require.Equal(t, c.want, labellings(t, feed.Choices{}, fixture.File(t, "feed.csv", settingsHeader+c.rows)), name)
	}
}

func TestAUEThatNeverReportsItsConfiguredEventHasNoHandover(t *testing.T) {
	const table = "time,ue,serving,cell,rsrp,configured_event\n12:00:00,u,a,a,-80,\n12:00:00,u,a,b,-80,A5\n12:00:01,u,b,b,-80,\n"
	require.Equal(t, map[string]string{"u": "a3 A5 40ms"}, labellings(t, feed.Choices{}, fixture.File(t, "feed.csv", table)))
}

func TestAMappedTableStatesItsSettingsToo(t *testing.T) {
	m := parsed(t, "time: t\nserving: pci\nmeasurements: {cell: pci, rsrp: level}")
	path := fixture.File(t, "u.csv", "t,pci,level,Time to trigger (ms)\n1767225600,1,-80,320\n")
	require.Equal(t, 320*time.Millisecond, mustRead(t, m, path).Labelling.TimeToTrigger)
}

func TestASettingThatCannotBeKnownIsRefused(t *testing.T) {
	path := fixture.File(t, "feed.csv", settingsHeader+eventRow("v", 1, "A3,40,,")+eventRow("w", 1, "A3,320,,")+moving("u"))
	_, err := tryRead(t, feed.Options{}, path)
	require.Regexp(t, `the UE at .*line 4 states no time_to_trigger_ms, .* --time-to-trigger`, err)
	require.Contains(t, labellings(t, feed.Choices{TimeToTrigger: new(80 * time.Millisecond)}, path)["u"], "80ms")
}

func TestAUEsChangingSettingBecomesRecords(t *testing.T) {
	rows := moving("u") + eventRow("u", 5, "A3,320,,") + eventRow("u", 3, "A3,320,,") + eventRow("u", 1, "A3,80,,") + eventRow("u", 4, "A5,640,,")
	path := fixture.File(t, "feed.csv", settingsHeader+rows)
	got := mustRead(t, nil, path)
	require.Equal(t, 80*time.Millisecond, got.Labelling.TimeToTrigger)
	require.Equal(t, []string{`u 12:00:03 {"time_to_trigger_ms":320,"until_close":true}`}, settingsIn(got.Records))
	for i, record := range got.Records {
		if record.Kind == schemas.KindSettings {
			require.Equal(t, []any{schemas.KindA3, record.Time}, []any{got.Records[i+1].Kind, got.Records[i+1].Time})
		}
	}

	chosen := read(t, feed.Options{Choices: feed.Choices{TimeToTrigger: new(160 * time.Millisecond)}}, path)
	require.Equal(t, 160*time.Millisecond, chosen.Labelling.TimeToTrigger)
	require.Empty(t, settingsIn(chosen.Records))

	got = mustRead(t, nil, fixture.File(t, "feed.csv", settingsHeader+moving("u")+eventRow("u", 1, "A5,,-95,-90")+eventRow("u", 3, "A5,,-95,-80")))
	require.Equal(t, []string{`u 12:00:03 {"threshold1":-95,"threshold2":-80,"until_close":true}`}, settingsIn(got.Records))
}

func TestALiveRowWithAnotherSettingBecomesARecord(t *testing.T) {
	const event = `{"kind":"a3","ue":%q,"time":%q,"target":"b","time_to_trigger_ms":%d}`
	changes := []string{`u 00:00:02 {"time_to_trigger_ms":40,"until_close":true}`, `u 00:00:06 {"time_to_trigger_ms":320,"until_close":true}`}
	for choice, want := range map[*time.Duration][]string{nil: changes, new(320 * time.Millisecond): nil} {
		w := newWireWith(t, feed.Options{Choices: feed.Choices{TimeToTrigger: choice}}, 0)
		for i, ms := range []int{320, 40, 40, 320} {
			w.send(0, fmt.Sprintf(event, "u", fixture.At(2000*i), ms))
			w.send(0, fmt.Sprintf(event, "v", fixture.At(2000*i), 320))
		}
		batches, letters := w.Release(wall(0), true)
		require.Empty(t, letters)
		require.Equal(t, want, settingsIn(recordsOf(t, batches)))
		require.Equal(t, 320*time.Millisecond, batches[len(batches)-1].Labelling.TimeToTrigger)
	}
}

func TestAFollowedFileGivesEachUETheSettingsThatTheWholeFileDoes(t *testing.T) {
	byUE := func(batches []*schemas.Batch) map[string][]string {
		lines := map[string][]string{}
		for _, batch := range batches {
			for _, record := range batch.Records {
				if record.Kind != schemas.KindClose {
					line := fmt.Sprint(record.Kind, record.Time, batch.Labelling, settingsIn([]schemas.Record{record}))
					lines[record.UE] = append(lines[record.UE], line)
				}
			}
		}
		return lines
	}
	fixture.Check(t, func(rt *rapid.T) {
		rows := "time,ue,serving,cell,rsrp,time_to_trigger_ms,offset_db\n"
		for second := range rapid.IntRange(1, 20).Draw(rt, "rows") {
			ue := rapid.SampledFrom([]string{"u", "v", "w"}).Draw(rt, "ue")
			timeToTrigger := rapid.SampledFrom([]int{40, 320}).Draw(rt, "time-to-trigger")
			rows += fmt.Sprintf("%d,%s,a,a,-80,%d,%d\n", 1767225600+second, ue, timeToTrigger, rapid.IntRange(2, 3).Draw(rt, "offset"))
		}
		opened, err := feed.Open(t.Context(), []string{fixture.File(t, "feed.csv", rows)}, feed.Options{})
		require.NoError(rt, err)
		defer opened.Close()
		var whole []*schemas.Batch
		require.NoError(rt, opened.Produce(t.Context(), func(batch *schemas.Batch) error {
			whole = append(whole, batch)
			return nil
		}))

		follower := feed.Follower{Live: newFollowed(t)}
		require.NoError(rt, follower.Grow(rows, wall(60_000)))
		followed, _ := follower.Release(wall(60_000), true)
		require.Equal(rt, byUE(whole), byUE(followed))
	})
}

func TestAWrittenTableKeepsItsMaximumGap(t *testing.T) {
	batch := fixture.Drives(t, 2, time.Second)
	batch.Labelling.MaxGap = time.Minute
	for _, name := range []string{"feed.csv", "feed.parquet", "feed.jsonl"} {
		path := filepath.Join(t.TempDir(), name)
		writer, err := feed.Create(path)
		require.NoError(t, err)
		require.NoError(t, errors.Join(writer.Write(batch), writer.Commit()))
		got := read(t, feed.Options{}, path)
		require.Equal(t, time.Minute, got.Labelling.MaxGap, name)
		require.Empty(t, got.Doubts, name)

		chosen := read(t, feed.Options{Choices: feed.Choices{MaxGap: time.Hour}}, path)
		require.Equal(t, time.Hour, chosen.Labelling.MaxGap, name)
	}
}
