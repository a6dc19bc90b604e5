package feed_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/producers/feed"
	"eshop/schemas"
)

// settingsIn spells each settings record as "ue time values".
func settingsIn(records []schemas.Record) (lines []string) {
	for _, record := range records {
		if record.Kind == schemas.KindSettings {
			values, _ := json.Marshal(record.Settings)
			lines = append(lines, fmt.Sprintf("%s %s %s", record.UE, time.UnixMicro(int64(record.Time)).UTC().Format(time.TimeOnly), values))
		}
	}
	return lines
}

func loadSettings(t *testing.T, options feed.Options, text string) ([]schemas.Record, error) {
	return feed.LoadSettings(t.Context(), fixture.File(t, "settings.csv", text), options)
}

func TestASettingsTableAsPeopleSaveIt(t *testing.T) {
	const table = "cell,neighbour,time,event,offset_db,allowed\n101,,,none,,\n101,202,2026-01-01T00:00:05Z,,,false\n,,,,-10.5,\n101,,,,-10,"
	want := []string{` 00:00:00 {"cell":"101","event":"none","offset_db":-10}`, ` 00:00:05 {"cell":"101","neighbour":"202","allowed":false}`, ` 00:00:00 {"offset_db":-10.5}`}
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(table) }
	for name, text := range map[string]string{
		"clean":                      table,
		"semicolons, decimal commas": edit(",", ";", ".", ","),
		"a title and a footer":       "Settings, north\n\n" + table + "\n\nExported by hand\nTotal rows,4\n",
		"other spellings":            edit("offset_db", "Offset (dB)", "101", "101.0", "false", "No", "none", "NONE", ",,,,-10.5,", "NA,NA,NA,NA,-10.5,NA"),
		"from eshop estimate":        edit("allowed\n", "allowed,handovers,confidence,spread_db\n", "\n", ",31,0.9,1.5\n") + ",2,low,",
		"JSON": `{"kind":"settings","cell":"101","event":"none","offset_db":-10}
{"cell":101,"neighbour":202,"time":"2026-01-01T00:00:05Z","allowed":false}
{"offset_db":-10.5}`,
	} {
		records, err := loadSettings(t, feed.Options{}, text)
		require.NoError(t, err, name)
		require.Equal(t, want, settingsIn(records), name)
	}
	records, err := loadSettings(t, feed.Options{}, "offset_db\n-3\n")
	require.NoError(t, err)
	require.Equal(t, []string{` 00:00:00 {"offset_db":-3}`}, settingsIn(records))
}

func TestABadSettingsTableIsRefusedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"cell,offset_db\na,3\nb,99\n":               "line 3: offset_db 99 is outside",
		"cell,offset_db\na,three\n":                 `line 2: column "offset_db": "three" is not a number`,
		"cell,offset_db\na,3,4\n":                   "line 2: 3 fields",
		"cell,offset_db,event\na,3,\na,,a5\na,2,\n": "line 4: it disagrees with line 2",
		"cell,individual_offset_db\na,3\n":          "line 2: individual_offset_db and allowed need a neighbour",
		"cell,offset_db\n#N/A,3\n":                  `line 2: column "cell": "#N/A" is a spreadsheet's error`,
		"cell,offset_db\na,#REF!\n":                 `line 2: column "offset_db": "#REF!" is a spreadsheet's error`,
		"cell,event\na,a4\n":                        `line 2: event "a4"`,
		"neighbour,allowed\na,perhaps\n":            `line 2: column "allowed"`,
		"time,offset_db\n02/01/2026 10:00:00,3\n":   "line 2: column \"time\": the date",
		"cell,offset_db,ttt\na,3,320\n":             `its header has "ttt"`,
		"cell,offset_db,offset_db\na,3,4\n":         `its header has "offset_db.1"`,
		`{"cell":"a","offset_db":3,"hysteresis":1}`: `"hysteresis"`,
		"cell,offset_db\n":                          "no row that sets anything",
	} {
		_, err := loadSettings(t, feed.Options{}, text)
		require.ErrorContains(t, err, want, text)
	}
}

