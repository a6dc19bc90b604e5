package group

import (
	"cmp"
	"slices"

	"eshop/schemas"
)

// Plan is who serves each partition, and who should. Each is a member's id, or empty.
type Plan struct{ Owners, Targets [schemas.Partitions]string }

// Assign spreads the partitions evenly over the members that are staying, moving as few as it can. Each
// member works this out for itself. The targets stay the same while partitions move towards them.
func Assign(members []Member) (p Plan) {
	members = slices.SortedFunc(slices.Values(members), func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
	held := map[string]int{}
	for partition := range p.Owners {
		// The newest claim wins, as the compare-and-set refuses the worker of any earlier one.
		var newest uint64
		for i := range members {
			if claim := members[i].Claims[partition]; claim > newest {
				newest, p.Owners[partition] = claim, members[i].ID
			}
		}
		held[p.Owners[partition]]++
	}
	members = slices.DeleteFunc(members, func(m Member) bool { return m.Leaving })
	if len(members) == 0 {
		return p
	}
	room := map[string]int{}
	each, over := schemas.Partitions/len(members), schemas.Partitions%len(members)
	// The partitions that are left over go first to members that already hold more than an even share.
	for _, needsMore := range []bool{true, false} {
		for i := range members {
			id := members[i].ID
			if held[id] > each == needsMore {
				room[id] = each
				if over > 0 {
					room[id], over = each+1, over-1
				}
			}
		}
	}
	for partition, holder := range p.Owners {
		if room[holder] > 0 {
			p.Targets[partition] = holder
			room[holder]--
		}
	}
	for partition := range p.Targets {
		if p.Targets[partition] == "" {
			id := members[slices.IndexFunc(members, func(m Member) bool { return room[m.ID] > 0 })].ID
			p.Targets[partition] = id
			room[id]--
		}
	}
	return p
}
