package boost_test

import (
	"math"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/predictor/trees"
	"eshop/trainer/boost"
)

// drawn has three features, of which the last says nothing.
func drawn(seed uint64, count int, target func(a, b float64, random *rand.Rand) float64) *boost.Data {
	random, data := rand.New(rand.NewPCG(seed, 0)), &boost.Data{Width: 3}
	for range count {
		a, b := float32(2*random.Float64()-1), float32(2*random.Float64()-1)
		data.Add([]float32{a, b, random.Float32()}, float32(target(float64(a), float64(b), random)), 1, 0)
	}
	return data
}

// crossed is 1 with a chance of 0.9 where the signs agree, and of 0.1 elsewhere. Neither feature says anything alone.
func crossed(a, b float64, random *rand.Rand) float64 {
	if (a*b > 0) == (random.Float64() < 0.9) {
		return 1
	}
	return 0
}

var recipe = boost.Options{Loss: boost.Logistic, Trees: 300, Depth: 4, Rate: 0.15, Penalty: 10, Cases: 4000, FeatureShare: 1}

func TestLogisticTreesFindTheTrueOdds(t *testing.T) {
	result := boost.Fit(t.Context(), drawn(1, 20_000, crossed), drawn(2, 5000, crossed), recipe)
	entropy := -0.9*math.Log(0.9) - 0.1*math.Log(0.1)
	require.InDelta(t, entropy, result.ValidationLoss, 0.03)
	require.InDelta(t, math.Log(9), result.Predict(&trees.Row{0.5, 0.5, 0.5}), 0.5)
	require.InDelta(t, -math.Log(9), result.Predict(&trees.Row{0.5, -0.5, 0.5}), 0.5)
	require.Less(t, result.Trees, result.Grown, "the trees after the least validation loss are dropped")
	require.NoError(t, result.Validate(3))
}

func TestTheEnsemblePredictsWhatTrainingMeasured(t *testing.T) {
	curve := func(a, b float64, _ *rand.Rand) float64 { return 5 + a*a - b }
	options, validation := recipe, drawn(2, 1000, curve)
	options.Loss = boost.Squared
	result := boost.Fit(t.Context(), drawn(1, 5000, curve), validation, options)
	var squares float64
	for i, target := range validation.Targets {
		var row trees.Row
		copy(row[:], validation.Row(i))
		squares += math.Pow(float64(result.Predict(&row)-target), 2)
	}
	require.InEpsilon(t, result.ValidationLoss, squares/1000, 1e-2)
	require.Less(t, result.ValidationLoss, 1e-3)
}

func TestWeightsAndStartsCount(t *testing.T) {
	data := &boost.Data{Width: 1}
	data.Add([]float32{0}, 1, 1, -1)
	data.Add([]float32{0}, 0, 3, -1)
	result := boost.Fit(t.Context(), data, &boost.Data{Width: 1}, recipe)
	require.InDelta(t, math.Log(1.0/3)+1, result.Predict(new(trees.Row)), 1e-3)
}

func TestTreesDoNotDependOnTheCores(t *testing.T) {
	options, train, none := recipe, drawn(1, 5000, crossed), &boost.Data{Width: 3}
	options.Trees, options.FeatureShare = 20, 0.6
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	alone := boost.Fit(t.Context(), train, none, options)
	runtime.GOMAXPROCS(5)
	require.Equal(t, alone.Ensemble, boost.Fit(t.Context(), train, none, options).Ensemble)
	require.Equal(t, 20, alone.Trees)
}
