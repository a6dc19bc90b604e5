package features

import (
	"math"

	"eshop/processors/events"
	"eshop/schemas"
)

// The Relative set is, in order: two absolute levels; each ranked neighbour's margin; the beam
// pattern of the serving cell and the two best neighbours; then each known cell's fingerprint.
const (
	perMarginWidth = 5
	marginsWidth   = 2 + perMarginWidth*events.Ranks
	patternedCells = 3
	shapeWidth     = 3
)

func (e *Encoder) relative(out []float32, serving string, cells []schemas.Cell) {
	own, neighbours := events.Level(cells, serving), events.BestNeighbours(cells, serving)
	top := own
	if neighbours[0] != nil {
		top = max(top, neighbours[0].RSRP)
	}
	out[0], out[1] = e.absolute(own), e.absolute(top)
	for rank, cell := range neighbours {
		if cell == nil {
			break
		}
		// Several scales: A3 is decided within a few dB, and approached from far below.
		margin, at := min(max(events.Margin(e.spec.Event, schemas.PaperOffsetDB, own, cell.RSRP), -depthDB), depthDB), out[2+perMarginWidth*rank:]
		at[0], at[1], at[2] = (margin+depthDB)/20, 1+squash(margin/6), 2*zeroTo(squash((margin+2)/4), 1)
		at[3], at[4] = zeroTo(margin-1, 4)/2, zeroTo(margin-3, 2)
		if 1+rank < patternedCells {
			e.pattern(out, 1+rank, cell)
		}
	}
	if slot, ok := e.slots.Get(serving); ok {
		out[slot.offset] = 1
	}
	for i := range cells {
		cell := &cells[i]
		if cell.ID == serving {
			e.pattern(out, 0, cell)
		}
		if slot, ok := e.slots.Get(cell.ID); ok {
			out[slot.offset+1] = 1 + squash((cell.RSRP-own)/6)
			beams := out[slot.offset+perCellWidth:][:slot.beams]
			for j, beam := range cell.Beams {
				if int(beam) < len(beams) {
					beams[beam] = zeroTo(cell.BeamRSRP[j]-top+depthDB, 2*depthDB) / 20
				}
			}
		}
	}
}

// pattern describes a cell's beams below its best, which tells the UE's bearing from any cell of
// the same build: three figures of their shape, then each by its index.
func (e *Encoder) pattern(out []float32, position int, cell *schemas.Cell) {
	if len(cell.Beams) == 0 {
		return
	}
	out = out[marginsWidth+position*(shapeWidth+e.spec.Beams):][:shapeWidth+e.spec.Beams]
	least, next := schemas.WeaknessOf(schemas.MinRSRP), schemas.WeaknessOf(schemas.MinRSRP)
	for _, level := range cell.BeamRSRP {
		weakness := schemas.WeaknessOf(level)
		least, next = min(least, weakness), min(next, max(least, weakness))
	}
	best, second := least.Level(), next.Level()
	var power, depth float32
	for i, beam := range cell.Beams {
		below := zeroTo(best-cell.BeamRSRP[i], depthDB)
		power, depth = power+powerBelow[int(4*below)], depth+below
		if int(beam) < e.spec.Beams {
			out[shapeWidth+beam] = zeroTo(30-below, 30) / 15
		}
	}
	out[0], out[1], out[2] = zeroTo(best-second, 20)/10, zeroTo(power-1, 8), -depth/float32(10*len(cell.Beams))
}

// powerBelow is the linear power at each quarter of a dB below the best.
var powerBelow = func() (powers [4*depthDB + 1]float32) {
	for i := range powers {
		powers[i] = float32(math.Pow(10, -float64(i)/40))
	}
	return powers
}()

// Hide zeroes, in a mask over the features, the fingerprints of the known cells that forget picks,
// and with beams all that comes from beams. Training under such masks is what makes a model work on
// cells that it has never seen. The paper's features have nothing to fall back on, and are left alone.
func (e *Encoder) Hide(mask []float32, forget func() bool, beams bool) {
	if e.spec.Set != Relative {
		return
	}
	if beams {
		clear(mask[marginsWidth:][:patternedCells*(shapeWidth+e.spec.Beams)])
	}
	for _, cell := range e.spec.Cells {
		slot, _ := e.slots.Get(cell.ID)
		if forget() {
			clear(mask[slot.offset:][:perCellWidth+slot.beams])
		} else if beams {
			clear(mask[slot.offset+perCellWidth:][:slot.beams])
		}
	}
}

// squash is shaped like tanh, at a fraction of its cost.
func squash(x float32) float32 { return x / float32(math.Sqrt(float64(1+x*x))) }

// zeroTo clamps x to the range from 0 to high. It compares the floats' bits, which needs no branch, and no care for NaN.
func zeroTo(x, high float32) float32 {
	return math.Float32frombits(uint32(min(max(int32(math.Float32bits(x)), 0), int32(math.Float32bits(high)))))
}
