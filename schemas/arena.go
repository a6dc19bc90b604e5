package schemas

import (
	"math"
	"slices"
	"unsafe"
)

// Arena gives reports their slices and ids without an allocation for each. The zero value is ready.
type Arena struct {
	cells   []Cell
	beams   []int32
	levels  []float32
	quality []Level
	ids     map[string]string
}

// Reuse gives out the same space again. Ids stay valid.
func (a *Arena) Reuse() {
	a.cells, a.beams, a.levels, a.quality = a.cells[:0], a.beams[:0], a.levels[:0], a.quality[:0]
}

// take leaves a full block to those who have parts of it. Blocks grow, up to a size that one report does not keep much alive by.
func take[T any](block *[]T, count int) []T {
	largest := int(1 << 19 / unsafe.Sizeof(*new(T)))
	if count == 0 {
		return nil
	} else if cap(*block)-len(*block) < count {
		*block = make([]T, 0, max(count, min(2*cap(*block), largest)))
	}
	start := len(*block)
	*block = (*block)[:start+count]
	return (*block)[start : start+count : start+count]
}

// Cells returns that many, which may hold old values.
func (a *Arena) Cells(count int) []Cell { return take(&a.cells, count) }

// Beams is like Cells.
func (a *Arena) Beams(count int) []int32 { return take(&a.beams, count) }

// Levels is like Cells.
func (a *Arena) Levels(count int) []float32 { return take(&a.levels, count) }

// Quality is like Cells.
func (a *Arena) Quality(count int) []Level { return take(&a.quality, count) }

// WholeLevels undoes AppendWholeLevels.
func (a *Arena) WholeLevels(negated []byte) []float32 {
	levels := a.Levels(len(negated))
	for i, level := range negated {
		levels[i] = wholeLevels[level]
	}
	return levels
}

// WholeLevel undoes AppendWholeLevels for one byte.
func WholeLevel(negated byte) float32 { return wholeLevels[negated] }

var wholeLevels = func() (levels [256]float32) {
	for i := range levels {
		levels[i] = float32(-i) // Negating the float would give a negative zero.
	}
	return levels
}()

// AppendWholeLevels appends a byte of negated dBm for each level. It appends nothing unless that loses nothing, as on real reports.
func AppendWholeLevels(to []byte, levels []float32) (_ []byte, areWhole bool) {
	all := slices.Grow(to, len(levels))[:len(to)+len(levels)]
	negated := all[len(to):][:len(levels)]
	// Adding 2^23 leaves a whole number in a float's lowest bits, which is quicker than converting it.
	const shift = 1 << 23
	var lost uint32
	for i, level := range levels {
		code := byte(math.Float32bits(shift - level))
		lost |= math.Float32bits(wholeLevels[code]) ^ math.Float32bits(level)
		negated[i] = code
	}
	if lost != 0 {
		return to, false
	}
	return all, true
}

// ID returns the bytes as text, which is the same string each time.
func (a *Arena) ID(text []byte) string {
	const remembered = 1 << 14
	// Go needs no allocation for a string of at most one byte.
	if len(text) <= 1 {
		return string(text)
	}
	id, ok := a.ids[string(text)]
	if !ok {
		id = string(text)
		if a.ids == nil || len(a.ids) == remembered {
			a.ids = map[string]string{}
		}
		if len(id) <= MaxIDBytes {
			a.ids[id] = id
		}
	}
	return id
}

var allBeams = func() (indices [MaxBeams]int32) {
	for i := range indices {
		indices[i] = int32(i)
	}
	return indices
}()

// FirstBeams is the indices from 0, up to MaxBeams of them. Every caller gets the same memory.
func FirstBeams(count int) []int32 {
	count = min(count, MaxBeams)
	if count == 0 {
		return nil
	}
	return allBeams[:count:count]
}

// AreFirstBeams reports whether the indices are 0, 1, 2 and so on.
func AreFirstBeams(beams []int32) bool {
	return len(beams) == 0 || len(beams) <= MaxBeams && (&beams[0] == &allBeams[0] || slices.Equal(beams, allBeams[:len(beams)]))
}
