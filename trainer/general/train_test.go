package general_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/evaluation/evaluate"
	"eshop/internal/fixture"
	"eshop/predictor/policy"
	"eshop/producers/simulator/sim"
	"eshop/trainer/general"
)

func TestAFewRandomSitesGiveAModelThatWorksOnAnother(t *testing.T) {
	m, err := general.Train(t.Context(), general.Options{Sites: 12, UEs: 4, Trees: 60, Duration: 30 * time.Second, Log: t.Logf})
	require.NoError(t, err)
	m.Points.Known = policy.Point{Signal: policy.Due, Enter: -3, Keep: -5, Targets: 2}
	drives := fixture.Collect(t, fixture.Simulator(t, "base: city", sim.Config{UEs: 20, Duration: 30 * time.Second}))
	report, err := evaluate.Run(t.Context(), m, fixture.Corpus(t, drives).Episodes, m.Preparation)
	require.NoError(t, err)
	require.Greater(t, float64(report.Model.Ready), 0.8)
	require.Less(t, float64(report.CostRatio), 1.0)
}
