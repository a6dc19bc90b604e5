package group

import (
	"maps"
	"slices"

	"eshop/internal/bus"
)

// Assignment is what a unit's goroutine is to do.
type Assignment struct {
	// Mine means that the partition, or the shard's first, is this worker's to serve.
	Mine bool
	// Shared means that the shard's partitions are assigned to several workers.
	Shared bool
	// Free means that nobody else serves any of the unit, nor this worker under another unit.
	Free bool
	// Successor means that it is assigned to another worker, which is ready for it.
	Successor bool
	// PartsReady is for a whole shard. It means that each of its partitions' next workers is ready.
	PartsReady bool
	// Abandoned means that it is assigned to nobody, as all workers are leaving.
	Abandoned bool
	// Ousted means that some of it has been claimed since this worker claimed it.
	Ousted bool
	Needs  uint64
	// rival is the newest claim on any of it, but for this worker's on this unit.
	rival uint64
}

// Assignment follows this worker's own claim on the unit at once, and all else with the next plan.
func (g *Group) Assignment(unit int) Assignment {
	g.lock.Lock()
	defer g.lock.Unlock()
	assigned, own := g.assignments[unit], g.self.Claims[unit]
	assigned.Free = assigned.rival <= own
	assigned.Ousted = own > 0 && !assigned.Free
	return assigned
}

// plan is what one worker makes of the members.
type plan struct {
	*Group
	targets []string
	// theirs are the other members' newest claims.
	theirs []claim
}

func (g *Group) replan() {
	others := slices.Collect(maps.Values(g.others))
	g.hasPeers.Store(slices.ContainsFunc(others, func(m Member) bool { return !m.Leaving }))
	targets := Assign(append(others, g.self), g.layout)
	g.assigned = count(targets, func(target string) bool { return target == g.self.ID })
	if g.self.takesPartitions() {
		// A slow worker would be slow to hand over too, so its partitions are taken as a dead one's are.
		others = slices.DeleteFunc(others, func(other Member) bool { return other.GivesWay != "" })
	}
	p := plan{g, targets, newestClaims(others, g.layout)}
	for shard := range g.layout.Shards {
		p.assignShard(shard)
	}
}

func (p plan) assignShard(shard int) {
	unit := WholeUnit(p.layout, shard)
	whole := p.assignmentOf(unit, shard)
	if unit == shard {
		p.set(unit, whole)
		return
	}
	whole.PartsReady = true
	for partition := shard; partition < p.layout.Partitions; partition += p.layout.Shards {
		whole.Shared = whole.Shared || p.targets[partition] != p.targets[shard]
		whole.PartsReady = whole.PartsReady && p.isReady(partition)
		whole.rival = max(whole.rival, p.newestClaim(partition))
	}
	whole.Successor = whole.Successor && !whole.Shared
	p.set(unit, whole)
	for partition := shard; partition < p.layout.Partitions; partition += p.layout.Shards {
		part := p.assignmentOf(partition, partition)
		part.Shared, part.rival = whole.Shared, max(part.rival, p.newestClaim(unit))
		p.set(partition, part)
	}
}

// assignmentOf is for a unit that begins with that partition.
func (p plan) assignmentOf(unit, partition int) Assignment {
	target := p.targets[partition]
	return Assignment{
		Mine: target == p.self.ID, Successor: p.others[target].Ready[unit], Abandoned: target == "",
		Needs: p.needs[p.layout.Stream(partition)].sequence, rival: p.theirs[unit].revision,
	}
}

func (p plan) newestClaim(unit int) uint64 { return max(p.theirs[unit].revision, p.self.Claims[unit]) }

// isReady reports whether the partition's next worker is, which may be this one.
func (p plan) isReady(partition int) bool {
	target := p.targets[partition]
	return p.others[target].Ready[partition] || target == p.self.ID && p.self.Ready[partition]
}

func (p plan) set(unit int, next Assignment) {
	if next != p.assignments[unit] {
		p.assignments[unit] = next
		bus.Offer(p.Changed[unit], struct{}{})
	}
}
