package trainer

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/predictor/model"
)

func TestPlattRecoversTheTrueOdds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var cases []outcome
	for range 100_000 {
		claimed := float32(4*random.NormFloat64() - 6)
		cases = append(cases, outcome{claimed, random.Float64() < model.Probability(0.6*claimed-1.5)})
	}
	scale, shift := platt(cases)
	require.InDelta(t, 0.6, scale, 0.02)
	require.InDelta(t, -1.5, shift, 0.06)

	scale, shift = platt(cases[:50])
	require.Equal(t, []float32{1, 0}, []float32{scale, shift}, "too few cases change nothing")
}
