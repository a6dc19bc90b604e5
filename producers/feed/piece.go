package feed

import (
	"encoding/binary"
	"math"

	"eshop/internal/packed"
	"eshop/schemas"
)

// piece is what some rows in a row say of one UE at one time. A report may come in many, from
// anywhere in any file, so they are kept as a compact list of statements until all are in.
type piece struct {
	ue         string
	isHashed   bool // its ue is so already
	time       schemas.Time
	line, rows int
	statements []byte
	// As of the last statement.
	cell, serving string
	beam          int
	isReport      bool
	manyCells     bool
}

// The statements, each followed by its values.
const (
	sayReport    = iota // the serving cell, which may be empty
	sayServing          // the same, by a flag on a cell
	sayCell             // the cell that the next levels belong to
	sayLevel            // its own level
	sayBeam             // a beam's index and level
	sayWholeBeam        // the same in a byte each, for a level in whole dB, which halves what is sorted
	sayEvent            // the kind, the serving cell and the target
)

// maxPieceBytes is more than the largest report takes.
const maxPieceBytes = 1 << 20

func (p *piece) report(serving string) {
	if !p.isReport || serving != p.serving {
		p.statements, p.isReport, p.serving = packed.AppendText(append(p.statements, sayReport), serving), true, serving
	}
}

func (p *piece) flagServing(cell string) {
	p.statements = packed.AppendText(append(p.statements, sayServing), cell)
}

func (p *piece) level(cell string, beam int, level float32) {
	p.statements, p.beam = appendLevel(p.turnTo(cell), beam, level), beam
}

// turnTo returns the statements, ready for that cell's levels.
func (p *piece) turnTo(cell string) []byte {
	if cell != p.cell {
		p.statements, p.cell, p.manyCells = packed.AppendText(append(p.statements, sayCell), cell), cell, p.cell != ""
	}
	return p.statements
}

func appendLevel(to []byte, beam int, level float32) []byte {
	if whole := byte(-int32(level)); beam != noBeam && -float32(whole) == level {
		return append(to, sayWholeBeam, byte(beam), whole)
	} else if beam == noBeam {
		to = append(to, sayLevel)
	} else {
		to = append(to, sayBeam, byte(beam))
	}
	return binary.LittleEndian.AppendUint32(to, math.Float32bits(level))
}

// isLevel reports whether readLevel can read the next statement.
func isLevel(statements []byte) bool {
	return len(statements) > 0 && statements[0] >= sayLevel && statements[0] <= sayWholeBeam
}

func readLevel(statements []byte) (beam int, level float32, rest []byte) {
	switch statements[0] {
	case sayWholeBeam:
		return int(statements[1]), -float32(statements[2]), statements[3:]
	case sayBeam:
		beam, statements = int(statements[1]), statements[1:]
	default:
		beam = noBeam
	}
	return beam, math.Float32frombits(binary.LittleEndian.Uint32(statements[1:])), statements[5:]
}

func (p *piece) event(kind schemas.Kind, serving, target string) {
	p.statements = packed.AppendText(packed.AppendText(packed.AppendText(append(p.statements, sayEvent), string(kind)), serving), target)
}

// subject is the one cell that a piece measures, and its last beam. It is zero if there are several cells.
type subject struct {
	cell string
	beam int
}

func (p *piece) subject() subject {
	if p.manyCells {
		return subject{}
	}
	return subject{p.cell, p.beam}
}

// forget drops the statements from that length on.
func (p *piece) forget(length int) {
	p.statements, p.cell, p.isReport = p.statements[:length], "", false
}

// header goes before a piece's statements while it is sorted.
type header struct{ file, line, rows, rewind int }

func (h header) append(to []byte) []byte {
	for _, value := range [...]int{h.file, h.line, h.rows, h.rewind} {
		to = binary.AppendUvarint(to, uint64(value))
	}
	return to
}

func readHeader(data []byte) (h header, statements []byte) {
	r := packed.Reader{Data: data}
	h = header{int(r.Number()), int(r.Number()), int(r.Number()), int(r.Number())}
	return h, r.Data
}
