// Package packed stores a report's measurements in few bytes, without loss, for the trainer's spool
// and the predictor's history. It is pure, and imports only schemas.
package packed

import (
	"encoding/binary"
	"math"

	"eshop/schemas"
)

// What a cell's encoding leaves out.
const (
	wholeLevels  = 1 << iota // each level is one byte of negated dBm
	orderedBeams             // the indices are 0, 1, 2 and so on
)

// AppendText appends an id.
func AppendText(to []byte, text string) []byte {
	return append(binary.AppendUvarint(to, uint64(len(text))), text...)
}

// Append appends a valid report.
func Append(to []byte, serving string, cells []schemas.Cell) []byte {
	to = binary.AppendUvarint(AppendText(to, serving), uint64(len(cells)))
	for i := range cells {
		cell := &cells[i]
		flags := uint64(wholeLevels | orderedBeams)
		isWhole := func(level float32) bool { return level >= -255 && level == float32(int(level)) }
		if !isWhole(cell.RSRP) {
			flags &^= wholeLevels
		}
		for j, beam := range cell.Beams {
			if int(beam) != j {
				flags &^= orderedBeams
			}
			if !isWhole(cell.BeamRSRP[j]) {
				flags &^= wholeLevels
			}
		}
		to = appendLevel(binary.AppendUvarint(AppendText(to, cell.ID), uint64(len(cell.Beams))<<2|flags), cell.RSRP, flags)
		for j, beam := range cell.Beams {
			if flags&orderedBeams == 0 {
				to = append(to, byte(beam))
			}
			to = appendLevel(to, cell.BeamRSRP[j], flags)
		}
	}
	return to
}

func appendLevel(to []byte, level float32, flags uint64) []byte {
	if flags&wholeLevels != 0 {
		return append(to, byte(-level))
	}
	return binary.LittleEndian.AppendUint32(to, math.Float32bits(level))
}

// Reader takes values off the front of Data, which must come from this package.
type Reader struct {
	Data  []byte
	cells []schemas.Cell
	texts map[string]string
}

// Number reads what binary.AppendUvarint wrote.
func (r *Reader) Number() uint64 {
	value, size := binary.Uvarint(r.Data)
	r.Data = r.Data[size:]
	return value
}

func (r *Reader) take(size int) (front []byte) {
	front, r.Data = r.Data[:size], r.Data[size:]
	return front
}

// Text reads an id, which the caller may keep.
func (r *Reader) Text() string {
	const remembered = 1 << 12
	bytes := r.take(int(r.Number()))
	text, ok := r.texts[string(bytes)]
	if !ok {
		if text = string(bytes); r.texts == nil || len(r.texts) == remembered {
			r.texts = map[string]string{}
		}
		r.texts[text] = text
	}
	return text
}

// Report reads a report. Its cells are valid until the next call.
func (r *Reader) Report() (serving string, cells []schemas.Cell) {
	serving = r.Text()
	count := int(r.Number())
	for len(r.cells) < count {
		r.cells = append(r.cells, schemas.Cell{})
	}
	for i := range count {
		cell := &r.cells[i]
		cell.ID = r.Text()
		flags := r.Number()
		cell.RSRP, cell.Beams, cell.BeamRSRP = r.level(flags), cell.Beams[:0], cell.BeamRSRP[:0]
		for beam := range int32(flags >> 2) {
			if flags&orderedBeams == 0 {
				beam = int32(r.take(1)[0])
			}
			cell.Beams, cell.BeamRSRP = append(cell.Beams, beam), append(cell.BeamRSRP, r.level(flags))
		}
	}
	return serving, r.cells[:count]
}

func (r *Reader) level(flags uint64) float32 {
	if flags&wholeLevels != 0 {
		return -float32(r.take(1)[0])
	}
	return math.Float32frombits(binary.LittleEndian.Uint32(r.take(4)))
}
