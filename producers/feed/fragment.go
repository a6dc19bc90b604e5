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
	cell, serving string
	isReport      bool
}

// The statements, each followed by its values.
const (
	opReport    = iota // the serving cell, which may be empty
	opServing          // the same, by a flag on a cell
	opCell             // the cell that the next levels belong to
	opLevel            // its own level
	opBeam             // a beam's index and level
	opWholeBeam        // the same in a byte each, for a level in whole dB, which halves what is sorted
	opEvent            // the kind, the serving cell and the target
)

// maxFragmentBytes is more than the largest report takes.
const maxFragmentBytes = 1 << 20

func (p *fragment) report(serving string) {
	if !p.isReport || serving != p.serving {
		p.statements, p.isReport, p.serving = packed.AppendText(append(p.statements, opReport), serving), true, serving
		p.profile.serve(serving)
	}
}

func (p *fragment) flagServing(cell string) {
	p.statements = packed.AppendText(append(p.statements, opServing), cell)
	p.profile.serve(cell)
}

func (p *fragment) level(cell string, beam int, level float32) {
	p.statements = appendLevel(p.turnTo(cell), beam, level)
}

// turnTo returns the statements, ready for that cell's levels.
func (p *fragment) turnTo(cell string) []byte {
	if cell != p.cell {
		p.statements, p.cell = packed.AppendText(append(p.statements, opCell), cell), cell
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

func (p *fragment) event(kind schemas.Kind, serving, target string) {
	p.statements = packed.AppendText(packed.AppendText(packed.AppendText(append(p.statements, opEvent), string(kind)), serving), target)
	p.profile.observe(kind, target)
}

// subject is what a level is measured on: a cell, and one of its beams or noBeam.
type subject struct {
	cell string
	beam int
}

// truncate drops the statements from that length on, and puts back the profile that it had there.
func (p *fragment) truncate(length int, before profile) {
	p.statements, p.cell, p.isReport = p.statements[:length], "", false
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