func TestATablesRowsComeBeforeTheReportsUnderHashedIDs(t *testing.T) {
	key, err := feed.LoadKey(fixture.File(t, "key", "0123456789abcdef"))
	require.NoError(t, err)
	options := feed.Options{Key: key}
	options.Settings, err = loadSettings(t, options, "ue,cell,offset_db\nu,,2\n,b,1\n")
	require.NoError(t, err)
	got := read(t, options, fixture.File(t, "feed.csv", clean))
	require.Equal(t, []string{key.Hash("u") + ` 00:00:00 {"offset_db":2}`, ` 00:00:00 {"cell":"b","offset_db":1}`}, settingsIn(got.Records[:2]))
	require.Equal(t, got.Records[0].UE, got.Records[2].UE)
	require.Empty(t, got.Doubts)

	options.Settings, err = loadSettings(t, options, "ue,cell,offset_db\nv,,2\n,x,1\n,y,1\n")
	require.NoError(t, err)
	got = read(t, options, fixture.File(t, "feed.csv", clean))
	require.Len(t, got.Doubts, 2)
	require.Contains(t, got.Doubts[0], "none of the 2 cells")
	require.Contains(t, got.Doubts[1], "none of the 1 UEs")
}

func TestASettingsRowAtTheEndOfALongTableIsNoFooter(t *testing.T) {
	got := mustRead(t, nil, fixture.File(t, "feed.csv", "time,ue,cell,rsrp,event,offset_db\n12:00:00,u,a,-80,,\n,,,,settings,2\n"))
	require.Equal(t, []string{` 00:00:00 {"offset_db":2}`}, settingsIn(got.Records))
}

func TestAMappingsSettingsBecomeRecordsWhenTheyChange(t *testing.T) {
	const mapping = "time: t\nue: id\nserving: pci\nsettings: {for: %s, time_to_trigger_ms: ttt}\nmeasurements: {cell: pci, rsrp: level}"
	rows := []string{"12:00:00,u,1,-80,320", "12:00:01,v,1,-80,320", "12:00:02,u,2,-80,640", "12:00:03,v,1,-80,", "12:00:04,v,1,-80,160", "12:00:05,u,2,-80,640"}
	for scope, want := range map[string][]string{
		"cell": {` 12:00:00 {"cell":"1","time_to_trigger_ms":320}`, ` 12:00:02 {"cell":"2","time_to_trigger_ms":640}`, ` 12:00:04 {"cell":"1","time_to_trigger_ms":160}`},
		"ue": {
			`u 12:00:00 {"time_to_trigger_ms":320,"until_close":true}`, `v 12:00:01 {"time_to_trigger_ms":320,"until_close":true}`, `u 12:00:02 {"time_to_trigger_ms":640,"until_close":true}`, `v 12:00:04 {"time_to_trigger_ms":160,"until_close":true}`,
		},
	} {
		m := parsed(t, fmt.Sprintf(mapping, scope))
		fixture.Check(t, func(rt *rapid.T) {
			table := "t,id,pci,level,ttt\n" + strings.Join(rapid.Permutation(rows).Draw(rt, "rows"), "\n") + "\n"
			require.Equal(rt, want, settingsIn(mustRead(t, m, fixture.File(t, "feed.csv", table)).Records))
		})
		w := newWireWith(t, feed.Options{Mapping: m}, 0)
		for _, row := range rows {
			fields := strings.Split(row, ",")
			w.send(0, fmt.Sprintf(`{"t":%q,"id":%q,"pci":%s,"level":%s,"ttt":%q}`, fields[0], fields[1], fields[2], fields[3], fields[4]))
		}
		batches, letters := w.Release(wall(0), true)
		require.Empty(t, letters)
		require.Equal(t, want, settingsIn(recordsOf(t, batches)))
	}
}

