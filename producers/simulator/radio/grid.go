package radio

import (
	"math"
	"sync"
	"sync/atomic"
)

const (
	// headingStep is how finely a UE's heading is told apart, where it has a body to turn.
	headingStep = 15
	// gridBytes bounds the Spots that are kept. It is enough for the streets of a network of 100 sites.
	gridBytes = 768 << 20
	// tileSteps is the side of a tile, in steps of the grid.
	tileSteps = 16
	// recentSide is the side of the square of points that the front cache can hold at once.
	recentSide = 256
)

// grid caches the Spots at the corners of a square grid. They are the same for every UE, so each is
// computed once, and dropping one from the cache changes no result.
type grid struct {
	// spots maps a point to its Spot.
	spots sync.Map
	// recent spares most lookups in that map, which miss the CPU's cache several times each. Neighbouring points share a cache line.
	recent [recentSide * recentSide]atomic.Pointer[Spot]
	bytes  atomic.Int64
}

// tile is a block of the grid's squares whose Spots all list the same cells, so that a UE can interpolate
// between them. Where every cell is heard everywhere, the whole ground is one tile.
type tile struct{ x, y int32 }

// point is a corner of the grid. One on the border of two tiles has a Spot in each.
type point struct {
	x, y, heading int32
	tile          tile
}

// pointAt returns the south-west corner of the square that holds a place, which is given in steps of the grid.
func (n *Network) pointAt(x, y, heading float64) point {
	p := point{x: int32(math.Floor(x)), y: int32(math.Floor(y))}
	if n.settings.Body != NoBody {
		p.heading = int32(math.Round(math.Remainder(heading, 360) / headingStep))
	}
	if n.settings.Range != 0 {
		p.tile = tile{int32(math.Floor(x / tileSteps)), int32(math.Floor(y / tileSteps))}
	}
	return p
}

// spot takes the coverage of the point's tile.
func (n *Network) spot(at point, heard *coverage) *Spot {
	const headingStride = 37 // This moves the same place under another heading to other entries.
	column, row := uint32(at.x+headingStride*at.heading)%recentSide, uint32(at.y)%recentSide
	entry := &n.grid.recent[row*recentSide+column]
	spot := entry.Load()
	if spot == nil || spot.at != at {
		spot = n.cachedSpot(at, heard)
		entry.Store(spot)
	}
	return spot
}

func (n *Network) cachedSpot(at point, heard *coverage) *Spot {
	kept, isKept := n.grid.spots.Load(at)
	if isKept {
		return kept.(*Spot)
	}
	const overhead = 256
	bytes := n.grid.bytes.Add(int64(overhead + len(heard.cells)*(12+5*n.Beams)))
	if bytes > gridBytes {
		n.grid.spots.Clear()
		for i := range n.grid.recent {
			n.grid.recent[i].Store(nil)
		}
		n.grid.bytes.Store(0)
	}
	spot := n.survey(heard, float64(at.x)*n.step, float64(at.y)*n.step, float64(at.heading*headingStep))
	spot.at = at
	n.grid.spots.Store(at, spot)
	return spot
}
