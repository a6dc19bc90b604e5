package feed_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/producers/feed"
	"eshop/schemas"
)

func optional[T any](t *rapid.T, values *rapid.Generator[T]) *T {
	return rapid.Ptr(values, true).Draw(t, "optional")
}

func anyCell(t *rapid.T, id, carrier string) schemas.Cell {
	level := rapid.Float32Range(-150, -30)
	cell := schemas.Cell{ID: id, Carrier: carrier, RSRP: level.Draw(t, "rsrp")}
	for _, beam := range rapid.SliceOfNDistinct(rapid.Int32Range(0, 255), 0, 3, rapid.ID).Draw(t, "beams") {
		cell.Beams, cell.BeamRSRP = append(cell.Beams, beam), append(cell.BeamRSRP, level.Draw(t, "beam"))
	}
	for quantity := schemas.RSRP + 1; int(quantity) < len(schemas.Quantities); quantity++ {
		for _, beam := range append([]int32{schemas.WholeCell}, cell.Beams...) {
			if dB := optional(t, rapid.SampledFrom([]float32{0, -12, -10.5, 23.25})); dB != nil {
				cell.Quality = append(cell.Quality, schemas.Level{Quantity: quantity, Beam: beam, DB: *dB})
			}
		}
	}
	return cell
}

func anyReport(t *rapid.T, ms int) schemas.Record {
	report := schemas.Record{Kind: schemas.KindReport, UE: "u", Time: fixture.At(ms), Serving: "a", Cells: []schemas.Cell{{ID: "a", RSRP: -80}}}
	if rapid.Bool().Draw(t, "plain") {
		return report
	}
	report.ServingCarrier = "n78"
	report.Cells = []schemas.Cell{anyCell(t, "a", "n78"), anyCell(t, "a", "n1"), anyCell(t, "b", "")}
	numbers := rapid.MapOfN(rapid.SampledFrom([]string{"speed", "timing advance", `a.b,"c"`}), rapid.Float64Range(-1e9, 1e9), 0, 3).Draw(t, "numbers")
	if len(numbers) > 0 {
		report.Numbers = numbers
	}
	return report
}

func anySettings(t *rapid.T, ms int) schemas.Record {
	settings := &schemas.Settings{
		Cell: rapid.SampledFrom([]string{"", "a"}).Draw(t, "cell"), OffsetDB: new(rapid.SampledFrom([]float32{0, -2.5}).Draw(t, "offset")),
		HysteresisDB: optional(t, rapid.Just[float32](0)), TimeToTriggerMS: optional(t, rapid.SampledFrom([]float32{0, 320})),
	}
	if rapid.Bool().Draw(t, "pair") {
		settings.Neighbour, settings.Allowed, settings.IndividualOffsetDB = "b", optional(t, rapid.Bool()), optional(t, rapid.Just[float32](-3))
	} else {
		settings.Event = rapid.SampledFrom([]schemas.EventName{"", schemas.EventA5, schemas.EventBoth, schemas.EventNone}).Draw(t, "event")
		settings.Quantity = optional(t, rapid.SampledFrom([]schemas.Quantity{schemas.RSRP, schemas.SINR}))
		settings.Threshold1 = optional(t, rapid.SampledFrom([]float32{0, -95}))
		settings.Threshold2 = settings.Threshold1
	}
	return schemas.Record{Kind: schemas.KindSettings, UE: rapid.SampledFrom([]string{"", "u"}).Draw(t, "ue"), Time: fixture.At(ms), Settings: settings}
}

// anyStream has reports, events and settings in any order.
func anyStream(t *rapid.T) []schemas.Record {
	records := []schemas.Record{anyReport(t, 0)}
	for i := range rapid.IntRange(0, 6).Draw(t, "records") {
		ms := 40 * (i + 1)
		switch rapid.IntRange(0, 2).Draw(t, "kind") {
		case 0:
			records = append(records, anyReport(t, ms))
		case 1:
			records = append(records, anySettings(t, ms))
		default:
			records = append(records, schemas.Record{Kind: schemas.KindA3, UE: "u", Time: fixture.At(ms), Serving: "a", ServingCarrier: "n78", Target: "b"})
		}
	}
	return records
}