func TestLiveSettingsAreNeverLateOrHeld(t *testing.T) {
	w := newWire(t, time.Second)
	w.send(0, report("u", 5000, "a"))
	w.flush(1000)
	w.send(1000, `{"kind":"settings","ue":"u","offset_db":1}`)
	w.send(1000, `{"kind":"settings","time":"2030-01-01T08:00:00Z","cell":"a","offset_db":2}`)
	w.send(1000, `{"kind":"settings","cell":"a","offset_db":99}`)
	w.send(1000, `{"kind":"settings","cell":"a","ofset_db":1}`)
	batches, letters := w.Release(wall(1000), false)
	require.Equal(t, []string{`u 00:00:00 {"offset_db":1}`, ` 08:00:00 {"cell":"a","offset_db":2}`}, settingsIn(recordsOf(t, batches)))
	require.Len(t, letters, 2)
	require.Equal(t, []string{"bad settings", "bad settings"}, []string{letters[0].Reason, letters[1].Reason})
}

func TestAFileOfAFeedMayHoldOnlySettings(t *testing.T) {
	got := mustRead(t, nil, fixture.File(t, "feed.csv", clean), fixture.File(t, "more.jsonl", `{"kind":"settings","cell":"a","offset_db":2}`))
	require.Equal(t, []string{` 00:00:00 {"cell":"a","offset_db":2}`}, settingsIn(got.Records[:1]))
}

func TestARestartKeepsEachUEsFirstStatedValue(t *testing.T) {
	const event = `{"kind":"a3","ue":%q,"time":%q,"target":"b","time_to_trigger_ms":%d}`
	before, after := newWire(t, 0), newWire(t, 0)
	before.send(0, fmt.Sprintf(event, "u", fixture.At(0), 320))
	before.send(0, fmt.Sprintf(event, "v", fixture.At(0), 80))
	before.flush(0)
	snapshot, err := before.Snapshot()
	require.NoError(t, errors.Join(err, after.Restore(snapshot, nil)))
	after.sequence = before.sequence
	after.send(0, fmt.Sprintf(event, "v", fixture.At(2000), 80))
	after.send(0, fmt.Sprintf(event, "v", fixture.At(4000), 320))
	batches, _ := after.Release(wall(0), true)
	require.Equal(t, []string{`v 00:00:04 {"time_to_trigger_ms":320,"until_close":true}`}, settingsIn(recordsOf(t, batches)))
	require.Equal(t, 80*time.Millisecond, batches[0].Labelling.TimeToTrigger)
}

func TestIDsThatWereEscapedForASpreadsheetReadBack(t *testing.T) {
	for _, id := range []string{"101", "007", "1.0", "1e5", "=A1", "'quoted", "1-2", "NA"} {
		records, err := loadSettings(t, feed.Options{}, "cell,neighbour,allowed\nfirst,"+schemas.EscapeID(id)+",false\n")
		if id == "NA" { // No feed can have that cell.
			require.ErrorContains(t, err, "need a neighbour")
			continue
		}
		require.NoError(t, err, id)
		require.Equal(t, id, records[0].Neighbour)
	}
}

func TestAUEsMappedSettingsAreSentAgainAfterItsClose(t *testing.T) {
	m := parsed(t, "time: t\nue: id\nserving: pci\nevent: what\nevents: {close: bye}\nsettings: {for: ue, time_to_trigger_ms: ttt}\nmeasurements: {cell: pci, rsrp: level}")
	const table = "t,id,pci,level,ttt,what\n12:00:00,u,1,-80,320,\n12:00:01,u,1,-80,320,bye\n12:00:02,u,1,-80,320,\n12:00:03,u,1,-80,320,\n"
	const values = ` {"time_to_trigger_ms":320,"until_close":true}`
	require.Equal(t, []string{"u 12:00:00" + values, "u 12:00:02" + values}, settingsIn(mustRead(t, m, fixture.File(t, "feed.csv", table)).Records))
}
