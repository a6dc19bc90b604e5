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

func drawMembers(t *rapid.T, layout schemas.Layout) []Member {
	members := make([]Member, rapid.IntRange(1, 30).Draw(t, "members"))
	for i := range members {
		members[i] = Member{ID: fmt.Sprint(i), Leaving: i > 0 && rapid.IntRange(0, 4).Draw(t, "leaving") == 0, Claims: map[int]uint64{}}
	}
	for partition := range layout.Partitions {
		holder := rapid.IntRange(-1, len(members)-1).Draw(t, "holder")
		if holder >= 0 {
			members[holder].Claims[partition] = 1
		}
	}
	return members
}

// moveOne lets a partition's owner let go of it, or its target take it. It reports whether any was left to move.
func moveOne(t *rapid.T, members []Member, layout schemas.Layout) bool {
	owners, targets := Owners(members, layout), Assign(members, layout)
	if slices.Equal(owners, targets) {
		return false
	}
	partition := rapid.IntRange(0, layout.Partitions-1).Draw(t, "moved")
	for owners[partition] == targets[partition] {
		partition = (partition + 1) % layout.Partitions
	}
	for _, m := range members {
		delete(m.Claims, partition)
		if m.ID == targets[partition] && owners[partition] == "" {
			m.Claims[partition] = 2
		}
	}
	return true
}

func requireEven(t *rapid.T, members []Member, targets []string) {
	counts := map[string]int{}
	for _, target := range targets {
		counts[target]++
	}
	require.Zero(t, counts[""])
	var shares []int
	for _, m := range members {
		if m.Leaving {
			require.Zero(t, counts[m.ID])
		} else {
			shares = append(shares, counts[m.ID])
		}
	}
	require.LessOrEqual(t, slices.Max(shares)-slices.Min(shares), 1)
}

func TestSharesAreEvenAndStayTheSameWhilePartitionsMove(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		layout := schemas.DefaultLayout
		members := drawMembers(t, layout)
		first := Assign(members, layout)
		requireEven(t, members, first)
		for _, m := range members {
			count, kept := 0, 0
			for partition, target := range first {
				if target == m.ID {
					count, kept = count+1, kept+int(m.Claims[partition])
				}
			}
			require.Equal(t, min(count, len(m.Claims)), kept, "none moves for nothing")
		}
		for moveOne(t, members, layout) {
			require.Equal(t, first, Assign(members, layout))
		}
	})
}

func TestManyPartitionsSettleWithFewReadingsOfEachShard(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		layout := schemas.Layout{Partitions: rapid.SampledFrom([]int{48, 96, 100}).Draw(t, "partitions")}.Completed()
		members := drawMembers(t, layout)
		for moves := 0; moveOne(t, members, layout); moves++ {
			require.Less(t, moves, 4*layout.Partitions)
		}
		owners := Owners(members, layout)
		requireEven(t, members, owners)
		require.LessOrEqual(t, Readings(owners, layout), (layout.Shards+len(members))*5/4)
	})
}

func TestTheLaterClaimHolds(t *testing.T) {
	woken, successor := Member{ID: "a", Claims: map[int]uint64{3: 10}}, Member{ID: "b", Claims: map[int]uint64{3: 11}}
	require.Equal(t, "b", Owners([]Member{woken, successor}, schemas.DefaultLayout)[3])
}

func TestAWorkerThatGivesWayHasPartitionsOnlyIfNobodyElseCan(t *testing.T) {
	slow := Member{ID: "a", Condition: Condition{GivesWay: "slow"}, Claims: map[int]uint64{3: 10}}
	require.NotContains(t, Assign([]Member{slow, {ID: "b"}}, schemas.DefaultLayout), "a")
	require.Equal(t, []string{"a"}, slices.Compact(Assign([]Member{slow, {ID: "b", Leaving: true}}, schemas.DefaultLayout)))
}

func TestADivisionKeepsThePlanThatItWasMadeFor(t *testing.T) {
	layout := schemas.Layout{Partitions: 48}.Completed()
	members := []Member{{ID: "c", Claims: map[int]uint64{}}, {ID: "b"}, {ID: "a"}}
	for shard := range layout.Shards {
		members[0].Claims[WholeUnit(layout, shard)] = 1
	}
	planned := Assign(members, layout)
	for i := range members {
		members[i].Ready = map[int]bool{}
		for partition, target := range planned {
			if target == members[i].ID {
				members[i].Ready[partition] = true
			}
		}
	}
	for shard := range layout.Shards {
		delete(members[0].Claims, WholeUnit(layout, shard))
		require.Equal(t, planned, Assign(members, layout), "after shard %d", shard)
	}
}
