package predictor

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/schemas"
)

func TestSegmentsGiveTheirEntriesBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var codec segmentCodec
	wasCompressed := map[bool]int{}
	for range 200 {
		// Bytes that take few values are compressed, and those that take all are not.
		values := 1 << random.IntN(9)
		var history History
		for i := range 1 + random.IntN(mostPerSegment) {
			report := make([]byte, random.IntN(300))
			for j := range report {
				report[j] = byte(random.IntN(values))
			}
			history.push(appendTrailer(report, schemas.Time(40_000*i), random.IntN(3), i == 0))
		}
		sealed := slices.Clone(codec.seal(slices.Clone(history.Data)))
		first, _ := cutSegment(sealed)
		require.Equal(t, []int{history.Count, history.Steps}, []int{first.count, first.steps})
		wasCompressed[len(first.data) < first.size]++

		opened, rest := codec.open(append(sealed, "next"...))
		require.Equal(t, history.Data, opened)
		require.Equal(t, "next", string(rest))
	}
	require.Len(t, wasCompressed, 2)
}
