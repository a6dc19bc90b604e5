package schemas_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/schemas"
)

func TestWholeLevelsOfAnyCountComeBackAndOthersAreRefused(t *testing.T) {
	odd := []float32{-80.5, -256, 1, 256, -1e20, float32(math.Copysign(0, -1)), float32(math.NaN()), float32(math.Inf(-1))}
	fixture.Check(t, func(draws *rapid.T) {
		codes := rapid.SliceOfN(rapid.Byte(), 1, 70).Draw(draws, "codes")
		var arena schemas.Arena
		levels := arena.WholeLevels(codes)
		for i, code := range codes {
			require.Equal(draws, math.Float32bits(float32(-int(code))), math.Float32bits(levels[i]))
		}
		room := append(make([]byte, 0, 100), 7)
		got, areWhole := schemas.AppendWholeLevels(room, levels)
		require.True(draws, areWhole)
		require.Equal(draws, append([]byte{7}, codes...), got)
		require.Equal(draws, make([]byte, 100-len(got)), room[len(got):100], "nothing is written past the end")

		levels[rapid.IntRange(0, len(levels)-1).Draw(draws, "place")] = rapid.SampledFrom(odd).Draw(draws, "odd")
		got, areWhole = schemas.AppendWholeLevels(room, levels)
		require.False(draws, areWhole)
		require.Equal(draws, []byte{7}, got)
	})
}
