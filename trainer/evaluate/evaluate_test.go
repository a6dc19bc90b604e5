package evaluate_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/predictor"
	"eshop/schemas"
	"eshop/trainer/evaluate"
)

// The scorer works from triggers and labels alone; the policy keeps its own account of each preparation.
func TestOutcomesAgreeWithTheScores(t *testing.T) {
	m, _ := fixture.Model(t, "compact", 1)
	drives := fixture.Drives(t, 10, time.Minute)
	out, _ := predictor.NewStage(predictor.ByModel(m)).Handle(drives)
	report, err := evaluate.Run(t.Context(), m, fixture.Corpus(t, drives).Episodes, m.Preparation)
	require.NoError(t, err)

	counts, held, handovers := map[schemas.Outcome]float64{}, time.Duration(0), float64(report.Handovers)
	for _, preparation := range out.Preparations {
		counts[preparation.Outcome]++
		held += preparation.End.Sub(preparation.Begin)
	}
	require.Positive(t, counts[schemas.Used]*counts[schemas.Cancelled])
	require.InDelta(t, counts[schemas.Used]/handovers, float64(report.Model.Ready), 1e-9)
	require.InDelta(t, (counts[schemas.Cancelled]+counts[schemas.Expired]+counts[schemas.PassedOver])/handovers, float64(report.Model.Wasted), 1e-9)
	require.InDelta(t, 1000*held.Seconds()/handovers, float64(report.Model.HeldMs), 1e-6)
}

func TestASlowerPreparationMakesTheBaselinesPrepareEarlier(t *testing.T) {
	m, _ := fixture.Model(t, "compact", 1)
	validation := fixture.Corpus(t, fixture.Drives(t, 12, 20*time.Second)).Episodes
	m.Ready = 0.95
	quick := evaluate.Tune(m, validation, 2)
	m.Preparation = 400 * time.Millisecond
	slow := evaluate.Tune(m, validation, 2)
	require.Less(t, slow.Rule.Point.Enter, quick.Rule.Point.Enter)
	require.Less(t, slow.Extrapolation.Point.Enter, quick.Extrapolation.Point.Enter)
	require.GreaterOrEqual(t, float64(slow.Rule.Ready), 0.95)
	require.Equal(t, slow.Rule.Point, m.Points.Rule)
}
