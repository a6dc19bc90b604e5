package schemas_test

import (
	"encoding/hex"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/schemas"
)

func TestBatchSurvivesTheWire(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		batch := fixture.NetworkStream(t)
		data, err := schemas.MarshalBatch(batch)
		require.NoError(t, err)
		decoded, err := schemas.UnmarshalBatch(data)
		require.NoError(t, err)
		require.Equal(t, batch, decoded)

		bound := 64
		for i := range batch.Records {
			bound += batch.Records[i].MaxEncodedSize()
		}
		require.LessOrEqual(t, len(data), bound)
	})
}

func TestVersionOneBytesStayReadable(t *testing.T) {
	// version 1; A3 source, 40 ms, 3 dB, 1 dB; one report of UE "u" at 1 s, served by "a", which has beam 2 at -80 dBm.
	data, err := hex.DecodeString("0801" + "1210080110c0b8021d00004040250000803f" + "1a1f080112017518c0843d220161" + "32110a0161150000a0c21a010222040000a0c2")
	require.NoError(t, err)
	batch, err := schemas.UnmarshalBatch(data)
	require.NoError(t, err)
	require.Equal(t, fixture.Batch(schemas.FromA3, schemas.Record{
		Kind: schemas.KindReport, UE: "u", Time: 1e6, Serving: "a",
		Cells: []schemas.Cell{{ID: "a", RSRP: -80, Beams: []int32{2}, BeamRSRP: []float32{-80}}},
	}), batch)

	data[1] = 2
	_, err = schemas.UnmarshalBatch(data)
	require.EqualError(t, err, "batch has format version 2; this eshop reads version 1")
}

func TestAnyBytesGiveAValidBatchOrAnError(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		data, err := schemas.MarshalBatch(fixture.NetworkStream(t))
		require.NoError(t, err)
		data[rapid.IntRange(0, len(data)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
		if batch, err := schemas.UnmarshalBatch(data); err == nil {
			require.NoError(t, batch.Validate())
		} else {
			require.NotContains(t, err.Error(), "\n")
		}
	})
}

func TestInvalidRecordsNameTheirFault(t *testing.T) {
	for want, spoil := range map[string]func(*schemas.Record){
		"ue is empty":                 func(r *schemas.Record) { r.UE = "" },
		"serving is 257 bytes long":   func(r *schemas.Record) { r.Serving = strings.Repeat("x", 257) },
		"is not UTF-8":                func(r *schemas.Record) { r.UE = "\xff" },
		"outside the years":           func(r *schemas.Record) { r.Time = -1 },
		"unknown kind":                func(r *schemas.Record) { r.Kind = "a7" },
		"target is empty":             func(r *schemas.Record) { r.Kind = schemas.KindA3 },
		"only an event has a target":  func(r *schemas.Record) { r.Target = "b" },
		`cell "a" appears twice`:      func(r *schemas.Record) { r.Cells[1].ID = "a" },
		"RSRP NaN is not a level":     func(r *schemas.Record) { r.Cells[0].RSRP = float32(math.NaN()) },
		"RSRP 0 is not a level":       func(r *schemas.Record) { r.Cells[0].RSRP = 0 },
		"1 beams but 0 levels":        func(r *schemas.Record) { r.Cells[0].Beams = []int32{1} },
		"beam 256 is outside":         func(r *schemas.Record) { r.Cells[0].Beams, r.Cells[0].BeamRSRP = []int32{256}, []float32{-1} },
		"beam 1 appears twice":        func(r *schemas.Record) { r.Cells[0].Beams, r.Cells[0].BeamRSRP = []int32{1, 1}, []float32{-1, -1} },
		"257 cells; the limit is 256": func(r *schemas.Record) { r.Cells = make([]schemas.Cell, 257) },
	} {
		record := fixture.Report("u", 0, "a", -80, -90)
		require.NoError(t, record.Validate())
		spoil(&record)
		require.ErrorContains(t, record.Validate(), want)
	}
}

func TestBestBeamIsTheLowestOfTheStrongest(t *testing.T) {
	beam, ok := (&schemas.Cell{Beams: []int32{9, 7, 3, 8}, BeamRSRP: []float32{-80, -80, -90, -80}}).BestBeam()
	require.True(t, ok)
	require.EqualValues(t, 7, beam)
}

func TestPartitionIsCRC32(t *testing.T) {
	require.Equal(t, 0xCBF43926%16, schemas.PartitionOf("123456789")) // the standard's check value
}

func TestNamespaceCannotEscapeItsSubjects(t *testing.T) {
	require.NoError(t, schemas.Namespace("site-7_b").Validate())
	for _, name := range []schemas.Namespace{"", "a.b", "*", ">", "a b", "../x", "A", "-a"} {
		require.Error(t, name.Validate(), name)
	}
}

func FuzzDecode(f *testing.F) {
	data, err := schemas.MarshalBatch(fixture.Drives(f, 1, 100*time.Millisecond))
	require.NoError(f, err)
	f.Add(data)
	var used schemas.Decoder
	f.Fuzz(func(t *testing.T, data []byte) {
		if batch, err := used.Decode(data); err == nil && len(batch.Records) > 0 {
			again, err := schemas.MarshalBatch(batch)
			require.NoError(t, err)
			fresh, err := schemas.UnmarshalBatch(again)
			require.NoError(t, err)
			require.Equal(t, fresh, batch)
		}
	})
}

func BenchmarkCodec(b *testing.B) {
	batch := fixture.Drives(b, 20, time.Second)
	data, _ := schemas.MarshalBatch(batch)
	var decoder schemas.Decoder
	for name, do := range map[string]func(){"encode": func() { _, _ = schemas.AppendBatch(data[:0], batch) }, "decode": func() { _, _ = decoder.Decode(data) }} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				do()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(batch.Records)), "ns/report")
			b.ReportMetric(float64(len(data))/float64(len(batch.Records)), "B/report")
		})
	}
}
