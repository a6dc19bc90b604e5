package corpus_test

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/processors/dataset"
	"eshop/processors/labels"
	"eshop/schemas"
	"eshop/trainer/corpus"
)

func labelled(batch *schemas.Batch) (asMade, byUE []schemas.Row) {
	asMade, _ = labels.New(labels.DefaultMaxCountdown).Handle(batch)
	byUE = slices.Clone(asMade)
	slices.SortStableFunc(byUE, func(a, b schemas.Row) int { return cmp.Compare(a.UE, b.UE) })
	for i := range byUE { // A corpus spells out the paper's criteria, and keeps no numbers.
		byUE[i].Criteria = cmp.Or(byUE[i].Criteria, &schemas.Criteria{EventSettings: schemas.PaperSettings()})
		byUE[i].Numbers = nil
	}
	return asMade, byUE
}

func TestRowsComeBackUnchanged(t *testing.T) {
	fixture.Check(t, func(property *rapid.T) {
		batch := fixture.Stream(property)
		for i := range batch.Records {
			if cells := batch.Records[i].Cells; len(cells) > 0 && i%3 == 0 {
				cells[0].RSRP -= rapid.SampledFrom([]float32{0.1, 200}).Draw(property, "beyond a byte")
			}
		}
		_, want := labelled(batch)
		require.Equal(property, want, fixture.Rows(fixture.Corpus(t, batch).Episodes))
	})
}

func TestFilesMayHoldAUEsRowsInAnyOrder(t *testing.T) {
	rows, want := labelled(fixture.Drives(t, 3, 30*time.Second))
	folder, number := t.TempDir(), 99
	write := func(rows []schemas.Row) {
		number--
		writer, err := dataset.CreateRows(filepath.Join(folder, "sub", fmt.Sprint(number, ".parquet")))
		require.NoError(t, err)
		require.NoError(t, cmp.Or(writer.Write(rows), writer.Commit()))
	}
	for part := range slices.Chunk(rows, 1000) {
		write(part)
	}
	data, err := corpus.Load(t.Context(), folder)
	require.NoError(t, err)
	defer data.Close()
	require.Equal(t, want, fixture.Rows(data.Episodes))
	require.Len(t, data.Episodes, 3)
	var times []schemas.Time
	for row := range data.Episodes[0].Rows(255, 3) {
		times = append(times, row.Time)
	}
	require.Equal(t, []schemas.Time{want[255].Time, want[256].Time, want[257].Time}, times)
	require.InDelta(t, 1000, data.Episodes.AtMost(1000).Size().Reports, 256)

	write(rows[5:6])
	_, err = corpus.Load(t.Context(), folder)
	require.ErrorContains(t, err, "one feed twice")
	_, err = corpus.Load(t.Context(), t.TempDir())
	require.ErrorContains(t, err, "holds no Parquet files")
}

func TestSplitsShareNoUE(t *testing.T) {
	all := fixture.Corpus(t, fixture.Drives(t, 20, 8*time.Second)).Episodes
	splits, err := all.Split(1)
	require.NoError(t, err)
	require.Equal(t, []int{14, 4, 2}, []int{splits.Train.Size().UEs, splits.Validation.Size().UEs, splits.Test.Size().UEs})
	require.Equal(t, all.Size(), slices.Concat(splits.Train, splits.Validation, splits.Test).Size())

	again, err := all.Split(1)
	require.NoError(t, err)
	require.Equal(t, splits.Test.UEs(), again.Test.UEs())
	other, err := all.Split(2)
	require.NoError(t, err)
	require.NotEqual(t, splits.Test.UEs(), other.Test.UEs())
}

func TestTooLittleData(t *testing.T) {
	for _, drives := range []*schemas.Batch{fixture.Drives(t, 2, time.Minute), fixture.Drives(t, 5, 5*time.Second)} {
		_, err := fixture.Corpus(t, drives).Episodes.Split(1)
		require.ErrorIs(t, err, corpus.ErrTooLittle)
	}
}
