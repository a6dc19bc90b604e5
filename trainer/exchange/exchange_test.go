package exchange

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"eshop/evaluation/evaluate"
	"eshop/internal/fixture"
	"eshop/predictor/policy"
	"eshop/predictor/tcn"
	"eshop/schemas"
	"eshop/trainer"
	"eshop/trainer/corpus"
)

const testSeed = 3

func drives(t *testing.T) *corpus.Corpus {
	return fixture.Corpus(t, fixture.Drives(t, 12, 12*time.Second))
}

// edited returns the rows that edit keeps, as it leaves them.
func edited(t *testing.T, data *corpus.Corpus, edit func(index int, row *schemas.Row) (keep bool)) *corpus.Corpus {
	other, err := corpus.Build(func(add func(*schemas.Row)) {
		for i, row := range fixture.Rows(data.Episodes) {
			if edit(i, &row) {
				add(&row)
			}
		}
	})
	require.NoError(t, err)
	t.Cleanup(other.Close)
	return other
}

func export(t *testing.T, data *corpus.Corpus, preset string, seed uint64) (folder string) {
	folder = t.TempDir()
	require.NoError(t, Export{Preset: preset, Preparation: policy.DefaultPreparation, Seed: seed}.Write(t.Context(), data, folder))
	return folder
}

// idle is a backend that keeps its table, and leaves the weights as they are.
type idle struct {
	parameters, table []float32
	width             int
}

func (*idle) Name() string                         { return "idle" }
func (*idle) TableBytes() int                      { return 1 << 30 }
func (*idle) Step(*trainer.Batch, float64) error   { return nil }
func (*idle) Loss(*trainer.Batch) (float64, error) { return 1, nil }
func (*idle) Close()                               {}
func (b *idle) Parameters() ([]float32, error)     { return b.parameters, nil }

func (b *idle) NewLearner(architecture tcn.Architecture, parameters []float32, tableRows int) (trainer.Learner, error) {
	b.parameters, b.width = parameters, trainer.RowWidth(architecture)
	b.table = make([]float32, tableRows*b.width)
	return b, nil
}

func (b *idle) Store(first int, values []float32) error {
	copy(b.table[first*b.width:], values)
	return nil
}

func TestTheRoundTripIsTrainingWithoutTheLoop(t *testing.T) {
	// The gaps make the steps differ from the reports.
	data := edited(t, drives(t), func(i int, row *schemas.Row) bool { return i%20 != 7 || len(row.Handovers) > 0 })
	backend := new(idle)
	options := trainer.Options{Preset: trainer.Compact, Ready: 0.9, Preparation: policy.DefaultPreparation, Targets: 3, Steps: 1, Seed: testSeed}
	want, wantResult, err := trainer.Train(t.Context(), backend, data, options, func(string, int, int, float64) {})
	require.NoError(t, err)
	splits, err := data.Episodes.Split(testSeed)
	require.NoError(t, err)
	folder := export(t, data, trainer.Compact, testSeed)

	var written [][]float32
	for name, episodes := range map[string]corpus.Episodes{TrainFile: splits.Train, ValidationFile: splits.Validation} {
		steps, err := parquet.ReadFile[storedStep](filepath.Join(folder, name))
		require.NoError(t, err)
		require.Greater(t, len(steps), episodes.Size().Reports)
		ues := map[string]bool{}
		for _, step := range steps {
			ues[step.UE] = true
			written = append(written, slices.Concat(step.Inputs, step.Targets, step.Weights))
		}
		require.Equal(t, episodes.UEs(), ues)
	}
	// The trainer's table begins with a row of padding, and is shuffled.
	table := slices.Collect(slices.Chunk(backend.table[backend.width:], backend.width))
	slices.SortFunc(table, slices.Compare)
	slices.SortFunc(written, slices.Compare)
	require.True(t, slices.EqualFunc(table, written, slices.Equal), "the Parquet holds the trainer's table")

	weights, err := OpenImport(filepath.Join(folder, UntrainedFile), folder, options.Ready, options.Targets)
	require.NoError(t, err)
	got, result, err := weights.Tune(t.Context(), data)
	require.NoError(t, err)
	require.Equal(t, want.Points, got.Points)
	require.Equal(t, wantResult.Test.Summary(), result.Test.Summary())
	fixture.RequireSame(t, outputsOf(evaluate.Record(want, splits.Test)), outputsOf(evaluate.Record(got, splits.Test)))
}

// outputsOf returns those of the first episode.
func outputsOf(recording *evaluate.Recording) (outputs [][]float32) {
	for _, frame := range recording.Frames[0] {
		outputs = append(outputs, frame.Outputs)
	}
	return outputs
}

func TestOtherDataIsRefused(t *testing.T) {
	data := drives(t)
	folder := export(t, data, trainer.Compact, testSeed)
	weights, err := OpenImport(filepath.Join(folder, UntrainedFile), folder, 0.9, 2)
	require.NoError(t, err)
	for name, edit := range map[string]func(int, *schemas.Row) bool{
		"a UE is missing": func(_ int, row *schemas.Row) bool { return row.UE != data.Episodes[0].UE },
		"the UEs are renamed": func(_ int, row *schemas.Row) bool {
			row.UE += "x"
			return true
		},
		"one level differs": func(i int, row *schemas.Row) bool {
			if i == 100 {
				row.Cells[0].RSRP--
			}
			return true
		},
		"the event differs": func(_ int, row *schemas.Row) bool {
			row.Criteria = new(*row.Criteria)
			row.Criteria.Event.Quantity = schemas.RSRQ
			return true
		},
	} {
		_, _, err := weights.Tune(t.Context(), edited(t, data, edit))
		require.ErrorContains(t, err, "written from other data", name)
	}
}

func TestFilesOfTwoExportsAreRefused(t *testing.T) {
	data := drives(t)
	folder, other := export(t, data, trainer.Compact, testSeed), export(t, data, trainer.Compact, testSeed+1)
	const header = `{"__metadata__":{"eshop.untrained":"0123456789ab"}}`
	weights := fixture.File(t, "weights.safetensors", string([]byte{byte(len(header)), 0, 0, 0, 0, 0, 0, 0})+header)
	_, err := OpenImport(weights, folder, 0.9, 2)
	require.ErrorContains(t, err, "trained on other features")

	require.NoError(t, os.Rename(filepath.Join(other, ManifestFile), filepath.Join(folder, ManifestFile)))
	_, err = OpenImport(weights, folder, 0.9, 2)
	require.ErrorContains(t, err, "was not written together")
	_, err = OpenImport(weights, other, 0.9, 2)
	require.ErrorContains(t, err, "'eshop model features' writes that file")
}
