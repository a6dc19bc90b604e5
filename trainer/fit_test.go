package trainer_test

import (
	"context"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/predictor/policy"
	"eshop/predictor/tcn"
	"eshop/trainer"
)

// scripted is a backend that learns nothing. Its validation loss follows a script, and its first
// parameter is a thousandth of its step count.
type scripted struct {
	tableBytes int
	loss       func(step int) float64

	parameters    []float32
	width, steps  int
	table         []float32
	distinctDrawn map[float32]bool // a digest of each row that a step has used
}

func (*scripted) Name() string      { return "scripted" }
func (s *scripted) TableBytes() int { return s.tableBytes }
func (*scripted) Close()            {}

func (s *scripted) NewLearner(architecture tcn.Architecture, parameters []float32, tableRows int) (trainer.Learner, error) {
	s.parameters, s.width, s.distinctDrawn = parameters, trainer.RowWidth(architecture), map[float32]bool{}
	s.table = make([]float32, tableRows*s.width)
	return s, nil
}

func (s *scripted) Store(first int, values []float32) error {
	copy(s.table[first*s.width:][:len(values)], values)
	return nil
}

func (s *scripted) Step(batch *trainer.Batch, _ float64) error {
	s.steps++
	for _, row := range batch.Rows {
		var digest float32
		for i, value := range s.table[int(row)*s.width:][:s.width] {
			digest += value * float32(i%17+1)
		}
		s.distinctDrawn[digest] = true
	}
	return nil
}

func (s *scripted) Loss(*trainer.Batch) (float64, error) { return s.loss(s.steps), nil }

func (s *scripted) Parameters() ([]float32, error) {
	return append([]float32{float32(s.steps) / 1000}, slices.Clone(s.parameters[1:])...), nil
}

func run(ctx context.Context, t *testing.T, backend *scripted, ues int, progress trainer.Progress) (float32, trainer.Result, error) {
	options := trainer.Options{Preset: "compact", Ready: 0.99, Preparation: policy.DefaultPreparation, Targets: 2, Steps: 200, Seed: 1}
	trained, result, err := trainer.Train(ctx, backend, fixture.Corpus(t, fixture.Drives(t, ues, 12*time.Second)), options, progress)
	if err != nil {
		return 0, result, err
	}
	return trained.Parameters[0], result, nil
}

func quiet(string, int, int, float64) {}

func TestTrainingStopsOnceValidationGetsWorseAndKeepsTheBest(t *testing.T) {
	overfits := &scripted{tableBytes: 1 << 30, loss: func(step int) float64 { return 1 + math.Abs(float64(step-30)) }}
	marker, result, err := run(t.Context(), t, overfits, 12, quiet)
	require.NoError(t, err)
	require.Equal(t, trainer.Fit{Steps: 110, BestStep: 30, ValidationLoss: 1, Ending: trainer.StoppedEarly}, result.Fit)
	require.InDelta(t, 0.030, marker, 1e-6)

	// Random weights are no match for the rule.
	require.False(t, result.BeatsRule)
	require.Contains(t, result.Summary(), "so it triggers by the rule")
	require.Equal(t, result.Test.Rule.HeldMs, result.Test.Model.HeldMs)
}

func TestAPlateauDoesNotStopTraining(t *testing.T) {
	_, result, err := run(t.Context(), t, &scripted{tableBytes: 1 << 30, loss: func(int) float64 { return 1 }}, 12, quiet)
	require.NoError(t, err)
	require.Equal(t, trainer.Finished, result.Fit.Ending)
}

func TestAnInterruptKeepsTheBestSoFar(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	improves := &scripted{tableBytes: 1 << 30, loss: func(step int) float64 { return 1 / float64(step) }}
	marker, result, err := run(ctx, t, improves, 12, func(_ string, step, _ int, _ float64) {
		if step == 44 {
			interrupt()
		}
	})
	require.NoError(t, err)
	require.Equal(t, trainer.Interrupted, result.Fit.Ending)
	require.InDelta(t, 0.045, marker, 1e-6)
}

func TestDivergenceIsAnError(t *testing.T) {
	_, _, err := run(t.Context(), t, &scripted{tableBytes: 1 << 30, loss: func(int) float64 { return math.NaN() }}, 12, quiet)
	require.ErrorContains(t, err, "training diverged")
}

func TestDataLargerThanTheTableIsAllTrainedOn(t *testing.T) {
	flat := func(int) float64 { return 1 }
	roomy, tight := &scripted{tableBytes: 1 << 30, loss: flat}, &scripted{tableBytes: 3 << 20, loss: flat}
	for _, backend := range []*scripted{roomy, tight} {
		_, _, err := run(t.Context(), t, backend, 80, quiet)
		require.NoError(t, err)
	}
	require.LessOrEqual(t, 4*len(tight.table), tight.tableBytes)
	require.Greater(t, len(roomy.table), 3*len(tight.table))
	require.Equal(t, roomy.distinctDrawn, tight.distinctDrawn)
}
