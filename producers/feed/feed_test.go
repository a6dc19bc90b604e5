package feed_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"eshop/internal/fixture"
	"eshop/producers/feed"
	"eshop/schemas"
)

func read(t *testing.T, mapping *feed.Mapping, paths ...string) (*schemas.Batch, error) {
	opened, err := feed.Open(t.Context(), paths, mapping, feed.Choices{})
	if err != nil {
		return nil, err
	}
	var all schemas.Batch
	return &all, opened.Produce(t.Context(), func(batch *schemas.Batch) error {
		all.Labelling, all.Records = batch.Labelling, append(all.Records, batch.Records...)
		return batch.Validate()
	})
}

func mustRead(t *testing.T, mapping *feed.Mapping, paths ...string) *schemas.Batch {
	t.Helper()
	batch, err := read(t, mapping, paths...)
	require.NoError(t, err)
	return batch
}

const clean = `time,ue,serving,cell,beam,rsrp,event
2026-01-01T00:00:00Z,u,a,a,0,-80.5,
2026-01-01T00:00:00Z,u,a,b,,,A3
2026-01-01T00:00:00Z,u,a,b,,-90,
2026-01-01T00:00:00Z,u,a,a,3,-70,
2026-01-01T00:00:00.04Z,u,b,b,,-75,
`

var cleanBatch = fixture.Batch(schemas.FromA3,
	schemas.Record{Kind: schemas.KindReport, UE: "u", Time: fixture.At(0), Serving: "a", Cells: []schemas.Cell{
		{ID: "a", RSRP: -70, Beams: []int32{0, 3}, BeamRSRP: []float32{-80.5, -70}}, {ID: "b", RSRP: -90},
	}},
	schemas.Record{Kind: schemas.KindA3, UE: "u", Time: fixture.At(0), Serving: "a", Target: "b"},
	schemas.Record{Kind: schemas.KindReport, UE: "u", Time: fixture.At(40), Serving: "b", Cells: []schemas.Cell{{ID: "b", RSRP: -75}}},
	fixture.Event(schemas.KindClose, "u", 40, ""),
)

func edit(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

func withTimes(first, second string) string {
	return edit("2026-01-01T00:00:00Z", first, "2026-01-01T00:00:00.04Z", second)
}

func TestATableAsPeopleSaveIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(edit(",", "\t"))
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean":                        clean,
		"semicolons, decimal commas":   edit(",", ";", ".", ","),
		"tabs in UTF-16":               utf16,
		"carriage returns":             edit("\n", "\r"),
		"pipes":                        edit(",", "|"),
		"byte-order mark and CRLF":     "\ufeff" + edit("\n", "\r\n"),
		"header in other case":         edit("time,ue", " Time , UE", "rsrp", "RSRP", "A3", "a3"),
		"spaces and quotes":            edit(",u,", `, "u", `),
		"title, empty rows and footer": "Drive 7, \"north\" loop\n\n" + edit("A3\n", "A3\n\n,,,,,,\n# tunnel\n") + "Exported by hand\n",
		"trailing separators":          edit("\n", ",\n"),
		"header repeated":              edit("A3\n", "A3\ntime,ue,serving,cell,beam,rsrp,event\n"),
		"a row repeated":               clean + "2026-01-01T00:00:00.04Z,u,b,b,,-75,\n",
		"levels that mean none": clean + "2026-01-01T00:00:00.04Z,u,b,c,,0,\n2026-01-01T00:00:00.04Z,u,b,d,,2147483647,\n" +
			"2026-01-01T00:00:00.04Z,u,b,e,,N/A,\n2026-01-01T00:00:00.04Z,u,b,f,,NaN,\n2026-01-01T00:00:00.04Z,u,b,g,,-32768,\n",
		"times with a space": withTimes("2026-01-01 00:00:00", "2026-01-01 00:00:00.040"),
		"times with a zone":  withTimes("2026-01-01 01:00:00+01", "2025-12-31T19:00:00.04-05:00"),
		"times with dots":    withTimes("01.01.2026 00:00:00", "2026.01.01_00.00.00.04"),
		"times with a month": withTimes("1 Jan 2026 00:00:00", "1/1/2026 12:00:00.04 am"),
		"epoch s and ms":     withTimes("1767225600000", "1767225600.04"),
		"epoch us and ns":    withTimes("1767225600000000", "1767225600040000000"),
		"JSON Lines, any keys": `{"ue":"u","time":"2026-01-01T00:00:00Z","serving":"a","cell":"a","beam":0,"rsrp":-80.5,"note":{"x":[1]}}

{"ue":"u","time":1767225600,"serving":"a","cell":"b","beam":null,"rsrp":"-90"}
{"ue":"u","time":1767225600,"serving":"a","cell":"a","beam":3.0,"rsrp":-70}
{"ue":"u","time":1767225600,"serving":"a","cell":"b","event":"A3"}
{"ue":"u","time":1767225600.04,"serving":"b","cell":"b","rsrp":-75}`,
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, cleanBatch, mustRead(t, feed.LongTable(), fixture.File(t, "feed.txt", text)))
		})
	}
}

