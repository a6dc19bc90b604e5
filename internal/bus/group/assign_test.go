package group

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
		first := Assign(members)
		var counts []int
		for _, m := range members {
			count, held, kept := 0, 0, 0
			for partition, target := range first.Targets {
				if target == m.ID {
					count, kept = count+1, kept+int(m.Claims[partition])
				}
				held += int(m.Claims[partition])
			}
			require.Equal(t, min(count, held), kept, "none moves for nothing")
			require.False(t, m.Leaving && count > 0)
			if !m.Leaving {
				counts = append(counts, count)
			}
		}
		require.NotContains(t, first.Targets, "")
		require.LessOrEqual(t, slices.Max(counts)-slices.Min(counts), 1)

		for now := first; now.Owners != now.Targets; {
			partition := rapid.IntRange(0, schemas.Partitions-1).Draw(t, "moved")
			for now.Owners[partition] == now.Targets[partition] {
				partition = (partition + 1) % schemas.Partitions
			}
			for i := range members {
				if m := &members[i]; m.ID == now.Owners[partition] {
					m.Claims[partition] = 0
				} else if m.ID == now.Targets[partition] && now.Owners[partition] == "" {
					m.Claims[partition] = 2
				}
			}
			now = Assign(members)
			require.Equal(t, first.Targets, now.Targets)
		}
	})
}

func TestTheLaterClaimHolds(t *testing.T) {
	woken, successor := Member{ID: "a"}, Member{ID: "b"}
	woken.Claims[3], successor.Claims[3] = 10, 11
	require.Equal(t, "b", Assign([]Member{woken, successor}).Owners[3])
}
