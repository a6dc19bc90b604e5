package corpus_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/processors/labels"
	"eshop/producers"
	"eshop/schemas"
	"eshop/trainer/corpus"
)

func withEarlyShare(drives *schemas.Batch, shareFrom map[schemas.Time]float32) *schemas.Batch {
	batch := &schemas.Batch{Labelling: drives.Labelling}
	for from, share := range shareFrom {
		batch.Records = append(batch.Records, schemas.Record{Kind: schemas.KindSettings, Time: from, Settings: &schemas.Settings{EarlyShare: new(share)}})
	}
	batch.Records = append(batch.Records, drives.Records...)
	return batch
}

func TestOnlyUEsThatAreLeftToTheEventAreLearntFrom(t *testing.T) {
	drives := fixture.Drives(t, 10, 10*time.Second)
	all := fixture.Rows(fixture.Corpus(t, drives).Episodes)
	controls := slices.DeleteFunc(slices.Clone(all), func(row schemas.Row) bool { return schemas.IsInShare(row.UE, 0.6) })
	require.NotEmpty(t, controls)
	data := fixture.Corpus(t, withEarlyShare(drives, map[schemas.Time]float32{0: 0.6}))
	require.Equal(t, controls, fixture.Rows(data.Episodes))
	require.Positive(t, data.EarlyRows)
	require.Equal(t, len(all)-len(controls), data.EarlyRows)

	_, err := corpus.Label(t.Context(), producers.Batches{withEarlyShare(drives, map[schemas.Time]float32{0: 1})}, labels.DefaultMaxCountdown)
	require.ErrorContains(t, err, "an early_share below 1")
}

func TestNoCountdownRunsIntoATimeOfEarlyHandovers(t *testing.T) {
	from, until := fixture.At(8000), fixture.At(14_000)
	feed := withEarlyShare(fixture.Drives(t, 5, 25*time.Second), map[schemas.Time]float32{from: 1, until: 0})
	rows, _ := labels.New(labels.DefaultMaxCountdown).Handle(feed)
	require.Len(t, rows, feed.Reports())
	var before, after int
	for _, row := range rows {
		require.Equal(t, row.Time >= from && row.Time < until, row.Criteria.AllowsEarly())
		switch {
		case !row.Labelled():
		case row.Time >= until:
			after++
		default:
			before++
			require.Less(t, row.Time.Add(time.Duration(row.TEF*float64(time.Second))), from)
		}
	}
	require.Positive(t, min(before, after))
	require.Len(t, fixture.Corpus(t, feed).Episodes, 2*5, "each UE's drive is cut in two")
}
