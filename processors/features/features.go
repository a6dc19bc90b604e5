// Package features turns a report into a model's input. Training and serving call the same
// Encode, so they cannot drift apart. It is pure, and imports schemas, idmap and events.
package features

import (
	"errors"
	"fmt"
	"math"

	"eshop/internal/idmap"
	"eshop/schemas"
)

// Set names a list of features.
type Set string

// The feature sets.
const (
	// BestBeam is the paper's: each known cell's best RSRP and that beam's index.
	BestBeam Set = "best-beam"
	// Relative describes the serving cell and its best neighbours by rank, which works for any cell,
	// and adds a fingerprint of the site: inputs of their own for each known cell and its beams.
	Relative Set = "relative"
	// Candidate is the set of package candidate, which boosted trees take. No Encoder computes it.
	Candidate Set = "candidate"
)

// Limits on a Spec, which keep a model's input small at any size of deployment.
const (
	MaxCells = 64
	// MaxBeams bounds the total over all cells.
	MaxBeams    = 1024
	maxFamiliar = 1 << 16
	// MaxRankedBeams is the most SSBs that a cell can have.
	MaxRankedBeams = 64
)

const (
	// perCellWidth is the number of inputs for each cell, in both feature sets.
	perCellWidth = 2
	// A beam or cell that is depthDB below the best counts as unheard.
	depthDB = 40
)

// Spec is the features that a model was trained on.
type Spec struct {
	Set   Set         `json:"set"`
	Cells []KnownCell `json:"cells"`
	// Event is what the model foretells. Neighbours' margins are their leads towards it.
	Event schemas.Event `json:"event,omitzero"`
	// OnLeads means that the cells come with each neighbour moved to the paper's entry margin. The first release's came as they were.
	OnLeads bool `json:"on_leads,omitempty"`
	// Familiar are the other cells that training met, which have no inputs of their own.
	Familiar []string `json:"familiar,omitempty"`
	// Beams is how many beams of each ranked cell have an input.
	Beams int `json:"beams"`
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
	slots idmap.Map[slot]
	known idmap.Map[bool]
	width int
}

type slot struct{ offset, beams int }

// NewEncoder validates the spec and lays its features out.
func NewEncoder(spec Spec) (*Encoder, error) {
	e := &Encoder{spec: spec}
	switch {
	case spec.Set != BestBeam && spec.Set != Relative:
		return nil, fmt.Errorf("unknown feature set %.20q", spec.Set)
	case len(spec.Cells) == 0 || len(spec.Cells) > MaxCells || !(spec.SpreadRSRP > 0) || spec.Beams < 0 || spec.Beams > MaxRankedBeams:
		return nil, errors.New("the feature settings are out of range")
	case spec.Event.Validate() != nil:
		return nil, spec.Event.Validate()
	case spec.Set == Relative:
		e.width = marginsWidth + patternedCells*(shapeWidth+spec.Beams)
	}
	for _, cell := range spec.Cells {
		if cell.Beams < 0 || cell.Beams > schemas.MaxBeams {
			return nil, fmt.Errorf("cell %q has %d beams", cell.ID, cell.Beams)
		}
		e.known.Put(cell.ID, true)
		e.slots.Put(cell.ID, slot{e.width, cell.Beams})
		e.width += perCellWidth
		if spec.Set == Relative {
			e.width += cell.Beams
		}
	}
	for _, id := range spec.Familiar {
		e.known.Put(id, true)
	}
	return e, nil
}

// Width is the number of features.
func (e *Encoder) Width() int { return e.width }

// Knows reports whether training met the cell.
func (e *Encoder) Knows(cell string) bool {
	_, isKnown := e.known.Get(cell)
	return isKnown
}

// WithoutCells returns the encoder as it would be on a site where it knows no cell.
func (e *Encoder) WithoutCells() *Encoder { return &Encoder{spec: e.spec, width: e.width} }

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
		if slot, ok := e.slots.Get(cells[i].ID); ok {
			out[slot.offset] = e.absolute(cells[i].RSRP)
			if beam, ok := cells[i].BestBeam(); ok && int(beam) < slot.beams {
				// Zero mean and unit variance if all beams are equally likely.
				out[slot.offset+1] = ((float32(beam)+0.5)/float32(slot.beams) - 0.5) * 2 * sqrt3
			}
		}
	}
}

var sqrt3 = float32(math.Sqrt(3))

func (e *Encoder) absolute(level float32) float32 {
	return max((level-e.spec.MeanRSRP)/e.spec.SpreadRSRP, -4)
}
