// Package features turns a report into a network's input. Training and serving call the same
// Encode, so they cannot drift apart. It is pure, and imports schemas and events.
package features

import (
	"errors"
	"fmt"
	"math"

	"eshop/processors/events"
	"eshop/schemas"
)

// Set names a list of features.
type Set string

// The feature sets.
const (
	// BestBeam is the paper's: each known cell's best RSRP and that beam's index.
	BestBeam Set = "best-beam"
	// Relative is the serving cell's level, its best neighbours' margins, and as the site's
	// fingerprint each known cell's margin and every beam's level below the strongest cell.
	Relative Set = "relative"
)

// Limits on a Spec, which keep a network's input small at any size of deployment.
const (
	MaxCells = 64
	MaxBeams = 1024 // over all cells
)

const (
	rankedNeighbours = 3
	generalWidth     = 2 + 3*rankedNeighbours
	perCellWidth     = 2  // in both sets
	depthDB          = 40 // a beam or cell this far below the best counts as unheard
)

// Spec is the features that a model was trained on.
type Spec struct {
	Set   Set         `json:"set"`
	Cells []KnownCell `json:"cells"`
	// MeanRSRP and SpreadRSRP scale absolute levels, in dBm and dB.
	MeanRSRP   float32 `json:"mean_rsrp"`
	SpreadRSRP float32 `json:"spread_rsrp"`
}

// KnownCell is a cell with inputs of its own, for beams 0 to Beams-1.
type KnownCell struct {
	ID    string `json:"id"`
	Beams int    `json:"beams"`
}

// Encoder computes a Spec's features. It is safe for concurrent use.
type Encoder struct {
	spec  Spec
	slots map[string]slot
	width int
}

type slot struct{ offset, beams int }

// NewEncoder validates the spec and lays its features out.
func NewEncoder(spec Spec) (*Encoder, error) {
	e := &Encoder{spec: spec, slots: map[string]slot{}}
	switch {
	case spec.Set != BestBeam && spec.Set != Relative:
		return nil, fmt.Errorf("unknown feature set %.20q", spec.Set)
	case len(spec.Cells) == 0 || len(spec.Cells) > MaxCells || !(spec.SpreadRSRP > 0):
		return nil, errors.New("the feature settings are out of range")
	case spec.Set == Relative:
		e.width = generalWidth
	}
	for _, cell := range spec.Cells {
		if cell.Beams < 0 || cell.Beams > schemas.MaxBeams {
			return nil, fmt.Errorf("cell %q has %d beams", cell.ID, cell.Beams)
		}
		e.slots[cell.ID] = slot{e.width, cell.Beams}
		e.width += perCellWidth
		if spec.Set == Relative {
			e.width += cell.Beams
		}
	}
	return e, nil
}

// Width is the number of features.
func (e *Encoder) Width() int { return e.width }

// Knows reports whether the cell has inputs of its own.
func (e *Encoder) Knows(cell string) bool {
	_, ok := e.slots[cell]
	return ok
}

// Encode writes a report's features into the first Width values of out.
func (e *Encoder) Encode(out []float32, serving string, cells []schemas.Cell) {
	out = out[:e.width]
	clear(out)
	if e.spec.Set == BestBeam {
		e.bestBeams(out, cells)
	} else {
		e.relative(out, serving, cells)
	}
}

func (e *Encoder) bestBeams(out []float32, cells []schemas.Cell) {
	for i := 0; i < len(out); i += perCellWidth {
		out[i] = e.absolute(schemas.FloorRSRP)
	}
	for i := range cells {
		if slot, ok := e.slots[cells[i].ID]; ok {
			out[slot.offset] = e.absolute(cells[i].RSRP)
			if beam, ok := cells[i].BestBeam(); ok && int(beam) < slot.beams {
				// Zero mean and unit variance if all beams are equally likely.
				out[slot.offset+1] = ((float32(beam)+0.5)/float32(slot.beams) - 0.5) * 2 * sqrt3
			}
		}
	}
}

var sqrt3 = float32(math.Sqrt(3))

func (e *Encoder) relative(out []float32, serving string, cells []schemas.Cell) {
	own := events.Level(cells, serving)
	neighbours := bestNeighbours(cells, serving)
	top := own
	if neighbours[0] != nil {
		top = max(top, neighbours[0].RSRP)
	}
	out[0], out[1] = e.absolute(own), e.absolute(top)
	for rank, cell := range neighbours {
		if cell != nil {
			// Three scales: A3 is decided within a few dB, and approached from far below.
			margin := min(max(cell.RSRP-own, -depthDB), depthDB)
			at := out[2+3*rank:]
			at[0], at[1], at[2] = (margin+depthDB)/20, 1+squash(margin/6), 2*max(squash((margin+2)/4), 0)
		}
	}
	if slot, ok := e.slots[serving]; ok {
		out[slot.offset] = 1
	}
	for i := range cells {
		cell := &cells[i]
		slot, ok := e.slots[cell.ID]
		if !ok {
			continue
		}
		out[slot.offset+1] = 1 + squash((cell.RSRP-own)/6)
		beams := out[slot.offset+perCellWidth:][:slot.beams]
		for j, beam := range cell.Beams {
			if int(beam) < len(beams) {
				beams[beam] = min(max(cell.BeamRSRP[j]-top+depthDB, 0), 2*depthDB) / 20
			}
		}
	}
}

func (e *Encoder) absolute(level float32) float32 {
	return max((level-e.spec.MeanRSRP)/e.spec.SpreadRSRP, -4)
}

// squash is shaped like tanh, at a fraction of its cost.
func squash(x float32) float32 { return x / float32(math.Sqrt(float64(1+x*x))) }

func bestNeighbours(cells []schemas.Cell, serving string) (best [rankedNeighbours]*schemas.Cell) {
	for i := range cells {
		cell := &cells[i]
		if cell.ID == serving {
			continue
		}
		for rank := 0; rank < len(best) && cell != nil; rank++ {
			if best[rank] == nil || events.Stronger(cell, best[rank]) {
				best[rank], cell = cell, best[rank]
			}
		}
	}
	return best
}
