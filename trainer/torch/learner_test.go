//go:build libtorch

package torch_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/evaluation/evaluate"
	"eshop/internal/fixture"
	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/predictor/tcn"
	"eshop/schemas"
	"eshop/trainer"
	"eshop/trainer/corpus"
	"eshop/trainer/torch"
)

func cpu(t *testing.T) torch.Device {
	device, err := torch.OpenDevice("cpu")
	require.NoError(t, err)
	return device
}

func train(t *testing.T, data *corpus.Corpus, preset string, steps int) (*model.Model, trainer.Result) {
	options := trainer.Options{Preset: preset, Ready: 0.95, Preparation: policy.DefaultPreparation, Targets: 2, Steps: steps, Seed: 1}
	trained, result, err := trainer.Train(t.Context(), cpu(t), data, options, func(string, int, int, float64) {})
	require.NoError(t, err)
	return trained, result
}

func TestStreamingEqualsLibtorchsWholeSequence(t *testing.T) {
	// Longer than the paper's receptive field, so that every ring buffer wraps.
	long := fixture.Rows(fixture.Corpus(t, fixture.Drives(t, 2, 2*time.Minute)).Episodes)
	for _, preset := range []string{"compact", "paper"} {
		t.Run(preset, func(t *testing.T) {
			m, _ := train(t, fixture.Corpus(t, fixture.Drives(t, 12, 12*time.Second)), preset, 30)
			in, out, width, steps := m.Architecture.Inputs, m.Architecture.Outputs, trainer.RowWidth(m.Architecture), len(long)/2
			require.Greater(t, steps, m.Architecture.ReceptiveField())
			batch, table := &trainer.Batch{Sequences: 2, Steps: steps, Masks: slices.Repeat([]float32{1}, 2*in)}, make([]float32, len(long)*width)
			for i, row := range long {
				m.Encoder.Encode(table[i*width:], row.Serving, row.Cells)
				batch.Rows = append(batch.Rows, int32(i))
			}
			learner, err := cpu(t).NewLearner(m.Architecture, m.Parameters, len(long))
			require.NoError(t, err)
			defer learner.Close()
			require.NoError(t, learner.Store(0, table))
			want, err := learner.(*torch.Learner).Outputs(batch)
			require.NoError(t, err)
			require.Greater(t, slices.Max(want)-slices.Min(want), float32(0.1), "outputs that do not vary would prove nothing")

			var second [][]float32
			states, got := []*tcn.State{{}, {}}, make([]float32, 2*out)
			for step := range steps {
				second = append(second, table[(steps+step)*width:][:in])
				m.Network.Step(states, slices.Concat(table[step*width:][:in], second[step]), got)
				require.InDeltaSlice(t, slices.Concat(want[step*out:][:out], want[(steps+step)*out:][:out]), got, fixture.RoundingError, "step %d", step)
			}
			require.InDeltaSlice(t, want[steps*out:], slices.Concat(fixture.Exact(m, second)...), 1e-4)
		})
	}
}

func TestATrainedModel(t *testing.T) {
	drives := fixture.Drives(t, 100, 20*time.Second)
	data := fixture.Corpus(t, drives)
	trained, result := train(t, data, "compact", 600)
	splits, err := data.Episodes.Split(1)
	require.NoError(t, err)

	t.Run("beats the rule", func(t *testing.T) {
		require.True(t, result.BeatsRule)
		require.Greater(t, float64(result.Test.Model.R2), 0.97)
		require.Greater(t, float64(result.Test.Model.Ready), 0.9)
		require.Less(t, float64(result.Test.Model.HeldMs), float64(result.Test.Rule.HeldMs))
	})
	t.Run("is calibrated", func(t *testing.T) {
		var given, cameTrue float64
		for _, bin := range result.Test.Model.Reliability {
			given, cameTrue = given+float64(bin.Given)*float64(bin.Count), cameTrue+float64(bin.CameTrue)*float64(bin.Count)
		}
		require.InEpsilon(t, cameTrue, given, 0.05)
	})
	t.Run("scores as it serves", func(t *testing.T) {
		served, _ := predictor.NewStage(predictor.ByModel(trained)).Handle(drives)
		scores, err := evaluate.Served(t.Context(), trained, splits.Test, served, trained.Preparation)
		require.NoError(t, err)
		require.Equal(t, result.Test.Model, scores.Model)
	})
	t.Run("works on cells that it has never seen", func(t *testing.T) {
		for i := range drives.Records {
			record := &drives.Records[i]
			record.Serving = "new " + record.Serving
			if record.Target != "" {
				record.Target = "new " + record.Target
			}
			for j := range record.Cells {
				record.Cells[j].ID = "new " + record.Cells[j].ID
			}
		}
		report, err := evaluate.Run(t.Context(), trained, fixture.Corpus(t, drives).Episodes.Of(splits.Test.UEs()), trained.Preparation)
		require.NoError(t, err)
		require.Equal(t, report.Reports, report.Unfit.Cell)
		require.Greater(t, float64(report.Model.R2), 0.9)
		require.Equal(t, report.Rule.HeldMs, report.Model.HeldMs, "by default the rule triggers there")
		require.Greater(t, float64(report.Network.Ready), 0.9)
	})
}

func TestTestUEsHaveNoSayInTheModel(t *testing.T) {
	drives := fixture.Drives(t, 12, 12*time.Second)
	data := fixture.Corpus(t, drives)
	first, before := train(t, data, "compact", 20)
	splits, err := data.Episodes.Split(1)
	require.NoError(t, err)
	for i := range drives.Records {
		if record := &drives.Records[i]; splits.Test.UEs()[record.UE] && record.Kind == schemas.KindReport {
			record.Cells = append(record.Cells, schemas.Cell{ID: "another", RSRP: -60})
		}
	}
	second, after := train(t, fixture.Corpus(t, drives), "compact", 20)
	require.NotEqual(t, before.Test.Model.RMSE, after.Test.Model.RMSE)
	first.Training, second.Training = nil, nil
	require.Equal(t, first.Card, second.Card)
	require.Equal(t, first.Parameters, second.Parameters, "which also shows that training repeats exactly")
}

func TestAWholeBatchTrainsAsItsShardsDo(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	var first trainer.Comparison
	err := trainer.Compare(ctx, cpu(t).Unsplit(), cpu(t), fixture.Corpus(t, fixture.Drives(t, 20, 12*time.Second)).Episodes, func(c trainer.Comparison) {
		first = c
		stop() // the longer comparisons are for a GPU
	})
	require.ErrorIs(t, err, context.Canceled)
	require.True(t, first.Agrees(), first)
	first.Losses[1] *= 1.05
	require.False(t, first.Agrees())
}

func TestLibtorchsErrorsAreReturned(t *testing.T) {
	architecture := tcn.Architecture{Inputs: 1, Width: 2, Kernel: 2, Dilations: []int{1}, Outputs: 1}
	learner, err := cpu(t).NewLearner(architecture, []float32{1, 2, 3}, 1)
	require.NoError(t, err)
	defer learner.Close()
	err = learner.Step(&trainer.Batch{Sequences: 2, Steps: 1, Rows: []int32{0, 0}, Masks: []float32{1, 1}, Ramp: []float32{1}}, 0.1)
	require.ErrorContains(t, err, "libtorch: split_with_sizes")
}
