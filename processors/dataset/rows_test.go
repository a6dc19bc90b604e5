package dataset_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/processors/dataset"
	"eshop/schemas"
)

var rows = []schemas.Row{
	{
		UE: "u", Time: fixture.At(40), Episode: fixture.At(0), Serving: "a", TEF: 0, Target: "b",
		Cells:     []schemas.Cell{{ID: "a", RSRP: -70, Beams: []int32{3, 0}, BeamRSRP: []float32{-75, -70}}, {ID: "b", RSRP: -80.5}},
		Handovers: []schemas.Handover{{T0: fixture.At(40), A3: fixture.At(80), Target: "b", OffsetDB: -2.5}},
	},
	{UE: "v", Time: 0},
}

func write(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "deep", "rows.parquet")
	writer, err := dataset.CreateRows(path)
	require.NoError(t, err)
	require.NoError(t, writer.Write(rows))
	require.NoFileExists(t, path)
	require.NoError(t, writer.Commit())
	return path
}

func TestRowsSurviveParquet(t *testing.T) {
	path := write(t)
	var read []schemas.Row
	require.NoError(t, dataset.ReadRows(path, func(row schemas.Row) { read = append(read, row) }))
	require.Equal(t, rows, read)
}

func TestZeroIsNotNull(t *testing.T) {
	type cell struct {
		BestBeam *int32 `parquet:"best_beam"`
	}
	type row struct {
		TEF    *float64 `parquet:"tef"`
		Target *string  `parquet:"target"`
		Cells  []cell   `parquet:"cells,list"`
	}
	path := write(t)
	read, err := parquet.ReadFile[row](path)
	require.NoError(t, err)
	require.Equal(t, []row{{new(0.0), new("b"), []cell{{new(int32(0))}, {nil}}}, {Cells: []cell{}}}, read)
}

func TestOtherFilesAreRefused(t *testing.T) {
	path := write(t)
	read := func() error { return dataset.ReadRows(path, func(schemas.Row) {}) }
	require.ErrorContains(t, dataset.ReadTriggers(path, func(schemas.Trigger) {}), "not a file of triggers")

	require.NoError(t, parquet.WriteFile(path, []struct{ X int }{{1}},
		parquet.KeyValueMetadata("eshop.content", "labelled rows"), parquet.KeyValueMetadata("eshop.version", "2")))
	require.ErrorContains(t, read(), "format version 2")
	require.NoError(t, os.Truncate(path, 40))
	require.ErrorContains(t, read(), "not a whole Parquet file")
}

func TestRowsWithoutEventColumnsAreThePapersA3(t *testing.T) {
	var handovers []schemas.Handover
	rows := 0
	require.NoError(t, dataset.ReadRows("testdata/rows-without-event.parquet", func(row schemas.Row) {
		require.Len(t, row.Cells[2].Beams, 12)
		rows, handovers = rows+1, append(handovers, row.Handovers...)
	}))
	require.Equal(t, 100, rows)
	require.Len(t, handovers, 1)
	require.Equal(t, schemas.Handover{T0: handovers[0].A3 - 40_000, A3: handovers[0].A3, Target: handovers[0].Target, OffsetDB: 3, HysteresisDB: 1}, handovers[0])
}
