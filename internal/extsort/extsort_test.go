package extsort_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/extsort"
	"eshop/internal/fixture"
)

func TestItIsAStableSortAtAnyRunSize(t *testing.T) {
	type entry struct {
		key  extsort.Key
		data string
	}
	fixture.Check(t, func(t *rapid.T) {
		sorter := extsort.Sorter{RunBytes: rapid.IntRange(1, 2000).Draw(t, "run")}
		defer sorter.Close()
		var want []entry
		for range rapid.IntRange(0, 60).Draw(t, "entries") {
			e := entry{extsort.Key{rapid.Int64Range(-2, 2).Draw(t, "major"), rapid.Int64Range(0, 3).Draw(t, "minor")}, rapid.String().Draw(t, "data")}
			require.NoError(t, sorter.Add(e.key, []byte(e.data[:len(e.data)/2]), []byte(e.data[len(e.data)/2:])))
			want = append(want, e)
		}
		slices.SortStableFunc(want, func(a, b entry) int { return slices.Compare(a.key[:], b.key[:]) })
		for range 2 {
			var got []entry
			require.NoError(t, sorter.Each(t.Context(), func(key extsort.Key, data []byte) error {
				got = append(got, entry{key, string(data)})
				return nil
			}))
			require.Equal(t, want, got)
		}
	})
}

func TestMergingStopsWithItsContext(t *testing.T) {
	const entries = 10_000
	sorter := extsort.Sorter{RunBytes: 1 << 14}
	defer sorter.Close()
	for i := range int64(entries) {
		require.NoError(t, sorter.Add(extsort.Key{-i}))
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	visited := 0
	err := sorter.Each(ctx, func(extsort.Key, []byte) error {
		cancel()
		visited++
		return nil
	})
	require.ErrorIs(t, err, context.Canceled)
	require.Less(t, visited, entries/2)
}
