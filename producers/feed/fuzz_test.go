package feed_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/processors/episodes"
	"eshop/producers/feed"
	"eshop/schemas"
)

type nobody struct{}

func (nobody) Report(*bool, episodes.Report)     {}
func (nobody) Handover(*bool, episodes.Handover) {}
func (nobody) End(*bool)                         {}

// fuzzFile holds that any file is refused, or gives valid records that no stage finds late.
func fuzzFile(t *testing.T, folder string, options feed.Options, content []byte) {
	path := filepath.Join(folder, "feed")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	if r, err := tryRead(t, options, path); err == nil {
		require.Empty(t, episodes.NewTable[bool]().Walk(&r.Batch, nobody{}))
		require.LessOrEqual(t, r.Rejected, r.Rows)
	}
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{
		clean, edit(",", ";", ".", ","), "T\n" + edit("-70", `"-7""0"`), withTimes("12:00:00", "1 Jan 2026 00:00:00+01"),
		clean + "Total,5", withTimes("00:00:01", "23:59:59"),
		report("u", 0, "a") + "\n" + `{"kind":"a5","ue":"u","time":1767225601,"target":"b","threshold1_dbm":-90,"threshold2_dbm":-80}`,
		"[\n" + `{"time":1767225600,"ue":"u","cell":"a","beam":[1,2],"rsrp":[-80,NaN]}` + "\n]",
	} {
		f.Add([]byte(seed))
	}
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte) { fuzzFile(t, folder, feed.Options{Hold: time.Second}, content) })
}

// parquetSeeds are a flat file and one with lists.
func parquetSeeds(t require.TestingT) [][]byte {
	type row struct {
		Time int64    `parquet:"time,timestamp(millisecond)"`
		UE   string   `parquet:"ue,dict"`
		Cell *int32   `parquet:"cell"`
		RSRP *float32 `parquet:"rsrp"`
	}
	var seed bytes.Buffer
	require.NoError(t, parquet.Write(&seed, []row{{1, "u", new(int32(1)), new(float32(-80))}, {2, "v", nil, nil}, {3, "u", new(int32(1)), new(float32(7))}}))
	type nested struct {
		Time  int64  `parquet:"time,timestamp(millisecond)"`
		UE    string `parquet:"ue"`
		Cells []row  `parquet:"cells,list"`
	}
	var lists bytes.Buffer
	require.NoError(t, parquet.Write(&lists, []nested{{1, "u", []row{{Cell: new(int32(1)), RSRP: new(float32(-80))}, {}}}, {2, "u", nil}}))
	return [][]byte{seed.Bytes(), lists.Bytes()}
}

// Nearly all that a fuzzer does to a Parquet file breaks its footer, so a bit of each byte is flipped here too.
func TestParquetWithAFlippedBitIsReadOrRefused(t *testing.T) {
	folder := t.TempDir()
	for _, seed := range parquetSeeds(t) {
		for i := range seed {
			damaged := bytes.Clone(seed)
			damaged[i] ^= 2
			fuzzFile(t, folder, feed.Options{}, damaged)
		}
	}
}

// Run it with -fuzzminimizetime 0, or minimising takes all of its time.
func FuzzParquet(f *testing.F) {
	for _, seed := range parquetSeeds(f) {
		f.Add(seed)
	}
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte) { fuzzFile(t, folder, feed.Options{}, content) })
}

func FuzzMapping(f *testing.F) {
	const table, nested = "t,id,own,n1 pci,n1 rsrp,e\n1767225600,u,1,1,-80,\n1767225601,u,1,2,-70,x\n", `{"t":1767225600,"ues":[{"id":"u","own":1,"cells":{"1":[-80,-81]}}]}`
	f.Add("time: t\nue: [id, $file]\nserving: own\nevent: e\nevents: {a3: x}\nwhere: {id: u}\nmeasurements: {cell: 'n{n} pci', rsrp: 'n{n} rsrp', optional: true}", table)
	f.Add("each: ues\ntime: t\nue: id\nhold: 1s\nmeasurements: {each: cells, cell: $key, beams: {beam: $index, rsrp: $value}, serving_when: {$key: 1}}", nested)
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, text, content string) {
		// A jq expression may rightly take all of its time and memory.
		if m, err := feed.ParseMapping([]byte(text)); err == nil && !strings.ContainsAny(text, "(*") {
			fuzzFile(t, folder, feed.Options{Mapping: m}, []byte(content))
		}
	})
}

func FuzzMessage(f *testing.F) {
	f.Add([]byte(report("u", 0, "a")))
	f.Add([]byte(`[{"version":1,"kind":"report","ue":"u","time":1767225600,"cells":[{"cell":1,"rsrp":-80,"beams":[0,1],"beam_rsrp":[-80,-90]}]},{"kind":"close","ue":"u","time":1767225600}]`))
	f.Fuzz(func(t *testing.T, message []byte) {
		w := newWire(t, 0)
		w.send(0, string(message))
		batches, letters := w.Release(time.UnixMicro(int64(fixture.At(0))), true)
		for _, batch := range batches {
			require.NoError(t, batch.Validate())
		}
		if len(bytes.Trim(message, "[] \t\r\n")) > 0 {
			require.NotZero(t, len(batches)+len(letters), "it vanished")
		}
		for _, letter := range letters {
			require.Equal(t, schemas.Origin{Subject: "s", Sequence: 1}, letter.Origin)
		}
	})
}