func TestBadTablesNameTheirFault(t *testing.T) {
	for want, text := range map[string]string{
		"the file is empty":                              "\n",
		"not CSV, JSON Lines or Parquet":                 "\x1f\x8b\x08\x00",
		"not a whole Parquet file":                       "PAR1 and no more",
		`no column "rsrp" among ["time" "ue"`:            edit("rsrp", "level"),
		`two columns are named "ue"`:                     edit("serving", "UE"),
		"it holds no measurements":                       "time,ue,cell,rsrp\n",
		`line 2: column "rsrp": "strong" is not a`:       edit("-80.5", "strong"),
		`line 5: column "rsrp": 70 is not a level in dB`: edit("-70", "70"),
		`line 3: column "event": "A7" is not A3`:         edit("A3", "A7"),
		"line 5: beam 3.5 is not a whole number":         edit(",3,", ",3.5,"),
		"line 6: 6 fields, but the header has 7":         strings.TrimSuffix(clean, "5,\n"),
		`line 6: column "ue": no value`:                  edit("Z,u,b", "Z,,b"),
		`line 6: UE "u" goes back in time`:               edit("2026-01-01T00:00:00.04Z", "2025-01-01T00:00:00Z"),
		"line 4: one field only":                         edit("A3\n", "A3\nu\n"),
		"two serving cells":                              edit("u,a,a,3", "u,b,a,3"),
		"no report measures its serving cell":            edit(",u,a,", ",u,A,", ",u,b,", ",u,B,"),
		"is ambiguous; set --time-format day-first":      withTimes("02/01/2026 00:00:00", "02/01/2026 00:00:01"),
		"the unit of time 0 is ambiguous":                withTimes("0", "40"),
		`"noon" is not a time`:                           withTimes("noon", "1"),
		"line 2: not a whole JSON object":                `{"time":1}` + "\n" + `{"time":`,
	} {
		_, err := read(t, feed.LongTable(), fixture.File(t, "feed.csv", text))
		require.ErrorContains(t, err, "feed.csv: ")
		require.ErrorContains(t, err, want)
	}
}

func TestTimeFormatSettlesWhatIsAmbiguous(t *testing.T) {
	for format, c := range map[feed.TimeFormat][2]string{
		"ms":          {"1500", "1970-01-01T00:00:01.5Z"},
		"s":           {"0.04", "1970-01-01T00:00:00.04Z"},
		"day-first":   {"02/01/2026 00:00:00", "2026-01-02T00:00:00Z"},
		"month-first": {"02/01/2026 00:00:00", "2026-02-01T00:00:00Z"},
		"":            {"13/01/2026 00:00:00", "2026-01-13T00:00:00Z"},
	} {
		mapping := feed.LongTable()
		mapping.TimeFormat = format
		batch := mustRead(t, mapping, fixture.File(t, "feed.csv", "time,ue,cell,rsrp\n"+c[0]+",u,a,-80\n"))
		require.Equal(t, c[1], batch.Records[0].Time.String())
	}
}

func TestEachFileChoosesItsLabelSource(t *testing.T) {
	for want, text := range map[schemas.LabelSource]string{
		schemas.FromA3:      clean,
		schemas.FromServing: edit("2026-01-01T00:00:00Z,u,a,b,,,A3\n", ""),
		schemas.FromMachine: "time,ue,serving,cell,rsrp,event\n12:00:00,u,,a,-80,\n",
	} {
		path := fixture.File(t, "feed.csv", text)
		require.Equal(t, want, mustRead(t, feed.LongTable(), path).Labelling.Source)
		if _, err := feed.Open(t.Context(), []string{path}, feed.LongTable(), feed.Choices{Source: schemas.FromA3}); want != schemas.FromA3 {
			require.ErrorContains(t, err, "no A3 rows")
		}
	}
}

