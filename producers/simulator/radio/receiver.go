package radio

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
)

// Receiver is one UE's radio. It interpolates between the four Spots around it.
type Receiver struct {
	network *Network
	random  *rand.PCG
	errorDB float32
	fading  *[fadingRows][quantiles]float32

	heard   coverage
	square  point
	corners [4]*Spot
	weights [4]float32
	// Fades last until the UE is half a wavelength from where they were drawn. At speed, that is one burst.
	fadedX, fadedY float64
	fades, errors  []byte
}

// NewReceiver returns a receiver whose measurements have that Gaussian error. It must be moved before it is read.
func (n *Network) NewReceiver(random *rand.PCG, errorDB float64) Receiver {
	return Receiver{network: n, random: random, errorDB: float32(errorDB), fading: fadingTable()}
}

// Cells returns the numbers of the cells that the UE measures where it is, in order. A cell's slot is its index in this list.
func (r *Receiver) Cells() []int32 { return r.heard.cells }

// Move puts the UE at a place, and reports whether that changes its Cells.
func (r *Receiver) Move(x, y, heading float64) (hasNewCells bool) {
	column, row := x/r.network.step, y/r.network.step
	square := r.network.pointAt(column, row, heading)
	if square != r.square || r.corners[0] == nil {
		hasNewCells = r.enter(square)
	}
	u, v := float32(column-float64(r.square.x)), float32(row-float64(r.square.y))
	r.weights = [4]float32{(1 - u) * (1 - v), u * (1 - v), (1 - u) * v, u * v}
	dx, dy := x-r.fadedX, y-r.fadedY
	half := r.network.sites[0].link.Wavelength() / 2
	if dx*dx+dy*dy >= half*half || hasNewCells {
		r.fadedX, r.fadedY = x, y
		r.draw(r.fades)
	}
	return hasNewCells
}

// enter keeps the corners that the new square shares with the last.
func (r *Receiver) enter(square point) (hasNewCells bool) {
	last := r.corners
	isSameTile := last[0] != nil && square.tile == r.square.tile
	if !isSameTile {
		hasNewCells = r.listen(r.network.coverageOf(square.tile))
	}
	for i := range r.corners {
		at := square
		at.x += int32(i % 2)
		at.y += int32(i / 2)
		across, up := uint32(at.x-r.square.x), uint32(at.y-r.square.y)
		if isSameTile && across < 2 && up < 2 && at.heading == r.square.heading {
			r.corners[i] = last[across+2*up]
		} else {
			r.corners[i] = r.network.spot(at, &r.heard)
		}
	}
	r.square = square
	return hasNewCells
}

// listen takes a new tile's coverage, and reports whether it differs from the last.
func (r *Receiver) listen(heard coverage) bool {
	if slices.Equal(heard.sites, r.heard.sites) {
		return false
	}
	r.heard = heard
	size := (len(heard.cells)*r.network.Beams + 7) &^ 7 // Bytes are drawn eight at a time.
	draws := make([]byte, 2*size)
	r.fades, r.errors = draws[:size], draws[size:]
	return true
}

func (r *Receiver) draw(bytes []byte) {
	for ; len(bytes) > 0; bytes = bytes[8:] {
		binary.LittleEndian.PutUint64(bytes, r.random.Uint64())
	}
}

// Measure writes the layer-1 SS-RSRP of one SSB burst, for the beams of each of its Cells (TS 38.215 clause 5.1.1).
// Each beam fades independently. That is true at speed, as beams are sent one after another. A slow UE's would really fade more alike.
func (r *Receiver) Measure(levels []float32) {
	r.draw(r.errors)
	size, w, table, errorDB := len(levels), r.weights, r.fading, r.errorDB
	a, b, c, d := r.corners[0].Levels[:size], r.corners[1].Levels[:size], r.corners[2].Levels[:size], r.corners[3].Levels[:size]
	rows, fades, errors := r.corners[0].fading[:size], r.fades[:size], r.errors[:size]
	for i := range levels {
		levels[i] = w[0]*a[i] + w[1]*b[i] + w[2]*c[i] + w[3]*d[i] + table[rows[i]%fadingRows][fades[i]] + errorDB*normalTable[errors[i]]
	}
}

// slotOf returns a cell's slot, or false if the cell is not heard.
func (r *Receiver) slotOf(cell int) (slot int, isHeard bool) {
	if r.network.index == nil { // Every cell is heard, so its slot is its number.
		return cell, true
	}
	for slot, number := range r.heard.cells {
		if int(number) == cell {
			return slot, true
		}
	}
	return 0, false
}

// silence is the level in dBm of a cell that is out of range. It is far below anything that can be measured.
const silence = -400

// Level is the best beam of the cell with that number, in dBm, without fading or error.
func (r *Receiver) Level(cell int) (level float32) {
	slot, isHeard := r.slotOf(cell)
	if !isHeard {
		return silence
	}
	for i, corner := range r.corners {
		level += r.weights[i] * corner.Best[slot]
	}
	return level
}

// SINR is the linear ratio on that beam.
func (r *Receiver) SINR(cell int) (ratio float32) {
	slot, isHeard := r.slotOf(cell)
	if !isHeard {
		return 0
	}
	for i, corner := range r.corners {
		ratio += r.weights[i] * corner.SINR[slot]
	}
	return ratio
}

// IsInRange reports whether any power arrives from the cell in that slot.
func (r *Receiver) IsInRange(slot int) bool {
	return r.network.settings.Range == 0 || r.corners[0].Best[slot] > silence
}

// Interference is the power in dBm of the noise, and of all cells but the one in that slot.
func (r *Receiver) Interference(slot int) (level float32) {
	for i, corner := range r.corners {
		level += r.weights[i] * corner.interference[slot]
	}
	return level
}
