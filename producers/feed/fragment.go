package feed

import (
	"encoding/binary"
	"math"

	"eshop/internal/packed"
	"eshop/schemas"
)

// fragment is what some rows in a row say of one UE at one time. A report may come in many, from
// anywhere in any file, so they are kept as a compact list of statements until all are in.
type fragment struct {
	ue         string
	isHashed   bool // its ue is so already
	time       schemas.Time
	line, rows int
	statements []byte
	profile    profile
	// As of the last statement.
	cell                    cellKey
	serving, servingCarrier string
	isReport                bool
}

// The statements, each followed by its values.
const (
	opReport         = iota // the serving cell, which may be empty
	opServing               // the same and its carrier, by a flag on a cell
	opServingCarrier        // the carrier of the last opReport's cell
	opCell                  // the cell that the next levels belong to
	opCarrier               // that cell's carrier, if it has one
	opLevel                 // its own level
	opBeam                  // a beam's index and level
	opWholeBeam             // the same in a byte each, for a level in whole dB, which halves what is sorted
	opQuality               // a quantity, one more than a beam's index, and a level
	opNumber                // a number's name and value
	opStated                // the kind of the row, a setting and its value
	opEvent                 // the kind, the serving cell, its carrier and the target
)

// maxFragmentBytes is more than the largest report takes.
const maxFragmentBytes = 1 << 20

func (p *fragment) add(op byte, texts ...string) {
	p.statements = append(p.statements, op)
	for _, text := range texts {
		p.statements = packed.AppendText(p.statements, text)
	}
}

func (p *fragment) report(serving, carrier string) {
	if !p.isReport || serving != p.serving {
		p.add(opReport, serving)
		p.isReport, p.serving, p.servingCarrier = true, serving, ""
		p.profile.serve(serving)
	}
	if carrier != "" && carrier != p.servingCarrier {
		p.add(opServingCarrier, carrier)
		p.servingCarrier = carrier
	}
}

func (p *fragment) flagServing(cell cellKey) {
	p.add(opServing, cell.id, cell.carrier)
	p.profile.serve(cell.id)
}

func (p *fragment) level(cell cellKey, beam int, level float32) {
	p.statements = appendLevel(p.turnTo(cell), beam, level)
}

// measure adds a value of any kind.
func (p *fragment) measure(about subject, value float64) {
	switch {
	case about.number != "":
		p.add(opNumber, about.number)
	case about.quantity == schemas.RSRP:
		p.level(about.cell, about.beam, float32(value))
		return
	default:
		p.statements = append(p.turnTo(about.cell), opQuality)
		p.statements = binary.AppendUvarint(p.statements, uint64(about.quantity))
		p.statements = binary.AppendUvarint(p.statements, uint64(about.beam+1))
	}
	p.statements = binary.LittleEndian.AppendUint64(p.statements, math.Float64bits(value))
}

// state adds the settings that a row states.
func (p *fragment) state(values []stated) {
	p.profile.stated = p.profile.stated.with(values...)
	for _, s := range values {
		p.add(opStated, string(s.event))
		p.statements = binary.AppendUvarint(p.statements, uint64(s.setting))
		p.statements = binary.LittleEndian.AppendUint64(p.statements, math.Float64bits(s.value))
	}
}

func readFloat(r *packed.Reader) float64 {
	value := math.Float64frombits(binary.LittleEndian.Uint64(r.Data))
	r.Data = r.Data[8:]
	return value
}

// turnTo returns the statements, ready for that cell's levels.
func (p *fragment) turnTo(cell cellKey) []byte {
	if cell == p.cell {
		return p.statements
	}
	p.cell = cell
	p.add(opCell, cell.id)
	if cell.carrier != "" {
		p.add(opCarrier, cell.carrier)
	}
	return p.statements
}

func appendLevel(to []byte, beam int, level float32) []byte {
	if whole := byte(-int32(level)); beam != noBeam && -float32(whole) == level {
		return append(to, opWholeBeam, byte(beam), whole)
	} else if beam == noBeam {
		to = append(to, opLevel)
	} else {
		to = append(to, opBeam, byte(beam))
	}
	return binary.LittleEndian.AppendUint32(to, math.Float32bits(level))
}

// isLevel reports whether readLevel can read the next statement.
func isLevel(statements []byte) bool {
	return len(statements) > 0 && statements[0] >= opLevel && statements[0] <= opWholeBeam
}

func readLevel(statements []byte) (beam int, level float32, rest []byte) {
	switch statements[0] {
	case opWholeBeam:
		return int(statements[1]), -float32(statements[2]), statements[3:]
	case opBeam:
		beam, statements = int(statements[1]), statements[1:]
	default:
		beam = noBeam
	}
	return beam, math.Float32frombits(binary.LittleEndian.Uint32(statements[1:])), statements[5:]
}

func (p *fragment) event(kind schemas.Kind, serving cellKey, target string) {
	p.add(opEvent, string(kind), serving.id, serving.carrier, target)
	p.profile.observe(kind, target)
}

// cellKey identifies a cell within a report.
type cellKey struct{ id, carrier string }

// subject is what a value is of: a quantity of a cell, on one of its beams or on noBeam; or else one of the UE's numbers.
type subject struct {
	cell     cellKey
	beam     int
	quantity schemas.Quantity
	number   string
}

// truncate drops the statements from that length on, and puts back the profile that it had there.
func (p *fragment) truncate(length int, before profile) {
	p.statements, p.cell, p.isReport = p.statements[:length], cellKey{}, false
	p.profile = before
}

// position is a line in one of a feed's files, by that file's number.
type position struct{ file, line int }

// header goes before a fragment's statements while it is sorted.
type header struct {
	position
	rows int
	// follows is set if the UE's fragment before, in the same file, has the same time.
	follows bool
}

func (h header) append(to []byte) []byte {
	follows := 0
	if h.follows {
		follows = 1
	}
	for _, value := range [...]int{h.file, h.line, h.rows, follows} {
		to = binary.AppendUvarint(to, uint64(value))
	}
	return to
}

func readHeader(data []byte) (h header, statements []byte) {
	r := packed.Reader{Data: data}
	h = header{position{int(r.Number()), int(r.Number())}, int(r.Number()), r.Number() == 1}
	return h, r.Data
}
