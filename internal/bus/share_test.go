package bus

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
	"eshop/schemas"
)

func TestSharesAreEvenAndStayTheSameWhilePartitionsMove(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		members := make([]Member, rapid.IntRange(1, 20).Draw(t, "members"))
		for i := range members {
			members[i] = Member{ID: fmt.Sprint(i), Leaving: i > 0 && rapid.IntRange(0, 4).Draw(t, "leaving") == 0}
		}
		for partition := range schemas.Partitions {
			if holder := rapid.IntRange(-1, len(members)-1).Draw(t, "holder"); holder >= 0 {
				members[holder].Claims[partition] = 1
			}
		}
		first := share(members)
		var counts []int
		for _, m := range members {
			count, held, kept := 0, 0, 0
			for partition, target := range first.target {
				if target == m.ID {
					count, kept = count+1, kept+int(m.Claims[partition])
				}
				held += int(m.Claims[partition])
			}
			require.Equal(t, min(count, held), kept, "none moves for nothing")
			if require.False(t, m.Leaving && count > 0); !m.Leaving {
				counts = append(counts, count)
			}
		}
		require.NotContains(t, first.target, "")
		require.LessOrEqual(t, slices.Max(counts)-slices.Min(counts), 1)

		for now := first; now.holder != now.target; {
			partition := rapid.IntRange(0, schemas.Partitions-1).Draw(t, "moved")
			for now.holder[partition] == now.target[partition] {
				partition = (partition + 1) % schemas.Partitions
			}
			for i := range members {
				if m := &members[i]; m.ID == now.holder[partition] {
					m.Claims[partition] = 0
				} else if m.ID == now.target[partition] && now.holder[partition] == "" {
					m.Claims[partition] = 2
				}
			}
			now = share(members)
			require.Equal(t, first.target, now.target)
		}
	})
}

func TestTheLaterClaimHolds(t *testing.T) {
	woken, successor := Member{ID: "a"}, Member{ID: "b"}
	woken.Claims[3], successor.Claims[3] = 10, 11
	require.Equal(t, "b", share([]Member{woken, successor}).holder[3])
}

func TestSerialsShowWhatIsMissing(t *testing.T) {
	var s serials
	for _, step := range []struct {
		serial
		missing uint64
	}{{serial{"a", 1}, 0}, {serial{"b", 3}, 2}, {serial{"a", 2}, 0}, {serial{"a", 2}, 0}, {serial{}, 0}, {serial{"a", 6}, 3}, {serial{"b", 4}, 0}} {
		require.Equal(t, step.missing, s.observe(step.serial), step)
	}
	for i := range rememberedProducers {
		require.Zero(t, s.observe(serial{fmt.Sprint(i), 1}))
	}
	require.Zero(t, s.observe(serial{"a", 7}), "it has been forgotten")
	require.Len(t, s.Last, rememberedProducers)
}
