package assemble

import (
	"encoding/binary"
	"math"

	"eshop/internal/packed"
	"eshop/producers/feed/hints"
	"eshop/schemas"
)

// Fragment is what some consecutive rows say of one UE at one time. A report may come in many, from
// anywhere in any file, so they are kept as a compact list of statements until all are in.
type Fragment struct {
	UE         string
	IsHashed   bool // Its UE is a hash already.
	Time       schemas.Time
	Line, Rows int
	Statements []byte
	Profile    hints.Profile
	// These are as of the last statement.
	Cell                    CellKey
	Serving, servingCarrier string
	IsReport                bool
}

// These are the kinds of statement. Each is followed by its values.
const (
	// opReport gives the serving cell, which may be empty.
	opReport = iota
	// opServing gives the serving cell and its carrier, where a flag on a cell says that it serves.
	opServing
	// opServingCarrier gives the carrier of the last opReport's cell.
	opServingCarrier
	// opCell gives the cell that the next levels belong to.
	opCell
	// opCarrier gives that cell's carrier, if it has one.
	opCarrier
	// opLevel gives the level of the cell as a whole.
	opLevel
	// opBeams gives the number of beams less one, then their indices, and then their levels.
	opBeams
	// opWholeBeams is like opBeams with one byte for each level, which halves the data that is sorted.
	opWholeBeams
	// opQuality gives a quantity, a beam's index plus one, and a level.
	opQuality
	// opNumber gives a number's name and value.
	opNumber
	// opStated gives the kind of the row, a setting and its value.
	opStated
	// opEvent gives the event's kind, the serving cell, its carrier and the target.
	opEvent
)

// MaxFragmentBytes is more than the largest report takes.
const MaxFragmentBytes = 1 << 20

func (p *Fragment) add(op byte, texts ...string) {
	p.Statements = append(p.Statements, op)
	for _, text := range texts {
		p.Statements = packed.AppendText(p.Statements, text)
	}
}

// Report makes the fragment a report, from that serving cell.
func (p *Fragment) Report(serving, carrier string) {
	if !p.IsReport || serving != p.Serving {
		p.add(opReport, serving)
		p.IsReport, p.Serving, p.servingCarrier = true, serving, ""
		p.Profile.Serve(serving)
	}
	if carrier != "" && carrier != p.servingCarrier {
		p.add(opServingCarrier, carrier)
		p.servingCarrier = carrier
	}
}

// FlagServing names the serving cell by a flag on its measurement.
func (p *Fragment) FlagServing(cell CellKey) {
	p.add(opServing, cell.ID, cell.Carrier)
	p.Profile.Serve(cell.ID)
}

// Level adds an RSRP.
func (p *Fragment) Level(cell CellKey, beam int, level float32) {
	if beam != NoBeam {
		p.Beams(cell, []byte{byte(beam)}, []float32{level})
		return
	}
	p.Statements = binary.LittleEndian.AppendUint32(append(p.turnTo(cell), opLevel), math.Float32bits(level))
}

// Beams adds the RSRP of 1 to schemas.MaxBeams beams.
func (p *Fragment) Beams(cell CellKey, beams []byte, levels []float32) {
	statements := p.turnTo(cell)
	op := len(statements)
	statements = append(statements, opWholeBeams, byte(len(beams)-1))
	statements, areWhole := schemas.AppendWholeLevels(append(statements, beams...), levels)
	if !areWhole {
		statements[op] = opBeams
		for _, level := range levels {
			statements = binary.LittleEndian.AppendUint32(statements, math.Float32bits(level))
		}
	}
	p.Statements = statements
}

// Measure adds a value of any kind.
func (p *Fragment) Measure(about Subject, value float64) {
	switch {
	case about.Number != "":
		p.add(opNumber, about.Number)
	case about.Quantity == schemas.RSRP:
		p.Level(about.Cell, about.Beam, float32(value))
		return
	default:
		p.Statements = append(p.turnTo(about.Cell), opQuality)
		p.Statements = binary.AppendUvarint(p.Statements, uint64(about.Quantity))
		p.Statements = binary.AppendUvarint(p.Statements, uint64(about.Beam+1))
	}
	p.Statements = binary.LittleEndian.AppendUint64(p.Statements, math.Float64bits(value))
}

// State adds the settings that a row states.
func (p *Fragment) State(values []hints.Stated) {
	p.Profile.Stated = p.Profile.Stated.With(values...)
	for _, s := range values {
		p.add(opStated, string(s.Event))
		p.Statements = binary.AppendUvarint(p.Statements, uint64(s.Setting))
		p.Statements = binary.LittleEndian.AppendUint64(p.Statements, math.Float64bits(s.Value))
	}
}

// readBeams undoes Beams.
func readBeams(statements []byte, arena *schemas.Arena) (beams []int32, levels []float32, rest []byte) {
	count := int(statements[1]) + 1
	beams, rest = arena.BeamsFrom(statements[2:2+count]), statements[2+count:]
	if statements[0] == opWholeBeams {
		return beams, arena.WholeLevels(rest[:count]), rest[count:]
	}
	levels = arena.Levels(count)
	for i := range levels {
		levels[i] = readLevel(rest[4*i:])
	}
	return beams, levels, rest[4*count:]
}

func readLevel(data []byte) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(data)) }

func readFloat(r *packed.Reader) float64 {
	value := math.Float64frombits(binary.LittleEndian.Uint64(r.Data))
	r.Data = r.Data[8:]
	return value
}

// turnTo returns the statements, ready for that cell's levels.
func (p *Fragment) turnTo(cell CellKey) []byte {
	if cell == p.Cell {
		return p.Statements
	}
	p.Cell = cell
	p.add(opCell, cell.ID)
	if cell.Carrier != "" {
		p.add(opCarrier, cell.Carrier)
	}
	return p.Statements
}

// Event adds one, whose target may be empty.
func (p *Fragment) Event(kind schemas.Kind, serving CellKey, target string) {
	p.add(opEvent, string(kind), serving.ID, serving.Carrier, target)
	p.Profile.Observe(kind, target)
}

// Truncate drops the statements from that length on, and puts back the profile that it had there.
func (p *Fragment) Truncate(length int, before hints.Profile) {
	p.Statements, p.Cell, p.IsReport = p.Statements[:length], CellKey{}, false
	p.Profile = before
}
