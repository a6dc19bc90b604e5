package trees_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/predictor/trees"
)

func TestAnEnsembleIsTheSumOfItsTrees(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 200 {
		e := trees.Empty(trees.Shape{Trees: random.IntN(30), Depth: random.IntN(6), Base: 0.5})
		for i := range e.Leaves {
			e.Features[i], e.Thresholds[i], e.Leaves[i] = uint8(random.IntN(4)), float32(random.IntN(5)), float32(random.IntN(9))
		}
		require.NoError(t, e.Validate(4))
		row := trees.Row{float32(random.IntN(5)), float32(random.IntN(5)), float32(random.IntN(5)), float32(random.IntN(5))}
		want := e.Base
		for first := 0; first < len(e.Leaves); first += e.Width() {
			node := 1
			for node < e.Width() {
				goesRight := row[e.Features[first+node]] > e.Thresholds[first+node]
				node *= 2
				if goesRight {
					node++
				}
			}
			want += e.Leaves[first+node-e.Width()]
		}
		require.Equal(t, want, e.Predict(&row))
	}
}

func TestASumStopsBelowItsFloor(t *testing.T) {
	e := trees.Empty(trees.Shape{Trees: 64})
	for i := range e.Leaves {
		e.Leaves[i] = -1
	}
	require.Equal(t, float32(-64), e.Predict(new(trees.Row)))
	require.Equal(t, float32(-15), e.PredictAbove(new(trees.Row), 1, -10))
}

func TestTreesThatDoNotFitAreRefused(t *testing.T) {
	e := trees.Empty(trees.Shape{Trees: 1, Depth: 1})
	e.Features[1] = 4
	require.ErrorContains(t, e.Validate(4), "feature")
	e.Leaves = e.Leaves[:1]
	require.ErrorContains(t, e.Validate(5), "size")
	require.Error(t, trees.Shape{Trees: 1, Depth: 40}.Validate())
}
