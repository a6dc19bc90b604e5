package idmap_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/internal/idmap"
)

func TestItAgreesWithGosOwnMap(t *testing.T) {
	fixture.Check(t, func(draws *rapid.T) {
		// Longer ids that end alike share a slot.
		ids := rapid.StringMatching(`[ab]{0,6}`)
		var got idmap.Map[int]
		want := map[string]int{}
		for step := range 100 {
			id := ids.Draw(draws, "id")
			value, isFound := got.Get(id)
			wantValue, wantFound := want[id]
			require.Equal(draws, []any{wantValue, wantFound, len(want)}, []any{value, isFound, got.Len()})
			got.Put(id, step)
			want[id] = step
			if step == 70 {
				got.Clear()
				clear(want)
			}
		}
	})
}
