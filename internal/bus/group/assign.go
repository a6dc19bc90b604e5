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
		var newest uint64 // the compare-and-set refuses any earlier claim's worker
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
	room, each, over := map[string]int{}, schemas.Partitions/len(members), schemas.Partitions%len(members)
	for _, needsMore := range []bool{true, false} { // the odd ones go first to those who have them
		for i := range members {
			if id := members[i].ID; held[id] > each == needsMore {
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
