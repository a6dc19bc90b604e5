//go:build libtorch

package torch_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/predictor/tcn"
	"eshop/trainer"
	"eshop/trainer/torch"
)

func cpu(t *testing.T) torch.Device {
	device, err := torch.OpenDevice("cpu")
	require.NoError(t, err)
	return device
}

func train(t *testing.T, episodes trainer.Episodes, preset string, steps int) (*model.Model, trainer.Result) {
	trained, result, err := trainer.Train(t.Context(), cpu(t), episodes, trainer.Options{Preset: preset, Ready: 0.95, Steps: steps, Seed: 1}, func(int, int, float64) {})
	require.NoError(t, err)
	return trained, result
}

func TestStreamingEqualsLibtorchsWholeSequence(t *testing.T) {
	// Longer than the paper's receptive field, so that every ring buffer wraps.
	long := fixture.Episodes(t, fixture.Drives(t, 2, 2*time.Minute))
	for _, preset := range []string{"compact", "paper"} {
		t.Run(preset, func(t *testing.T) {
			m, _ := train(t, fixture.Episodes(t, fixture.Drives(t, 12, 12*time.Second)), preset, 30)
			in, out, steps := m.Architecture.Inputs, m.Architecture.Outputs, len(long[0].Rows)
			require.Greater(t, steps, m.Architecture.ReceptiveField())
			batch := &trainer.Batch{Sequences: len(long), Steps: steps, Inputs: make([]float32, len(long)*steps*in)}
			for ue, episode := range long {
				for step, row := range episode.Rows {
					m.Encoder.Encode(batch.Inputs[(ue*steps+step)*in:], row.Serving, row.Cells)
				}
			}
			learner, err := cpu(t).NewLearner(m.Architecture, m.Parameters)
			require.NoError(t, err)
			defer learner.Close()
			want, err := learner.(*torch.Learner).Outputs(batch)
			require.NoError(t, err)
			require.Greater(t, slices.Max(want)-slices.Min(want), float32(0.1), "outputs that do not vary would prove nothing")

			stream, states, got := m.Network.NewStream(), []*tcn.State{{}, {}}, make([]float32, 2*out)
			for step := range steps {
				stream.Step(states, slices.Concat(batch.Inputs[step*in:][:in], batch.Inputs[(steps+step)*in:][:in]), got)
				require.InDeltaSlice(t, slices.Concat(want[step*out:][:out], want[(steps+step)*out:][:out]), got, 1e-4, "step %d", step)
			}
		})
	}
}

func TestTrainingLearnsAndItsScoresAreThePredictors(t *testing.T) {
	drives := fixture.Drives(t, 60, 20*time.Second)
	episodes := fixture.Episodes(t, drives)
	trained, result := train(t, episodes, "compact", 400)
	require.Greater(t, float64(result.Model.Countdown.R2), 0.9)
	require.Greater(t, float64(result.Model.Triggers.Ready), 0.85)

	splits, err := episodes.Split(1)
	require.NoError(t, err)
	served, _ := predictor.NewStage(predictor.Judge{Model: trained, Point: trained.Trigger, Rule: policy.Rule(2)}).Handle(drives)
	scores, err := trainer.ScoreOutput(splits.Test, served)
	require.NoError(t, err)
	require.Equal(t, result.Model, scores)
}

func TestTestUEsHaveNoSayInTheModel(t *testing.T) {
	episodes := fixture.Episodes(t, fixture.Drives(t, 12, 12*time.Second))
	first, before := train(t, episodes, "compact", 20)
	splits, err := episodes.Split(1)
	require.NoError(t, err)
	for _, episode := range splits.Test {
		for i := range episode.Rows {
			episode.Rows[i].TEF *= 2
			episode.Rows[i].Cells = episode.Rows[i].Cells[:2]
		}
	}
	second, after := train(t, episodes, "compact", 20)
	require.NotEqual(t, before.Model, after.Model)
	first.Training, second.Training = nil, nil
	require.Equal(t, first.Card, second.Card)
	require.Equal(t, first.Parameters, second.Parameters, "which also shows that training repeats exactly")
}

func TestLibtorchsErrorsAreReturned(t *testing.T) {
	architecture := tcn.Architecture{Inputs: 1, Width: 2, Kernel: 2, Dilations: []int{1}, Outputs: 1}
	learner, err := cpu(t).NewLearner(architecture, []float32{1, 2, 3})
	require.NoError(t, err)
	defer learner.Close()
	err = learner.Step(&trainer.Batch{Sequences: 1, Steps: 1, Inputs: []float32{1}, Targets: []float32{1}, Weights: []float32{1}}, 0.1)
	require.ErrorContains(t, err, "libtorch: split_with_sizes")
}
