package feed_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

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
	chosen := feed.Choices{TimeToTrigger: new(80 * time.Millisecond)}
	for want, rows := range map[string]string{
		`one UE has time_to_trigger_ms 40 at .*line 4, and 320 at .*line 5; .* --time-to-trigger`: moving("u") + eventRow("u", 1, "A3,40,,") + eventRow("u", 3, "A3,320,,"),
		`the UE at .*line 4 states no time_to_trigger_ms, .* --time-to-trigger`:                   eventRow("v", 1, "A3,40,,") + eventRow("w", 1, "A3,320,,") + moving("u"),
	} {
		path := fixture.File(t, "feed.csv", settingsHeader+rows)
		_, err := tryRead(t, feed.Options{}, path)
		require.Regexp(t, want, err)
		require.Contains(t, labellings(t, chosen, path)["u"], "80ms")
	}
	_, err := tryRead(t, feed.Options{}, fixture.File(t, "feed.csv", settingsHeader+moving("u")+eventRow("u", 1, "A5,,-95,-90")+eventRow("u", 3, "A5,,-95,-80")))
	require.Regexp(t, `threshold2_dbm -90 at .* --threshold2`, err)
}

func TestALiveRowWithAnotherSettingIsSetAside(t *testing.T) {
	const event = `{"kind":"a3","ue":"u","time":%q,"target":"b","time_to_trigger_ms":%d}`
	for choice, want := range map[*time.Duration][]string{nil: {"2 another setting"}, new(160 * time.Millisecond): nil} {
		w := newWireWith(t, feed.Options{Choices: feed.Choices{TimeToTrigger: choice}}, 0)
		for i, ms := range []int{320, 40, 320} {
			w.send(0, fmt.Sprintf(event, fixture.At(2000*i), ms))
		}
		_, letters := w.Release(wall(0), true)
		var reasons []string
		for _, letter := range letters {
			require.Contains(t, letter.Detail, "--time-to-trigger")
			reasons = append(reasons, fmt.Sprint(letter.Sequence, " ", letter.Reason))
		}
		require.Equal(t, want, reasons)
	}
}
