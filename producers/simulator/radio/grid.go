package radio

import (
	"math"
	"sync"
	"sync/atomic"
)

const (
	// headingStep is how finely a UE's heading is told apart, where it has a body to turn.
	headingStep = 15
	// gridBytes bounds the Spots that are kept.
	gridBytes = 256 << 20
)

// grid keeps the Spots at whole metres, the longest step that clause 7.6.3.2 allows. They are the same
// for every UE, so each is computed once, and forgetting one changes no result.
type grid struct {
	spots sync.Map // by point
	count atomic.Int64
}

type point struct{ x, y, heading int32 }

func (n *Network) pointAt(x, y, heading float64) point {
	p := point{x: int32(math.Floor(x)), y: int32(math.Floor(y))}
	if n.settings.Body != NoBody {
		p.heading = int32(math.Round(math.Remainder(heading, 360) / headingStep))
	}
	return p
}

func (n *Network) spot(at point) *Spot {
	if kept, ok := n.grid.spots.Load(at); ok {
		return kept.(*Spot)
	}
	const overhead = 256
	if n.grid.count.Add(1)*int64(overhead+n.Cells*(8+5*n.Beams)) > gridBytes {
		n.grid.spots.Clear()
		n.grid.count.Store(0)
	}
	spot := n.Survey(float64(at.x), float64(at.y), float64(at.heading*headingStep))
	n.grid.spots.Store(at, spot)
	return spot
}
