package dataset_test

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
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

func TestManyRowsSurviveTheFile(t *testing.T) {
	for levels, rows := range map[string][]schemas.Row{"none": nil, "fractional": variedRows(0), "whole at first": variedRows(20_000)} {
		t.Run(levels, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "rows.parquet")
			writer, err := dataset.CreateRows(path)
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
			if len(rows) > 0 {
				requireOthersAgree(t, path, rows)
			}
		})
	}
}

// requireOthersAgree has DuckDB and pyarrow read the file. The filters make DuckDB rely on the statistics.
func requireOthersAgree(t *testing.T, path string, rows []schemas.Row) {
	python := os.Getenv("ESHOP_TEST_PYTHON")
	if python == "" {
		t.Skip("ESHOP_TEST_PYTHON does not name a Python with duckdb and pyarrow")
	}
	var unlabelled, late, beams, handovers int
	var levels float64
	for _, row := range rows {
		handovers += len(row.Handovers)
		if !row.Labelled() {
			unlabelled++
		} else if row.Time >= fixture.At(30_000) && row.TEF > 5 && row.UE >= "ue-31" {
			late++
		}
		for _, cell := range row.Cells {
			for i, beam := range cell.Beams {
				beams, levels = beams+int(beam), levels+float64(cell.BeamRSRP[i])
			}
		}
	}
	const script = `
import sys, duckdb, pyarrow.parquet
arrow = pyarrow.parquet.read_table(sys.argv[1], page_checksum_verification=True)
for table in duckdb.read_parquet(sys.argv[1]), arrow:
    print(*duckdb.sql("""from (select count(*) from "table" where target is null and serving is null and tef is null),
        (select count(*) from "table" where time >= '2026-01-01 00:00:30Z' and tef > 5 and ue >= 'ue-31'),
        (select sum(list_sum(c.beams)), sum(list_sum(c.beam_rsrp))::bigint from "table", unnest(cells) t(c)),
        (select sum(len(handovers)) from "table")""").fetchone())`
	output, err := exec.CommandContext(t.Context(), python, "-c", script, path).CombinedOutput()
	require.NoError(t, err, string(output))
	require.Equal(t, strings.Repeat(fmt.Sprintln(unlabelled, late, beams, int(math.Round(levels)), handovers), 2), string(output))
}
