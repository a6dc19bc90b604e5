package radio

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
)

// Receiver is one UE's radio. It interpolates between the four Spots around it.
type Receiver struct {
	network *Network
	random  *rand.PCG
	errorDB float32
	fading  *[fadingRows][quantiles]float32

	square  point
	corners [4]*Spot
	weights [4]float32
	// Fades last until the UE is half a wavelength from where they were drawn: at speed, for one burst.
	fadedX, fadedY float64
	fades, errors  []byte
}

// NewReceiver returns a receiver whose measurements have that Gaussian error. It must be moved before it is read.
func (n *Network) NewReceiver(random *rand.PCG, errorDB float64) Receiver {
	size := (n.Cells*n.Beams + 7) &^ 7
	draws := make([]byte, 2*size)
	return Receiver{network: n, random: random, errorDB: float32(errorDB), fading: fadingTable(), fadedX: math.Inf(1), fades: draws[:size], errors: draws[size:]}
}

// Move puts the UE at a place.
func (r *Receiver) Move(x, y, heading float64) {
	if square := r.network.pointAt(x, y, heading); square != r.square || r.corners[0] == nil {
		r.enter(square)
	}
	u, v := float32(x-float64(r.square.x)), float32(y-float64(r.square.y))
	r.weights = [4]float32{(1 - u) * (1 - v), u * (1 - v), (1 - u) * v, u * v}
	if dx, dy, half := x-r.fadedX, y-r.fadedY, r.network.sites[0].link.Wavelength()/2; dx*dx+dy*dy >= half*half {
		r.fadedX, r.fadedY = x, y
		r.draw(r.fades)
	}
}

// enter keeps the corners that the new square shares with the last.
func (r *Receiver) enter(square point) {
	last := r.corners
	for i := range r.corners {
		at := point{square.x + int32(i%2), square.y + int32(i/2), square.heading}
		if across, up := uint32(at.x-r.square.x), uint32(at.y-r.square.y); across < 2 && up < 2 && at.heading == r.square.heading && last[0] != nil {
			r.corners[i] = last[across+2*up]
		} else {
			r.corners[i] = r.network.spot(at)
		}
	}
	r.square = square
}

func (r *Receiver) draw(bytes []byte) {
	for ; len(bytes) > 0; bytes = bytes[8:] {
		binary.LittleEndian.PutUint64(bytes, r.random.Uint64())
	}
}

// Measure writes the layer-1 SS-RSRP of one SSB burst, for each cell's beams (TS 38.215 clause 5.1.1).
// Each beam fades by itself. At speed that holds, as they are sent one after another; a slow UE's would fade more alike.
func (r *Receiver) Measure(levels []float32) {
	r.draw(r.errors)
	size, w, table, errorDB := len(levels), r.weights, r.fading, r.errorDB
	a, b, c, d := r.corners[0].Levels[:size], r.corners[1].Levels[:size], r.corners[2].Levels[:size], r.corners[3].Levels[:size]
	rows, fades, errors := r.corners[0].fading[:size], r.fades[:size], r.errors[:size]
	for i := range levels {
		levels[i] = w[0]*a[i] + w[1]*b[i] + w[2]*c[i] + w[3]*d[i] + table[rows[i]%fadingRows][fades[i]] + errorDB*normalTable[errors[i]]
	}
}

// Level is the cell's best beam in dBm, without fading or error.
func (r *Receiver) Level(cell int) (level float32) {
	for i, corner := range r.corners {
		level += r.weights[i] * corner.Best[cell]
	}
	return level
}

// SINR is the linear ratio on that beam.
func (r *Receiver) SINR(cell int) (ratio float32) {
	for i, corner := range r.corners {
		ratio += r.weights[i] * corner.SINR[cell]
	}
	return ratio
}
