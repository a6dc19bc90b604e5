package bus

import (
	"cmp"
	"slices"

	"eshop/schemas"
)

// plan is who serves each partition, and who should. Each is a member's id, or empty.
type plan struct{ holder, target [schemas.Partitions]string }

// share spreads the partitions evenly over the members that are staying, moving as few as it can. Each
// member works this out for itself. The targets stay the same while partitions move towards them.
func share(members []Member) (p plan) {
	members = slices.SortedFunc(slices.Values(members), func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
	held := map[string]int{}
	for partition := range p.holder {
		var newest uint64 // the fence refuses any earlier claim's worker
		for i := range members {
			if claim := members[i].Claims[partition]; claim > newest {
				newest, p.holder[partition] = claim, members[i].ID
			}
		}
		held[p.holder[partition]]++
	}
	members = slices.DeleteFunc(members, func(m Member) bool { return m.Leaving })
	if len(members) == 0 {
		return p
	}
	room, each, over := map[string]int{}, schemas.Partitions/len(members), schemas.Partitions%len(members)
	for _, needsMore := range []bool{true, false} { // the odd ones go first to those who have them
		for i := range members {
			if id := members[i].ID; held[id] > each == needsMore {
				if room[id] = each; over > 0 {
					room[id], over = each+1, over-1
				}
			}
		}
	}
	for partition, holder := range p.holder {
		if room[holder] > 0 {
			p.target[partition] = holder
			room[holder]--
		}
	}
	for partition := range p.target {
		if p.target[partition] == "" {
			id := members[slices.IndexFunc(members, func(m Member) bool { return room[m.ID] > 0 })].ID
			p.target[partition] = id
			room[id]--
		}
	}
	return p
}
