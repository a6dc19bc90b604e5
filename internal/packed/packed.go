// Package packed stores a report's measurements in few bytes, without loss: for the trainer's spool, the
// predictor's history and the rows that wait for their label. It is pure, and imports only schemas.
package packed

import (
	"encoding/binary"
	"math"

	"eshop/schemas"
)

// These flags say what a cell's encoding leaves out.
const (
	// wholeLevels means that each level is one byte of negated dBm.
	wholeLevels = 1 << iota
	// firstBeams means that the beams' indices are 0, 1, 2 and so on.
	firstBeams
)

// extended is more beams than a cell can have. In place of their count, it says that the cell's carrier and quality come first.
const extended = (schemas.MaxBeams + 1) << 2

// AppendText appends an id.
func AppendText(to []byte, text string) []byte {
	return append(binary.AppendUvarint(to, uint64(len(text))), text...)
}

// Append appends a valid report.
func Append(to []byte, serving string, cells []schemas.Cell) []byte {
	to = binary.AppendUvarint(AppendText(to, serving), uint64(len(cells)))
	for i := range cells {
		cell := &cells[i]
		to = AppendText(to, cell.ID)
		if cell.Carrier != "" || len(cell.Quality) > 0 {
			to = appendExtension(to, cell)
		}
		// The flags go into the first byte of the count of beams.
		flags := len(to)
		to = binary.AppendUvarint(to, uint64(len(cell.Beams))<<2)
		if schemas.AreFirstBeams(cell.Beams) {
			to[flags] |= firstBeams
		} else {
			to = schemas.AppendBeams(to, cell.Beams)
		}
		own, isWhole := schemas.WholeCode(cell.RSRP)
		short, areWhole := schemas.AppendWholeLevels(append(to, own), cell.BeamRSRP)
		if isWhole && areWhole {
			to = short
			to[flags] |= wholeLevels
			continue
		}
		to = binary.LittleEndian.AppendUint32(to, math.Float32bits(cell.RSRP))
		for _, level := range cell.BeamRSRP {
			to = binary.LittleEndian.AppendUint32(to, math.Float32bits(level))
		}
	}
	return to
}

func appendExtension(to []byte, cell *schemas.Cell) []byte {
	to = AppendText(binary.AppendUvarint(to, extended), cell.Carrier)
	to = binary.AppendUvarint(to, uint64(len(cell.Quality)))
	for _, level := range cell.Quality {
		to = binary.AppendUvarint(append(to, byte(level.Quantity)), uint64(level.Beam-schemas.WholeCell))
		to = binary.LittleEndian.AppendUint32(to, math.Float32bits(level.DB))
	}
	return to
}

// AppendContext appends what a report says of its UE beside the serving cell.
func AppendContext(to []byte, servingCarrier string, numbers map[string]float64) []byte {
	to = binary.AppendUvarint(AppendText(to, servingCarrier), uint64(len(numbers)))
	for name, value := range numbers {
		to = binary.LittleEndian.AppendUint64(AppendText(to, name), math.Float64bits(value))
	}
	return to
}

// Reader takes values off the front of Data, which must come from this package.
type Reader struct {
	Data  []byte
	arena schemas.Arena
}

// Number reads what binary.AppendUvarint wrote.
func (r *Reader) Number() uint64 {
	if first := r.Data[0]; first < 0x80 {
		r.Data = r.Data[1:]
		return uint64(first)
	}
	value, size := binary.Uvarint(r.Data)
	r.Data = r.Data[size:]
	return value
}

func (r *Reader) take(size int) (front []byte) {
	front, r.Data = r.Data[:size], r.Data[size:]
	return front
}

// Text reads an id, which the caller may keep.
func (r *Reader) Text() string { return r.arena.ID(r.take(int(r.Number()))) }

// Report reads a report. Its cells are valid until the next call.
func (r *Reader) Report() (serving string, cells []schemas.Cell) {
	r.Reuse()
	return r.KeptReport()
}

// Reuse ends the validity of all cells that have been read.
func (r *Reader) Reuse() { r.arena.Reuse() }

// KeptReport is Report with cells that stay valid until Reuse.
func (r *Reader) KeptReport() (serving string, cells []schemas.Cell) {
	serving = r.Text()
	cells = r.arena.Cells(int(r.Number()))
	for i := range cells {
		cell := &cells[i]
		cell.ID = r.Text()
		cell.Carrier, cell.Quality = "", nil
		flags := r.Number()
		if flags == extended {
			r.extension(cell)
			flags = r.Number()
		}
		count := int(flags >> 2)
		cell.Beams = schemas.FirstBeams(count)
		if flags&firstBeams == 0 {
			cell.Beams = r.arena.BeamsFrom(r.take(count))
		}
		if flags&wholeLevels != 0 {
			cell.RSRP = -float32(r.take(1)[0])
			cell.BeamRSRP = r.arena.WholeLevels(r.take(count))
			continue
		}
		cell.RSRP, cell.BeamRSRP = r.float(), r.arena.Levels(count)
		for j := range cell.BeamRSRP {
			cell.BeamRSRP[j] = r.float()
		}
	}
	return serving, cells
}

func (r *Reader) extension(cell *schemas.Cell) {
	cell.Carrier = r.Text()
	cell.Quality = r.arena.Quality(int(r.Number()))
	for i := range cell.Quality {
		cell.Quality[i] = schemas.Level{Quantity: schemas.Quantity(r.take(1)[0]), Beam: int32(r.Number()) + schemas.WholeCell, DB: r.float()}
	}
}

// Context reads what AppendContext wrote.
func (r *Reader) Context() (servingCarrier string, numbers map[string]float64) {
	servingCarrier = r.Text()
	count := r.Number()
	if count > 0 {
		numbers = make(map[string]float64, count)
	}
	for range count {
		name := r.Text()
		numbers[name] = math.Float64frombits(binary.LittleEndian.Uint64(r.take(8)))
	}
	return servingCarrier, numbers
}

func (r *Reader) float() float32 { return math.Float32frombits(binary.LittleEndian.Uint32(r.take(4))) }
