package eshop_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/processors/dataset"
	"eshop/processors/labels"
	"eshop/schemas"
)

// The files in testdata/v1 were written once, and must open in every later release. Never write them again.
// They are of one drive: its batch, rows and archive, a model's triggers on it, and each stage's state
// after its first firstPart records. internal/bus tests the commit that names such a state.
const firstPart = 60

func sample(t *testing.T, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", "v1", name))
	require.NoError(t, err)
	return data
}

func TestVersionOneOpens(t *testing.T) {
	batch, err := schemas.UnmarshalBatch(sample(t, "batch.pb"))
	require.NoError(t, err)
	require.Equal(t, 150, batch.Reports())
	rest := &schemas.Batch{Labelling: batch.Labelling, Records: batch.Records[firstPart:]}

	var records []schemas.Record
	require.NoError(t, dataset.ReadArchive("testdata/v1/archive.parquet", func(archived dataset.Archived) error {
		require.Equal(t, batch.Labelling, archived.Labelling)
		records = append(records, archived.Record)
		return nil
	}))
	require.Equal(t, batch.Records, records)

	var rows []schemas.Row
	require.NoError(t, dataset.ReadRows("testdata/v1/rows.parquet", func(row schemas.Row) { rows = append(rows, row) }))
	whole, _ := labels.New(labels.DefaultMaxCountdown).Handle(batch)
	require.Equal(t, whole, rows)
	labeller := labels.New(labels.DefaultMaxCountdown)
	require.NoError(t, labeller.Restore(sample(t, "processor.snapshot")))
	resumed, _ := labeller.Handle(rest)
	require.Greater(t, len(resumed), rest.Reports(), "some rows were waiting in it")
	require.Equal(t, rows[len(rows)-len(resumed):], resumed)

	m, err := model.Unmarshal(sample(t, "model.safetensors"))
	require.NoError(t, err)
	var triggers []schemas.Trigger
	require.NoError(t, dataset.ReadTriggers("testdata/v1/triggers.parquet", func(trigger schemas.Trigger) { triggers = append(triggers, trigger) }))
	fresh, _ := predictor.NewStage(predictor.ByModel(m)).Handle(batch)
	require.NotEmpty(t, triggers)
	require.Equal(t, triggers, fresh.Triggers)
	stage := predictor.NewStage(predictor.ByModel(m))
	require.NoError(t, stage.Restore(sample(t, "predictor.snapshot")))
	output, _ := stage.Handle(rest)
	require.Equal(t, fresh.Predictions[len(fresh.Predictions)-rest.Reports():], output.Predictions)
	require.Equal(t, triggers[len(triggers)-len(output.Triggers):], output.Triggers)
}

func TestANewerVersionIsRefusedByName(t *testing.T) {
	newer := func(name, old, new string) []byte {
		require.Contains(t, string(sample(t, name)), old)
		return bytes.Replace(sample(t, name), []byte(old), []byte(new), 1)
	}
	_, err := schemas.UnmarshalBatch(newer("batch.pb", "\x08\x01", "\x08\x02"))
	require.ErrorContains(t, err, "format version 2; this eshop reads version 1")
	_, err = model.Unmarshal(newer("model.safetensors", `"version":"1"`, `"version":"3"`))
	require.ErrorContains(t, err, `format version "3"; this eshop reads versions 1 and 2`)
	rows := fixture.File(t, "rows.parquet", string(newer("rows.parquet", "eshop.version\x18\x011", "eshop.version\x18\x012")))
	require.ErrorContains(t, dataset.CheckRows(rows), "format version 2; this eshop reads version 1")
}