// asFromAFile puts the settings first, and closes the UE.
func asFromAFile(records []schemas.Record) []schemas.Record {
	isSettings := func(record schemas.Record) bool { return record.Kind == schemas.KindSettings }
	rest := slices.DeleteFunc(slices.Clone(records), isSettings)
	settings := slices.DeleteFunc(slices.Clone(records), func(record schemas.Record) bool { return !isSettings(record) })
	return slices.Concat(settings, rest, []schemas.Record{{Kind: schemas.KindClose, UE: "u", Time: rest[len(rest)-1].Time}})
}

func recordsOf(t require.TestingT, batches []*schemas.Batch) (records []schemas.Record) {
	for _, batch := range batches {
		require.NoError(t, batch.Validate())
		records = append(records, batch.Records...)
	}
	return records
}

func TestOwnJSONCarriesTheWholeRecord(t *testing.T) {
	path := filepath.Join(t.TempDir(), "records.jsonl")
	fixture.Check(t, func(rt *rapid.T) {
		records, w := anyStream(rt), newWire(t, 0)
		var lines []byte
		for _, record := range records {
			line, err := json.Marshal(schemas.VersionedRecord{Version: schemas.Version, Record: record})
			require.NoError(rt, err)
			lines = append(append(lines, line...), '\n')
			w.send(0, string(line))
		}
		batches, letters := w.Release(wall(0), true)
		require.Empty(rt, letters)
		require.Empty(rt, w.tally.Doubts)
		require.Equal(rt, records, recordsOf(rt, batches))

		require.NoError(rt, os.WriteFile(path, lines, 0o600))
		got, err := tryRead(rt, feed.Options{}, path, path)
		require.NoError(rt, err)
		require.Zero(rt, got.Conflicts)
		require.Empty(rt, got.Doubts)
		require.Equal(rt, asFromAFile(records), slices.CompactFunc(got.Records, func(a, b schemas.Record) bool { return a.Settings != nil && reflect.DeepEqual(a, b) }))
	})
}

func TestAWrittenTableCarriesTheWholeRecordAndItsLabelling(t *testing.T) {
	folder := t.TempDir()
	fixture.Check(t, func(t *rapid.T) {
		records, labelling := anyStream(t), schemas.PaperLabelling(schemas.FromA3)
		labelling.OffsetDB = rapid.SampledFrom([]float32{3, 0}).Draw(t, "offset")
		labelling.HysteresisDB = rapid.SampledFrom([]float32{1, 0}).Draw(t, "hysteresis")
		labelling.TimeToTrigger = rapid.SampledFrom([]time.Duration{40, 0, 320}).Draw(t, "ttt") * time.Millisecond
		path := filepath.Join(folder, rapid.SampledFrom([]string{"feed.csv", "feed.parquet", "feed.jsonl"}).Draw(t, "name"))
		writer, err := feed.Create(path)
		require.NoError(t, err)
		for part := range slices.Chunk(records, 2) { // Later batches need further columns.
			require.NoError(t, writer.Write(&schemas.Batch{Labelling: labelling, Records: part}))
		}
		require.NoError(t, writer.Commit())
		got, err := tryRead(t, feed.Options{}, path)
		require.NoError(t, err)
		require.Empty(t, got.Doubts)
		require.Equal(t, schemas.Batch{Labelling: labelling, Records: asFromAFile(records)}, got.Batch)
	})
	unfinished, err := filepath.Glob(filepath.Join(folder, ".*"))
	require.NoError(t, err)
	require.Empty(t, unfinished)
}

func TestALateReportIsResentWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "letters.jsonl")
	fixture.Check(t, func(rt *rapid.T) {
		late, w := anyReport(rt, 0), newWire(t, 0)
		w.send(0, report("u", 40, "a"))
		w.flush(0)
		message, err := json.Marshal(late)
		require.NoError(rt, err)
		w.send(0, string(message))
		letter, err := json.Marshal(w.Letters()[0])
		require.NoError(rt, errors.Join(err, os.WriteFile(path, letter, 0o600)))
		got, err := tryRead(rt, feed.Options{Resend: true}, path)
		require.NoError(rt, err)
		require.Equal(rt, late, got.Records[0])
	})
}

// cellsIn gives each report's JSON without its kind, UE and time.
func cellsIn(records []schemas.Record) (lines []string) {
	for _, record := range records {
		if record.Kind == schemas.KindReport {
			text, _ := json.Marshal(record)
			_, rest, _ := strings.Cut(string(text), `Z",`)
			lines = append(lines, strings.ReplaceAll(strings.TrimSuffix(rest, "}"), `"`, ""))
		}
	}
	return lines
}

func TestAMappingNamesCarriersQualityAndNumbers(t *testing.T) {
	wide := parsed(t, `
time: t
numbers: {speed: Speed}
measurements:
  - {cell: "pci {n}", carrier: "arfcn {n}", rsrp: "rsrp {n}", rsrq: "rsrq {n}", sinr: "sinr {n}", serving_when: {"role {n}": primary}}`)
	const table = "t,Speed,pci1,arfcn1,rsrp1,rsrq1,sinr1,role1,pci2,arfcn2,rsrp2,rsrq2,sinr2,role2\n" +
		"12:00:00,0,7,100.0,-80,0,n/a,,7,200,-90,2147483647,-3 dB,primary\n12:00:01,,7,200,-80,-999,,primary,,,,0,0,\n"
	require.Equal(t, []string{
		"serving:7,cells:[{cell:7,rsrp:-80,carrier:100,rsrq:0},{cell:7,rsrp:-90,carrier:200,sinr:-3}],serving_carrier:200,numbers:{speed:0}",
		"serving:7,cells:[{cell:7,rsrp:-80,carrier:200}],serving_carrier:200",
	}, cellsIn(mustRead(t, wide, fixture.File(t, "u.csv", table)).Records))

	nested := parsed(t, "time: t\nunit: nr-index\nmeasurements: {each: cells, cell: pci, carrier: arfcn, rsrq: q, beams: {each: ssb, beam: i, rsrp: p, sinr: s}}")
	const document = `{"t":"12:00:00","arfcn":5,"cells":[{"pci":1,"q":65,"ssb":[{"i":4,"p":77,"s":0},{"i":2,"p":67,"s":127},{"i":3,"p":57}]}]}`
	require.Equal(t, []string{"cells:[{cell:1,rsrp:-80,beams:[4,2,3],beam_rsrp:[-80,-90,-100],carrier:5,beam_sinr:[-23.5,40,null],rsrq:-11}]"},
		cellsIn(mustRead(t, nested, fixture.File(t, "u.json", document)).Records))
}

func TestTheLongTablesNewValuesAreHeldRepeatedAndContradicted(t *testing.T) {
	const table = `time,ue,cell,carrier,rsrp,rsrq,numbers.speed,colour
12:00:00.0,u,a,1,-80,-10,5,red
12:00:00.0,u,a,1,,-10,5,red
12:00:00.0,u,a,1,,-11,6,red
12:00:00.1,u,a,2,-90,,,red
12:00:00.2,u,,,,,7,red
12:00:00.3,u,b,1,-70,,,red
12:00:00.3,u,c,1,,-12,,red
`
	got := read(t, feed.Options{Hold: 150 * time.Millisecond}, fixture.File(t, "feed.csv", table))
	require.Equal(t, []string{
		"cells:[{cell:a,rsrp:-80,carrier:1,rsrq:-10}],numbers:{speed:5}",
		"cells:[{cell:a,rsrp:-90,carrier:2},{cell:a,rsrp:-80,carrier:1,rsrq:-10}],numbers:{speed:5}",
		"cells:[{cell:b,rsrp:-70,carrier:1}],numbers:{speed:7}",
	}, cellsIn(got.Records))
	require.Equal(t, []int{1, 2}, []int{got.Repeats, got.Conflicts})
	require.Len(t, got.Doubts, 2)
	require.Contains(t, got.Doubts[0], `"colour" is not one of eshop's`)
	require.Contains(t, got.Doubts[1], "has no rsrp")
}