func TestEventRowsStateTheirSettings(t *testing.T) {
	const header, report = "time,ue,serving,cell,rsrp,event,time_to_trigger_ms,threshold1_dbm,threshold2_dbm\n", "12:00:00,u,a,a,-80,,,,\n"
	const a3, a5 = "12:00:01,u,a,b,,A3,320,,\n", "12:00:01,u,a,b,,a5,64,-95,-90\n"
	stated := schemas.Event{A5: true, Threshold1: -95, Threshold2: -90}
	for _, c := range []struct {
		rows    string
		choices feed.Choices
		event   schemas.Event
		ttt     time.Duration
	}{
		{a3, feed.Choices{}, schemas.Event{}, 320 * time.Millisecond},
		{a3, feed.Choices{TimeToTrigger: new(time.Duration(0))}, schemas.Event{}, 0},
		{a5, feed.Choices{}, stated, 64 * time.Millisecond},
		{a5 + a3, feed.Choices{}, schemas.Event{}, 320 * time.Millisecond},
		{a3 + a5, feed.Choices{Event: schemas.KindA5}, stated, 64 * time.Millisecond},
		{a5, feed.Choices{Threshold2: new(float32(-99))}, schemas.Event{A5: true, Threshold1: -95, Threshold2: -99}, 64 * time.Millisecond},
		{"12:00:01,u,a,b,,A5,,,\n", feed.Choices{}, schemas.Event{A5: true}, 40 * time.Millisecond},
	} {
		opened, err := feed.Open(t.Context(), []string{fixture.File(t, "feed.csv", header+report+c.rows)}, feed.LongTable(), c.choices)
		require.NoError(t, err)
		labelling := fixture.Collect(t, opened).Labelling
		require.Equal(t, []any{schemas.FromA3, c.event, c.ttt}, []any{labelling.Source, labelling.Event, labelling.TimeToTrigger}, c.rows)
	}
	_, err := feed.Open(t.Context(), []string{fixture.File(t, "feed.csv", header+report)}, feed.LongTable(), feed.Choices{Source: schemas.FromMachine, Event: schemas.KindA5})
	require.ErrorContains(t, err, "needs threshold1 and threshold2")
}

func TestAWrittenTableReadsBack(t *testing.T) {
	drives := fixture.Drives(t, 3, 8*time.Second)
	var want []schemas.Record
	for _, record := range drives.Records {
		if record.Kind == schemas.KindA3 {
			record.Cells = nil
		}
		if record.Kind == schemas.KindReport || record.Kind == schemas.KindA3 {
			want = append(want, record)
		}
	}
	byUE := func(a, b schemas.Record) int { return strings.Compare(a.UE, b.UE) }
	slices.SortStableFunc(want, byUE)
	for _, name := range []string{"feed.parquet", "feed.CSV", "feed.jsonl"} {
		path := filepath.Join(t.TempDir(), name)
		writer, err := feed.Create(path)
		require.NoError(t, err)
		require.NoError(t, writer.Write(drives))
		require.NoError(t, writer.Commit())
		got := slices.DeleteFunc(mustRead(t, feed.LongTable(), path).Records, func(r schemas.Record) bool { return r.Kind == schemas.KindClose })
		slices.SortStableFunc(got, byUE)
		require.Equal(t, want, got, name)
	}
}

func TestParquetOfOtherTypes(t *testing.T) {
	type row struct {
		Time    int64    `parquet:"TIME,timestamp(nanosecond)"`
		Extra   []string `parquet:"extra,list"`
		UE      uint32   `parquet:"ue"`
		Serving *float64 `parquet:"serving"`
		Cell    int64    `parquet:"cell,dict"`
		RSRP    int32    `parquet:"rsrp,decimal(1:5)"`
	}
	path := filepath.Join(t.TempDir(), "feed.parquet")
	start := int64(fixture.At(0)) * 1000
	require.NoError(t, parquet.WriteFile(path, []row{{start, nil, 4e9, nil, 7, -805}, {start, nil, 4e9, new(101.0), 101, -700}}, parquet.MaxRowsPerRowGroup(1)))
	require.Equal(t, schemas.Record{
		Kind: schemas.KindReport, UE: "4000000000", Time: fixture.At(0), Serving: "101", Cells: []schemas.Cell{{ID: "7", RSRP: -80.5}, {ID: "101", RSRP: -70}},
	}, mustRead(t, feed.LongTable(), path).Records[0])
}

func TestParquetIDsKeepEveryDigit(t *testing.T) {
	type row struct {
		Time int64    `parquet:"time,time(microsecond)"`
		UE   uint64   `parquet:"ue"`
		Cell [16]byte `parquet:"cell,uuid"`
		RSRP [9]byte  `parquet:"rsrp,decimal(1:20)"`
	}
	path, level := filepath.Join(t.TempDir(), "feed.parquet"), [9]byte{255, 255, 255, 255, 255, 255, 255, 0xfc, 0xdb}
	require.NoError(t, parquet.WriteFile(path, []row{{86_399e6, 1<<64 - 1, [16]byte{}, level}, {1e6, 1<<64 - 1, [16]byte{0: 0xab, 15: 1}, level}}))
	require.Equal(t, schemas.Record{
		Kind: schemas.KindReport, UE: "18446744073709551615", Time: 86_401e6, Cells: []schemas.Cell{{ID: "ab000000-0000-0000-0000-000000000001", RSRP: -80.5}},
	}, mustRead(t, feed.LongTable(), path).Records[1])
}

