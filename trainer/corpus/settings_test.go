package corpus_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/processors"
	"eshop/processors/labels"
	"eshop/producers"
	"eshop/schemas"
	"eshop/trainer/corpus"
)

func TestRowsKeepTheirSettings(t *testing.T) {
	folder := t.TempDir()
	write := func(name string, offset float32) {
		batch := fixture.Batch(schemas.FromA3,
			fixture.Report(name, 1000, "a", -80, -75), fixture.Event(schemas.KindA3, name, 1030, "b"), fixture.Event(schemas.KindClose, name, 1030, ""))
		batch.Labelling.OffsetDB, batch.Labelling.HysteresisDB, batch.Labelling.TimeToTrigger = offset, 0, 320*time.Millisecond
		_, err := processors.LabelInto(t.Context(), producers.Batches{batch}, labels.DefaultMaxCountdown, filepath.Join(folder, name, name+".parquet"))
		require.NoError(t, err)
	}
	load := func() corpus.Episodes {
		data, err := corpus.Load(t.Context(), folder)
		require.NoError(t, err)
		t.Cleanup(data.Close)
		return data.Episodes
	}
	write("earlier", 0)
	write("later", 2)
	require.Equal(t, []schemas.EventSettings{{TimeToTrigger: 320 * time.Millisecond}, {OffsetDB: 2, TimeToTrigger: 320 * time.Millisecond}}, load().Settings(schemas.Event{}))
}
