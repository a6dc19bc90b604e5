package schemas

import (
	"bytes"
	"slices"
	"unsafe"

	"eshop/internal/idmap"
)

// Arena gives reports their slices and ids without an allocation for each. The zero value is ready.
type Arena struct {
	cells   []Cell
	beams   []int32
	levels  []float32
	quality []Level
	ids     idmap.Map[string]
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

// ID returns the bytes as text, which is the same string each time.
func (a *Arena) ID(text []byte) string {
	const remembered = 1 << 14
	// Go needs no allocation for a string of at most one byte.
	if len(text) <= 1 {
		return string(text)
	}
	id, ok := a.ids.Get(unsafe.String(&text[0], len(text)))
	if !ok {
		id = string(text)
		if a.ids.Len() == remembered {
			a.ids.Clear()
		}
		if len(id) <= MaxIDBytes {
			a.ids.Put(id, id)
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

var allBeamBytes = func() (indices [MaxBeams]byte) {
	for i := range indices {
		indices[i] = byte(i)
	}
	return indices
}()

// AppendBeams appends a byte for each valid index.
func AppendBeams(to []byte, beams []int32) []byte {
	if len(beams) > fewLevels && AreFirstBeams(beams) {
		return append(to, allBeamBytes[:len(beams)]...)
	}
	for _, beam := range beams {
		to = append(to, byte(beam))
	}
	return to
}

// BeamsFrom undoes AppendBeams.
func (a *Arena) BeamsFrom(indices []byte) []int32 {
	if len(indices) > 0 && indices[0] == 0 && bytes.HasPrefix(allBeamBytes[:], indices) {
		return FirstBeams(len(indices))
	}
	beams := a.Beams(len(indices))
	for i, beam := range indices {
		beams[i] = int32(beam)
	}
	return beams
}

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