func mapping(t *testing.T, name string) *feed.Mapping {
	loaded, err := feed.LoadMapping(name)
	require.NoError(t, err)
	return loaded
}

func TestNemoAcrossMidnight(t *testing.T) {
	path := fixture.File(t, "flight 1.csv", "Time,Physical cell identity (LTE detected) - 1,Physical cell identity (LTE detected) - 2,"+
		"RSRP (LTE detected) - 1,RSRP (LTE detected) - 2,Physical cell identity (LTE pcell),RSRP (LTE pcell),RS SNR\r\n"+
		"23:59:59.000,,,,,,,19.0\r\n"+
		"23:59:59.500,110, 364,-60.0, -91.0,110,-75.0,\r\n"+
		" 0:00:00.500,n/a,,n/a,,364,-80.0,\r\n\r\r\nExported Measurements\r\nC:\\trace.nmfs\r\n")
	const midnight = 86_400e6
	require.Equal(t, fixture.Batch(schemas.FromServing,
		schemas.Record{Kind: schemas.KindReport, UE: "flight 1", Time: midnight - 5e5, Serving: "110", Cells: []schemas.Cell{{ID: "110", RSRP: -75}, {ID: "364", RSRP: -91}}},
		schemas.Record{Kind: schemas.KindReport, UE: "flight 1", Time: midnight + 5e5, Serving: "364", Cells: []schemas.Cell{{ID: "364", RSRP: -80}}},
		schemas.Record{Kind: schemas.KindClose, UE: "flight 1", Time: midnight + 5e5},
	), mustRead(t, mapping(t, "nemo"), path))
}

func TestNemoThroughPandas(t *testing.T) {
	path := fixture.File(t, "f.csv", "time,rsrp_lte_detected_2,physical_cell_identity_lte_detected_2,rsrp_lte_detected_1,physical_cell_identity_lte_detected_1,"+
		"physical_cell_identity_lte_pcell,rsrp_lte_pcell\n12:00:00,-99.0,364.0,-91.0,364.0,110,-75.0\n")
	require.Equal(t, []schemas.Cell{{ID: "110", RSRP: -75}, {ID: "364", RSRP: -91}}, mustRead(t, mapping(t, "nemo"), path).Records[0].Cells)
}

func TestAColumnPerBeamAndFilesOfOneName(t *testing.T) {
	wide := mapping(t, fixture.File(t, "m.yaml", "time: t\ntime_format: s\nmissing: ['-205']\nmeasurements:\n  - rsrp: '{cell} ssb {beam}'\n"))
	const table = "t,North SSB 0,North SSB 1,South SSB 0\n1,-80,-70,-205.0\n"
	first, second := fixture.File(t, "drive.csv", table), fixture.File(t, "drive.csv", table)
	records := mustRead(t, wide, first, second).Records
	require.Equal(t, []schemas.Cell{{ID: "North", RSRP: -70, Beams: []int32{0, 1}, BeamRSRP: []float32{-80, -70}}}, records[0].Cells)
	require.Equal(t, []string{first, second}, []string{records[0].UE, records[2].UE})
}

func TestBadMappingsNameTheirFault(t *testing.T) {
	for want, text := range map[string]string{
		"line 2: field sreving not found": "time: t\nsreving: s\n",
		"'time' must name":                "",
		"'measurements' must list":        "time: t",
		"measurement 1: it needs either":  "time: t\nmeasurements: [{rsrp: r}]",
		`time format "hours"`:             "time: t\ntime_format: hours\nmeasurements: [{rsrp: r, cell: c}]",
	} {
		_, err := feed.LoadMapping(fixture.File(t, "m.yaml", text))
		require.ErrorContains(t, err, want)
	}
	_, err := feed.LoadMapping("nmeo")
	require.EqualError(t, err, `mapping "nmeo" is neither a file nor a preset (nemo)`)
}

func TestRealFlightsAgreeWithTheirPublishedCounts(t *testing.T) {
	text, err := os.ReadFile(fixture.Shared(t, "feeds/facts.json"))
	require.NoError(t, err)
	var facts struct {
		Files map[string]struct {
			Samples int
			Changes int `json:"serving_cell_changes"`
		}
	}
	require.NoError(t, json.Unmarshal(text, &facts))
	paths, err := filepath.Glob(fixture.Shared(t, "feeds/uav-lte/*.csv"))
	require.NoError(t, err)
	require.Len(t, paths, 10)
	for _, path := range paths {
		batch, changes := mustRead(t, mapping(t, "nemo"), path), 0
		for i := 1; i < batch.Reports(); i++ {
			if batch.Records[i].Serving != batch.Records[i-1].Serving {
				changes++
			}
		}
		want := facts.Files["uav-lte/"+filepath.Base(path)]
		require.Equal(t, []int{want.Samples, want.Changes}, []int{batch.Reports(), changes}, path)
	}
}
