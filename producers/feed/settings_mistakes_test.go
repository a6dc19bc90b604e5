package feed_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/producers/feed"
)

func TestASettingsRowWithABrokenKeyOrTimerIsADeadLetter(t *testing.T) {
	const table = "time,ue,serving,cell,rsrp,event,neighbour,target,neighbor,time_to_trigger_ms\n12:00:00,u,a,a,-80,,,,,\n,,a,a,,settings,,,,320\n"
	for row, want := range map[string]string{
		",,z,,,settings,,,,640":      `give "z" as cell`,
		",,z,a,,settings,,,,640":     `give "z" as cell`,
		",,,a,,settings,,y,,640":     `give "y" as neighbour`,
		",,,a,,settings,,,y,640":     `give "y" as neighbour`,
		",,,#N/A,,settings,,,,640":   "a spreadsheet's error",
		",,,a,,settings,#REF!,,,640": "a spreadsheet's error",
		",,,*,,settings,,,,640":      "leave the field empty",
		`,,,a,,settings,,,,"1,280"`:  "thousands separator",
	} {
		got := read(t, feed.Options{}, fixture.File(t, "feed.csv", table+row+"\n"))
		require.Equal(t, []string{` 00:00:00 {"cell":"a","time_to_trigger_ms":320}`}, settingsIn(got.Records), row)
		require.Len(t, got.letters, 1, row)
		require.Contains(t, got.letters[0].Detail, want)
	}
}

func TestASettingsMessageWithABrokenKeyIsADeadLetterEachTime(t *testing.T) {
	const sound = `{"kind":"settings","version":1,"cell":"a","serving":"a","cel":null,"offset_db":1}`
	for message, want := range map[string]string{
		`{"kind":"settings","cel":"97","offset_db":2}`:              `"cel" is not a field`,
		`{"kind":"settings","serving":"z","offset_db":2}`:           `give "z" as cell`,
		`{"kind":"settings","cell":"a","target":"y","offset_db":2}`: `give "y" as neighbour`,
	} {
		w := newWire(t, 0)
		w.send(0, message)
		w.send(0, "["+message+","+sound+"]")
		batches, letters := w.Release(wall(0), true)
		require.Equal(t, []string{` 00:00:00 {"cell":"a","offset_db":1}`}, settingsIn(recordsOf(t, batches)), message)
		require.Len(t, letters, 2, message)
		require.Contains(t, letters[1].Detail, want)
	}
}

func TestATablesLikelyMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"cell,neighbour,offset_db\na,#N/A,3\n":       "line 2: .*spreadsheet's error",
		"ue,offset_db\n#REF!,3\n":                    "line 2: .*spreadsheet's error",
		"time,offset_db\n#VALUE!,3\n":                "line 2: .*spreadsheet's error",
		"ue,offset_db,until_close\nu,3,#N/A\n":       "line 2: .*spreadsheet's error",
		"cell,offset_db,event\na,1,\n#N/A,3\n":       "line 3: 2 fields",
		"cell,time_to_trigger_ms\na,\"1,280\"\n":     "line 2: .*1.28, .*thousands separator.*seconds",
		"cell;time_to_trigger_ms\na;1.000\n":         "line 2: .*thousands separator",
		"cell,time_to_trigger_ms\na,0.32\n":          "line 2: .*seconds",
		"cell,time_to_trigger_ms\na,320.5\n":         "line 2: .*whole number",
		"time,offset_db\n2026-01-01,1\n13:00:00,2\n": "line 3: .*give each its date",
		"cell,offset_db\n*,3\n":                      "line 2: .*empty to mean any",
		"neighbour,neighbor,offset_db\na,b,3\n":      `"neighbor", which is not one of .*until_close`,
	} {
		_, err := loadSettings(t, feed.Options{}, text)
		require.Regexp(t, want, err, text)
	}
}

func TestATableMayHaveBareDatesOtherHeadersAndRemarks(t *testing.T) {
	records, err := loadSettings(t, feed.Options{TimeZone: "+01:00"}, "cell,neighbor,time,time_to_trigger_ms,Remarks\na,b,2026-01-02,0,as agreed\n")
	require.NoError(t, err)
	require.Equal(t, []string{` 23:00:00 {"cell":"a","neighbour":"b","time_to_trigger_ms":0}`}, settingsIn(records))
	require.Equal(t, fixture.At(23*3_600_000), records[0].Time)

	records, err = loadSettings(t, feed.Options{}, "Thresholds,of,the,north\nthreshold1_dbm,threshold2_dbm,note\n-85,-84,x\n")
	require.NoError(t, err)
	require.Equal(t, []string{` 00:00:00 {"threshold1":-85,"threshold2":-84}`}, settingsIn(records))
}

func TestATablesTimeOfDayNeedsAFeedWithoutDates(t *testing.T) {
	records, err := loadSettings(t, feed.Options{}, "cell,time,offset_db\na,08:00:00,9\n")
	require.NoError(t, err)
	options := feed.Options{Settings: records}
	require.Empty(t, read(t, options, fixture.File(t, "feed.csv", withTimes("12:00:00", "12:00:01"))).Doubts)
	_, err = tryRead(t, options, fixture.File(t, "feed.csv", clean))
	require.ErrorContains(t, err, "08:00:00 has no date")

	w := newWireWith(t, options, 0)
	w.send(0, report("u", 0, "a"))
	w.flush(0)
	require.Contains(t, strings.Join(w.tally.Doubts, "\n"), "08:00:00 has no date")
}

func TestATablesCellThatNearlyMatchesIsReported(t *testing.T) {
	records, err := loadSettings(t, feed.Options{}, "cell,neighbour,offset_db\n0101,,1\n102,AB,1\n07,,1\nelsewhere,,1\n")
	require.NoError(t, err)
	const table = "time,ue,cell,rsrp\n12:00:00,u,101,-80\n12:00:00,u,102,-80\n12:00:00,u,7,-80\n12:00:01,u,ab,-80\n12:00:01,u,07,-80\n"
	got := read(t, feed.Options{Settings: records}, fixture.File(t, "feed.csv", table))
	require.Len(t, got.Doubts, 2)
	require.Contains(t, got.Doubts[0], `"101" but not the settings table's "0101"`)
	require.Contains(t, got.Doubts[1], `"ab" but not the settings table's "AB"`)

	w := newWireWith(t, feed.Options{Settings: records}, 0)
	w.send(0, report("u", 0, "102"))
	w.Release(wall(0), true)
	w.send(0, report("u", 40, "101"))
	w.Release(wall(0), true)
	require.Contains(t, strings.Join(w.tally.Doubts, "\n"), `"101" but not the settings table's "0101"`)
}
