package group

import (
	"cmp"
	"slices"

	"eshop/schemas"
)

// A worker claims units. Each partition is one, under its own number. So is each whole shard that has several partitions.

// WholeUnit is the unit of a whole shard.
func WholeUnit(layout schemas.Layout, shard int) int {
	if layout.Partitions == layout.Shards {
		return shard
	}
	return layout.Partitions + shard
}

// unitCount is one more than the last unit.
func unitCount(layout schemas.Layout) int { return WholeUnit(layout, layout.Shards-1) + 1 }

// claim is a member's on a unit.
type claim struct {
	member   string
	revision uint64
}

// newestClaims has one for each unit. The newest wins, as the compare-and-set refuses the worker of any earlier one.
func newestClaims(members []Member, layout schemas.Layout) []claim {
	newest := make([]claim, unitCount(layout))
	for i := range members {
		for unit, revision := range members[i].Claims {
			if unit >= 0 && unit < len(newest) && revision > newest[unit].revision {
				newest[unit] = claim{members[i].ID, revision}
			}
		}
	}
	return newest
}

// Owners returns the id of the member that serves each partition, or an empty one.
func Owners(members []Member, layout schemas.Layout) []string {
	owners, claims := make([]string, layout.Partitions), newestClaims(members, layout)
	for partition := range owners {
		own, whole := claims[partition], claims[WholeUnit(layout, layout.Shard(partition))]
		owners[partition] = own.member
		if whole.revision > own.revision {
			owners[partition] = whole.member
		}
	}
	return owners
}

// Assign returns the id of the member that should serve each partition, or an empty one if all are leaving. Each member works
// this out for itself.
//
// It spreads the partitions evenly and moves as few as it can, so the result stays the same while they move towards it. But a worker
// reads the whole of each shard in which it has a partition. Where that has grown wasteful, each worker gets adjacent ones instead.
func Assign(members []Member, layout schemas.Layout) []string {
	owners, ids := Owners(members, layout), takers(members)
	fillWithReady(owners, members, layout)
	targets := assignAround(owners, ids, layout)
	// Adjacent partitions need fewer readings than this sum.
	if Readings(targets, layout) > (layout.Shards+len(ids))*5/4 {
		return assignAround(make([]string, layout.Partitions), ids, layout)
	}
	return targets
}

// fillWithReady counts a member as the owner of what nobody serves and it is ready for. A shard that has just been divided has no
// owner, and to deal it out anew would waste what its next workers have built.
func fillWithReady(owners []string, members []Member, layout schemas.Layout) {
	ready := make([]string, unitCount(layout))
	for i := range members {
		for unit := range members[i].Ready {
			if unit >= 0 && unit < len(ready) {
				ready[unit] = max(ready[unit], members[i].ID)
			}
		}
	}
	for partition := range owners {
		owners[partition] = cmp.Or(owners[partition], ready[partition], ready[WholeUnit(layout, layout.Shard(partition))])
	}
}

// takers lists the members that are to have partitions, in order. Those that give way have them only if nobody else can.
func takers(members []Member) []string {
	var willing, staying []string
	for i := range members {
		if members[i].takesPartitions() {
			willing = append(willing, members[i].ID)
		}
		if !members[i].Leaving {
			staying = append(staying, members[i].ID)
		}
	}
	if len(willing) == 0 {
		willing = staying
	}
	slices.Sort(willing)
	return willing
}

// assignAround leaves each owner as many of its partitions as its share allows, and deals out the rest shard by shard.
func assignAround(owners, ids []string, layout schemas.Layout) []string {
	targets := make([]string, layout.Partitions)
	if len(ids) == 0 {
		return targets
	}
	room, order := shares(owners, ids), byShard(layout)
	for _, partition := range order {
		owner := owners[partition]
		if room[owner] > 0 {
			targets[partition] = owner
			room[owner]--
		}
	}
	for _, partition := range order {
		if targets[partition] != "" {
			continue
		}
		for room[ids[0]] == 0 {
			ids = ids[1:]
		}
		targets[partition] = ids[0]
		room[ids[0]]--
	}
	return targets
}

// shares says how many partitions each member is to have. Those that are left over go first to members that hold more than an even share.
func shares(owners, ids []string) map[string]int {
	held := map[string]int{}
	for _, owner := range owners {
		held[owner]++
	}
	each, over := len(owners)/len(ids), len(owners)%len(ids)
	ids = slices.Clone(ids)
	slices.SortStableFunc(ids, func(a, b string) int { return cmp.Compare(min(max(held[b]-each, 0), 1), min(max(held[a]-each, 0), 1)) })
	room := map[string]int{}
	for i, id := range ids {
		room[id] = each
		if i < over {
			room[id]++
		}
	}
	return room
}

// byShard lists the partitions, with each shard's together.
func byShard(layout schemas.Layout) []int {
	order := make([]int, 0, layout.Partitions)
	for shard := range layout.Shards {
		for partition := shard; partition < layout.Partitions; partition += layout.Shards {
			order = append(order, partition)
		}
	}
	return order
}

// Readings counts how often the shards are read in all, by workers that have those partitions.
func Readings(workers []string, layout schemas.Layout) int {
	type reading struct {
		worker string
		shard  int
	}
	all := map[reading]bool{}
	for partition, worker := range workers {
		all[reading{worker, layout.Shard(partition)}] = true
	}
	return len(all)
}
