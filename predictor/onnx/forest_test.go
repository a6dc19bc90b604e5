package onnx_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/predictor/candidate"
	"eshop/predictor/general"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/predictor/trees"
	"eshop/trainer/corpus"
)

// scored is some candidates' features, and their outputs.
type scored struct {
	features [][]float32
	General  []float32 `json:"general_log_odds"`
	Due      []float32 `json:"due_log_odds"`
	TEF      []float32 `json:"tef"`
}

// scoreBest scores each report's best candidate, and keeps those that eshop summed to the end.
func scoreBest(m *model.Model, episode *corpus.Episode) (all scored) {
	var observer policy.Observer
	var seen policy.Observation
	var track candidate.Track
	var encoder candidate.Encoder
	card, due := m.Card.Forest, m.DueOutput(0, 0)
	elsewhere, atHome := make([]float32, m.Outputs()), make([]float32, m.Outputs())
	for _, report := range episode.Reports() {
		observer.Reset()
		cells := observer.Observe(report, &seen)
		track.Add(&seen, cells, report.Criteria)
		full := &candidate.Report{Report: report, Seen: &seen, Track: &track, Preparation: m.Preparation}
		m.Score(&encoder, full, false, true, elsewhere)
		m.Score(&encoder, full, true, false, atHome)
		if atHome[due] <= model.Negligible {
			continue
		}
		const wrongLogOdds = 99 // The graph must put its own in their place.
		encoder.Encode(full, 0)
		encoder.AddSite(full, 0, wrongLogOdds, card.Numbers)
		encoder.AddPlaces(full, 0, m.Forest.Places)
		all.features = append(all.features, slices.Clone(encoder.Row[:len(card.Inputs)]))
		all.General = append(all.General, elsewhere[due])
		all.Due = append(all.Due, atHome[due])
		all.TEF = append(all.TEF, m.Scale.Seconds(atHome[model.CountdownOutput]))
	}
	return all
}

// randomTrees split on every feature, which a short training would not. Their whole thresholds often equal a feature.
func randomTrees(inputs int, random *rand.Rand) trees.Ensemble {
	e := trees.Empty(trees.Shape{Trees: inputs, Depth: 3, Base: 0.25})
	for i := range e.Leaves {
		e.Features[i] = uint8(random.IntN(inputs))
		e.Thresholds[i] = float32(random.IntN(7) - 3)
		e.Leaves[i] = 0.1 * (random.Float32() - 0.5)
		if random.IntN(8) == 0 {
			e.Thresholds[i] = trees.Never
		}
	}
	for tree := range e.Trees {
		root := tree*e.Width() + 1
		e.Features[root], e.Thresholds[root] = uint8(tree), 0
	}
	return e
}

func TestONNXRuntimeGivesAForestsOutputs(t *testing.T) {
	python := findPython(t)
	builtIn, _, err := general.Model(0.95, 35*time.Millisecond)
	require.NoError(t, err)
	forest, random := *builtIn.Forest, rand.New(rand.NewPCG(1, 0))
	forest.Site = randomTrees(len(builtIn.Card.Forest.Inputs), random)
	forest.Countdown = randomTrees(len(builtIn.Card.Forest.Inputs), random)
	corrected, err := model.NewForest(builtIn.Card, forest)
	require.NoError(t, err)

	episodes := fixture.Corpus(t, fixture.Drives(t, 1, time.Minute)).Episodes
	for _, m := range []*model.Model{builtIn, corrected} {
		want := scoreBest(m, &episodes[0])
		require.Greater(t, len(want.features), 50)
		require.Greater(t, slices.Max(want.Due)-slices.Min(want.Due), float32(1), "outputs that do not vary would prove nothing")
		var got scored
		runExported(t, python, m, want.features, &got)
		require.InDeltaSlice(t, want.General, got.General, 1e-4)
		require.InDeltaSlice(t, want.Due, got.Due, 1e-4)
		require.InDeltaSlice(t, want.TEF, got.TEF, 1e-4)
	}
}
