package dataset_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/processors/dataset"
	"eshop/processors/labels"
	"eshop/schemas"
)

func roundTrip(t require.TestingT, path string, rows []schemas.Row) (read []schemas.Row) {
	writer, err := dataset.CreateRows(path)
	require.NoError(t, err)
	require.NoError(t, writer.Write(rows))
	require.NoError(t, writer.Commit())
	require.NoError(t, dataset.ReadRows(path, func(row schemas.Row) { read = append(read, row) }))
	return read
}

func TestRowsOfAnyNetworkSurviveTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.parquet")
	fixture.Check(t, func(t *rapid.T) {
		batch := fixture.NetworkStream(t)
		for _, record := range batch.Records {
			if record.Kind == schemas.KindReport {
				batch.Records = append(batch.Records, schemas.Record{Kind: schemas.KindClose, UE: record.UE, Time: schemas.MaxTime})
			}
		}
		rows, _ := labels.New(labels.DefaultMaxCountdown).Handle(batch)
		read := roundTrip(t, path, rows)
		require.Len(t, read, len(rows))
		for i := range rows {
			require.Equal(t, rows[i], read[i])
			if i > 0 && rows[i].Criteria.Equal(rows[i-1].Criteria) {
				require.Same(t, read[i-1].Criteria, read[i].Criteria)
			}
		}
	})
}

func TestRecordsOfAnyNetworkSurviveTheArchive(t *testing.T) {
	path := filepath.Join(t.TempDir(), "raw.parquet")
	fixture.Check(t, func(t *rapid.T) {
		batch := fixture.NetworkStream(t)
		var written, read []dataset.Archived
		for i, record := range batch.Records {
			written = append(written, dataset.Archived{Record: record, Labelling: batch.Labelling, Sequence: uint64(i), Stored: fixture.At(i)})
		}
		writer, err := dataset.CreateArchive(path)
		require.NoError(t, err)
		require.NoError(t, writer.Write(written))
		require.NoError(t, writer.Commit())
		require.NoError(t, dataset.ReadArchive(path, func(record dataset.Archived) error {
			read = append(read, record)
			return nil
		}))
		require.Equal(t, written, read)
	})
}

// networkRow has a value in every column that the first release lacked.
func networkRow() schemas.Row {
	event := schemas.Event{A5: true, WithA3: true, Quantity: schemas.SINR, Threshold1: 0, Threshold2: 3}
	return schemas.Row{
		UE: "network", Time: fixture.At(0), Episode: fixture.At(0), Serving: "a", ServingCarrier: "n78", Numbers: map[string]float64{"speed": 12.5, "advance": 0},
		Cells: []schemas.Cell{{ID: "b", RSRP: -90}, {
			ID: "a", RSRP: -70, Carrier: "n78", Beams: []int32{4, 2}, BeamRSRP: []float32{-70, -75},
			Quality: []schemas.Level{{Quantity: schemas.RSRQ, Beam: schemas.WholeCell, DB: -11}, {Quantity: schemas.SINR, Beam: 2, DB: 0}},
		}},
		Handovers: []schemas.Handover{{T0: fixture.At(0), A3: fixture.At(160), Target: "b", Event: event}},
		Criteria: &schemas.Criteria{
			EventSettings: schemas.EventSettings{OffsetDB: 2, TimeToTrigger: 160 * time.Millisecond}, Event: event,
			Pairs: []schemas.Pair{{Neighbour: "b", OffsetDB: -1.5}, {Neighbour: "c", Allowed: new(false)}},
		},
	}
}

// sparseRows has new values in the middle of the first row group, in none of the second, and at the file's end.
func sparseRows() []schemas.Row {
	return append(slices.Insert(variedRows(0), 10_000, networkRow()), networkRow())
}

func TestRareValuesKeepTheirRows(t *testing.T) {
	rows := sparseRows()
	fixture.RequireSame(t, rows, roundTrip(t, filepath.Join(t.TempDir(), "rows.parquet"), rows))
}

const firstRelease = "../../testdata/v1/"

func TestOthersReadAFolderOfOldAndNewFiles(t *testing.T) {
	python := os.Getenv("ESHOP_TEST_PYTHON")
	if python == "" {
		t.Skip("ESHOP_TEST_PYTHON does not name a Python with duckdb and pyarrow")
	}
	old, err := os.ReadFile(firstRelease + "rows.parquet")
	require.NoError(t, err)
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "1.parquet"), old, 0o600))
	roundTrip(t, filepath.Join(folder, "2.parquet"), sparseRows())
	const script = `
import sys, duckdb, pyarrow, pyarrow.parquet
files = [sys.argv[1] + "/1.parquet", sys.argv[1] + "/2.parquet"]
arrow = pyarrow.concat_tables([pyarrow.parquet.read_table(f, page_checksum_verification=True) for f in files], promote_options="default")
arrow.validate(full=True)
for rows in duckdb.read_parquet(files, union_by_name=True), arrow:
    print(duckdb.sql("""select count(*), serving_carrier, numbers['speed'], c.rsrq, c.beam_rsrq, c.sinr, c.beam_sinr, criteria.time_to_trigger_ms,
        criteria.pairs[1].individual_offset_db, criteria.pairs[2].allowed, handovers[1].event, handovers[1].quantity, handovers[1].threshold1
        from rows, unnest(cells) t(c) where c.carrier is not null group by all""").fetchall())
# The first release's query needs no option, whichever file comes first.
cells = sum(len(cells) for cells in arrow["cells"].to_pylist())
for order in files, files[::-1]:
    print(len(duckdb.sql(f"select ue, time, tef, c.cell, c.best_beam, c.rsrp from read_parquet({order}), unnest(cells) as t(c)").to_arrow_table()) == cells)`
	output, err := exec.CommandContext(t.Context(), python, "-c", script, folder).CombinedOutput()
	require.NoError(t, err, string(output))
	const values = "[(2, 'n78', 12.5, -11.0, None, None, [None, 0.0], 160.0, -1.5, False, 'A3+A5', 'sinr', 0.0)]\n"
	require.Equal(t, strings.Repeat(values, 2)+"True\nTrue\n", string(output))
}
