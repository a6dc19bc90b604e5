package features_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/processors/features"
	"eshop/schemas"
)

func encoder(t *testing.T, set features.Set) *features.Encoder {
	e, err := features.NewEncoder(features.Spec{Set: set, Beams: 12, MeanRSRP: -80, SpreadRSRP: 10, Cells: []features.KnownCell{{ID: "1", Beams: 12}, {ID: "2", Beams: 12}, {ID: "3", Beams: 4}}})
	require.NoError(t, err)
	return e
}

func encode(e *features.Encoder, serving string, cells []schemas.Cell) []float32 {
	out := slices.Repeat([]float32{99}, e.Width())
	e.Encode(out, serving, cells)
	return out
}

func TestThePapersSixFeatures(t *testing.T) {
	cells := []schemas.Cell{{ID: "2", RSRP: -70, Beams: []int32{0, 11}, BeamRSRP: []float32{-90, -70}}, {ID: "1", RSRP: -85}, {ID: "unknown", RSRP: -50}}
	require.InDeltaSlice(t, []float32{-0.5, 0, 1, 1.5877, -4, 0}, encode(encoder(t, features.BestBeam), "1", cells), 1e-4)
}

func TestRelativeFeatures(t *testing.T) {
	e := encoder(t, features.Relative)
	noFingerprint := slices.Repeat([]float32{1}, e.Width())
	e.Hide(noFingerprint, func() bool { return true }, false)
	fixture.Check(t, func(t *rapid.T) {
		for _, record := range fixture.Stream(t).Records {
			got := encode(e, record.Serving, record.Cells)
			require.True(t, slices.Min(got) >= -4 && slices.Max(got) <= 8, "%v", got)

			slices.Reverse(record.Cells)
			require.Equal(t, got, encode(e, record.Serving, record.Cells), "the order of the cells does not matter")

			for i := range got {
				got[i] *= noFingerprint[i]
			}
			require.Equal(t, got, encode(e.WithoutCells(), record.Serving, record.Cells), "training's mask is what an unknown site looks like")
		}
	})
}

func TestFitKeepsTheCellsHeardMostOften(t *testing.T) {
	spec := features.Fit(features.Relative, func(yield func(*schemas.Row) bool) {
		for i := range 200 {
			yield(&schemas.Row{Cells: []schemas.Cell{{ID: string(rune('A' + i)), RSRP: -90, Beams: []int32{99}, BeamRSRP: []float32{-90}}, {ID: "~usual", RSRP: -70}}})
		}
	})
	require.Len(t, spec.Cells, features.MaxCells)
	require.Equal(t, features.KnownCell{ID: "~usual"}, spec.Cells[0])
	require.Equal(t, []float32{-80, 10}, []float32{spec.MeanRSRP, spec.SpreadRSRP})
	e, err := features.NewEncoder(spec)
	require.NoError(t, err)
	require.Less(t, e.Width(), 1400)
	require.True(t, e.Knows(string(rune('A'+199))), "a cell without a fingerprint is still known")
}