func TestAReportThatIsNotValidIsADeadLetter(t *testing.T) {
	const table = "time,ue,serving,cell,carrier,rsrp,sinr\n12:00:00,u,a,a,1,-80,\n12:00:00,u,a,a,2,-90,\n12:00:01,u,a,a,1,-80,5\n" +
		"12:00:02,u,a,a,1,-80,\n12:00:03,u,a,a,1,-80,\n12:00:04,u,a,a,1,-80,\n"
	got := read(t, feed.Options{}, fixture.File(t, "feed.csv", table))
	require.Equal(t, 4, got.Reports())
	require.Len(t, got.letters, 1)
	require.Contains(t, got.letters[0].Detail, "serving_carrier must say which serves")
}

func TestAnUnknownFieldIsReportedOnce(t *testing.T) {
	w := newWire(t, 0)
	var warnings []string
	w.tally.Warn = func(text string) { warnings = append(warnings, text) }
	for ms := range 3 {
		w.send(0, fmt.Sprintf(`{"ue":"u","time":%q,"sped":3,"cells":[{"cell":"a","rsrp":-80,"RSRQ":-9,"snir":4}]}`, fixture.At(ms)))
	}
	require.Len(t, warnings, 2)
	require.Contains(t, warnings[0], `"sped"`)
	require.Contains(t, warnings[1], `"snir"`)
}

func TestABadOptionalValueCostsOnlyItself(t *testing.T) {
	const table = "time,ue,serving,cell,rsrp,rsrq,sinr,numbers.speed,numbers\n" +
		"12:00:00,u,a,a,-80,-9,%s,3,\n12:00:01,u,a,a,-80,-9,%s,%s,\n12:00:02,u,a,a,-80,%s,4,%s,\"{%s\"\"ta\"\":2}\"\n12:00:03,u,a,a,-80,,,,%s\n"
	want := mustRead(t, nil, fixture.File(t, "clean.csv", fmt.Sprintf(table, "", "", "", "", "", "", "")))
	path := fixture.File(t, "feed.csv", fmt.Sprintf(table, "255", "255", "fast", "poor", "inf", `""gear"":""top"",`, "many"))
	got := read(t, feed.Options{}, path)
	require.Empty(t, got.letters)
	require.Equal(t, want.Records, got.Records)
	require.Equal(t, 7, got.BadValues)
	require.Len(t, got.Doubts, 4)
	require.Regexp(t, `feed.csv: 2 bad values .* line 2: column "sinr": 255 is not an sinr`, got.Doubts[0])
	require.Regexp(t, `2 bad values .* line 3: column "numbers.speed": "fast"`, got.Doubts[1])

	key, err := feed.LoadKey(fixture.File(t, "key", "0123456789abcdef"))
	require.NoError(t, err)
	hidden := fmt.Sprint(read(t, feed.Options{Key: key}, path).Doubts)
	require.Contains(t, hidden, "line 2, in a column of sinr")
	require.NotRegexp(t, "255|fast|poor|speed|gear|feed.csv", hidden)
}

func TestABadOptionalValueInMessagesIsReportedOnce(t *testing.T) {
	w := newWire(t, 0)
	for ms := range 3 {
		w.send(0, fmt.Sprintf(`{"ue":"u","time":%q,"cells":[{"cell":"a","rsrp":-80,"sinr":255}]}`, fixture.At(ms)))
	}
	batches, letters := w.Release(wall(0), true)
	require.Empty(t, letters)
	require.Len(t, recordsOf(t, batches), 3)
	require.Equal(t, 3, w.tally.BadValues)
	require.Len(t, w.tally.Doubts, 1)
	require.Contains(t, w.tally.Doubts[0], `message 1: column "sinr"`)
}
