package dataset_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/processors/dataset"
	"eshop/schemas"
)

// variedRows spans several row groups, with lists of every length from none. Levels are whole up to the given row.
func variedRows(wholeRows int) []schemas.Row {
	rows := make([]schemas.Row, 35_000)
	for i := range rows {
		row := &rows[i]
		*row = schemas.Row{UE: fmt.Sprint("ue-", i/100), Time: fixture.At(i), Episode: fixture.At(0)}
		if i%3 == 0 {
			row.Serving, row.TEF, row.Target = "0", float64(i%7), "1"
		}
		for c := range i % 4 {
			cell := schemas.Cell{ID: fmt.Sprint(c), RSRP: -float32(60 + i%50)}
			if i >= wholeRows {
				cell.RSRP -= float32(i) / 65_536
			}
			for beam := range (i + c) % 25 {
				cell.Beams, cell.BeamRSRP = append(cell.Beams, int32(2*beam+c)), append(cell.BeamRSRP, cell.RSRP-float32(beam))
			}
			row.Cells = append(row.Cells, cell)
		}
		for h := range max(i%500-497, 0) {
			event := schemas.Event{A5: h > 0, Threshold1: float32(-90 * h), Threshold2: float32(-80 * h)}
			row.Handovers = append(row.Handovers, schemas.Handover{T0: row.Time, A3: row.Time + 1, Target: "1", Event: event})
		}
	}
	return rows
}

func TestManyRowsSurviveEitherWriter(t *testing.T) {
	writers := map[string]func(string) (*dataset.Writer[schemas.Row], error){"serial": dataset.CreateRows, "parallel": dataset.CreateRowsInParallel}
	for levels, rows := range map[string][]schemas.Row{"none": nil, "fractional": variedRows(0), "whole at first": variedRows(20_000)} {
		for name, create := range writers {
			t.Run(name+"/"+levels, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "rows.parquet")
				writer, err := create(path)
				require.NoError(t, err)
				for some := range slices.Chunk(rows, 999) {
					require.NoError(t, writer.Write(some))
				}
				require.NoError(t, writer.Commit())
				count := 0
				require.NoError(t, dataset.ReadRows(path, func(row schemas.Row) {
					require.Equal(t, rows[count], row)
					count++
				}))
				require.Equal(t, len(rows), count)
			})
		}
	}
}
