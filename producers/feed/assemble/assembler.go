package assemble

import (
	"slices"

	"eshop/internal/packed"
	"eshop/producers/feed/hints"
	"eshop/producers/feed/reject"
	"eshop/producers/feed/sanity"
	"eshop/schemas"
)

// Assembler makes the records of one UE at one time from its fragments.
type Assembler struct {
	Tally         *reject.Tally
	reader        packed.Reader
	formerServing string

	isReport bool
	Serving  string
	// latest is the serving cell of the last row. With a coarse clock, it can differ from that of the first row.
	latest         string
	servingCarrier string
	cells          []openCell
	numbers        map[string]float64
	Stated         hints.StatedSet
	// hasExtras is set for a report with carriers, quality or numbers. Any other is valid as it is made.
	hasExtras bool
	// isForLetter keeps what a report cannot hold. A quality level then gets schemas.MinRSRP beside it, which reads as no level.
	isForLetter bool
	events      []schemas.Record
	tooMany     bool

	// IsRevisit is set once rows come back to the time in hand. Their order then says nothing of a change of cell.
	IsRevisit bool
	// Conflicts are the conflicting samples that the last call of Add found.
	Conflicts []sample
	dropped   map[sample]bool

	// Instant is what the rows in hand show, and their records will not.
	Instant sanity.Instant

	fresh []measured // Its memory serves each call of Held.Complete.

	// Memory is where finished reports are cut from.
	Memory *schemas.Arena
}

type openCell struct {
	schemas.Cell
	hasOwnLevel bool
	// growing holds the beams of a cell that gets them in several statements. Those of any other lie in the report's memory at once.
	growing struct {
		isInUse bool
		beams   []int32
		levels  []float32
		seen    beamSet
	}
}

type beamSet [schemas.MaxBeams / 64]uint64

// add reports whether the beam is new.
func (s *beamSet) add(beam int32) bool {
	word, bit := &s[byte(beam)/64], uint64(1)<<(byte(beam)%64)
	isNew := *word&bit == 0
	*word |= bit
	return isNew
}

// Add takes a fragment's statements.
func (a *Assembler) Add(statements []byte) {
	var cell *openCell
	var key CellKey
	a.Conflicts = a.Conflicts[:0]
	for r := &a.reader; len(statements) > 0; {
		r.Data = statements[1:]
		switch statements[0] {
		case opLevel, opBeams, opWholeBeams:
			if cell == nil && a.latest == a.Serving {
				cell = a.cell(key)
			}
			r.Data = a.addLevels(key, cell, statements)
		case opCell:
			key, cell = CellKey{ID: a.text(a.formerCell())}, nil
		case opCarrier:
			key.Carrier, a.hasExtras = r.Text(), true
		case opQuality:
			about := Subject{Cell: key, Quantity: schemas.Quantity(r.Number()), Beam: int(r.Number()) - 1}
			a.addValue(about, readFloat(r))
		case opNumber:
			about := Subject{Number: r.Text()}
			a.addValue(about, readFloat(r))
		case opStated:
			a.Stated = a.Stated.With(hints.Stated{Event: schemas.Kind(r.Text()), Setting: hints.Setting(r.Number()), Value: readFloat(r)})
		case opServingCarrier:
			a.addServingCarrier(r.Text())
		case opReport:
			a.formerServing = a.text(a.formerServing)
			a.report(a.formerServing)
		case opServing:
			// Of several flagged cells, the first stands.
			flagged, carrier := r.Text(), r.Text()
			if a.Serving == "" {
				a.report(flagged)
			}
			if flagged == a.Serving && a.servingCarrier == "" {
				a.servingCarrier = carrier
			}
			if !a.IsRevisit && (flagged != a.Serving || carrier != "" && carrier != a.servingCarrier) {
				a.Instant.HasTwoServing = true
			}
		default:
			a.event(schemas.Record{Kind: schemas.Kind(r.Text()), Serving: r.Text(), ServingCarrier: r.Text(), Target: r.Text()})
		}
		statements = r.Data
	}
}

// addLevels takes one statement of levels, and returns what follows it.
func (a *Assembler) addLevels(key CellKey, cell *openCell, statements []byte) []byte {
	// A row from after the UE changed cell would show the report its future.
	isFuture := a.latest != a.Serving
	if statements[0] == opLevel {
		level := readLevel(statements[1:])
		if isFuture || cell != nil && !cell.measure(NoBeam, level) {
			a.refuseLevel(key, cell, NoBeam, level)
		}
		return statements[5:]
	}
	beams, levels, rest := readBeams(statements, a.Memory)
	if !isFuture && cell != nil && cell.measureFirst(beams, levels) {
		return rest
	}
	for i, level := range levels {
		if isFuture || cell != nil && !cell.measure(int(beams[i]), level) {
			a.refuseLevel(key, cell, int(beams[i]), level)
		}
	}
	return rest
}

// refuseLevel counts a level that does not enter the report, as a repeat or as a conflict.
func (a *Assembler) refuseLevel(key CellKey, cell *openCell, beam int, level float32) {
	if a.latest == a.Serving && cell.levelOf(beam) == level {
		a.Tally.Repeats++
		return
	}
	if a.latest == a.Serving {
		difference := level - cell.levelOf(beam)
		a.Instant.ConflictDB = max(a.Instant.ConflictDB, difference, -difference)
	}
	a.drop(sample{Subject{Cell: key, Beam: beam}, a.latest, float64(level)})
}

// addValue takes a quality level or a number. A long table gives a number on each of a report's rows, so that is no repeat.
func (a *Assembler) addValue(about Subject, value float64) {
	if a.latest != a.Serving {
		a.drop(sample{about, a.latest, value})
		return
	}
	standing, isNew := a.measure(about, value)
	switch {
	case isNew:
	case standing != value:
		a.drop(sample{about, a.latest, value})
	case about.Number == "":
		a.Tally.Repeats++
	}
}

// measure adds a value, unless the report has one of that subject. It returns the one that stands.
func (a *Assembler) measure(about Subject, value float64) (standing float64, isNew bool) {
	a.hasExtras = a.hasExtras || about.Quantity != schemas.RSRP || about.Number != "" || about.Cell.Carrier != ""
	if about.Number != "" {
		if known, isKnown := a.numbers[about.Number]; isKnown {
			return known, false
		}
		if a.numbers == nil {
			a.numbers = map[string]float64{}
		}
		a.numbers[about.Number] = value
		return value, true
	}
	cell := a.cell(about.Cell)
	if cell == nil {
		return value, false
	}
	if about.Quantity == schemas.RSRP {
		isNew = cell.measure(about.Beam, float32(value))
		return float64(cell.levelOf(about.Beam)), isNew
	}
	for _, level := range cell.Quality {
		if level.Quantity == about.Quantity && int(level.Beam) == about.Beam {
			return float64(level.DB), false
		}
	}
	cell.Quality = append(cell.Quality, schemas.Level{Quantity: about.Quantity, Beam: int32(about.Beam), DB: float32(value)})
	return value, true
}

// addServingCarrier keeps the first that is given for the report's serving cell.
func (a *Assembler) addServingCarrier(carrier string) {
	switch {
	case a.latest != a.Serving:
	case a.servingCarrier == "":
		a.servingCarrier = carrier
	case a.servingCarrier != carrier:
		a.Tally.AddWarnings("some reports name two serving carriers; the first stands")
	}
}

// text reads an id. Most are as in the report before, and to guess so is quicker than to look them up.
func (a *Assembler) text(guess string) string {
	data := a.reader.Data
	if len(guess) < min(len(data), 0x80) && int(data[0]) == len(guess) && string(data[1:1+len(guess)]) == guess {
		a.reader.Data = data[1+len(guess):]
		return guess
	}
	return a.reader.Text()
}

// formerCell is the id that the next cell had in an earlier report.
func (a *Assembler) formerCell() string {
	if len(a.cells) == cap(a.cells) {
		return ""
	}
	return a.cells[:len(a.cells)+1][len(a.cells)].ID
}

func (a *Assembler) report(serving string) {
	a.isReport = true
	if a.Serving == "" {
		a.Serving, a.latest = serving, serving
		return
	}
	if serving == "" || serving == a.latest {
		return
	}
	if !a.IsRevisit {
		a.Instant.HasTwoServing = true
		a.event(schemas.Record{Kind: schemas.KindHandover, Serving: a.latest, Target: serving})
	}
	a.latest = serving
}

// Revisit is called before a fragment that comes back to the time in hand.
func (a *Assembler) Revisit() {
	a.IsRevisit = true
	a.latest = a.Serving
}

// maxEvents bounds the changes of cell within one tick of a clock.
const maxEvents = 16

// event keeps the first of each kind, and of handovers the first to each cell.
func (a *Assembler) event(record schemas.Record) {
	if len(a.events) < maxEvents && !slices.ContainsFunc(a.events, func(e schemas.Record) bool {
		return e.Kind == record.Kind && (e.Kind != schemas.KindHandover || e.Target == record.Target)
	}) {
		a.events = append(a.events, record)
	}
}

// cell is nil if the report has too many.
func (a *Assembler) cell(key CellKey) *openCell {
	for i := len(a.cells) - 1; i >= 0; i-- {
		open := &a.cells[i]
		if mayBeEqual(open.ID, key.ID) && open.ID == key.ID && open.Carrier == key.Carrier {
			return open
		}
	}
	if len(a.cells) == schemas.MaxCells {
		a.tooMany = true
		return nil
	}
	a.cells = slices.Grow(a.cells, 1)[:len(a.cells)+1]
	used := &a.cells[len(a.cells)-1]
	used.ID, used.Carrier, used.RSRP, used.hasOwnLevel = key.ID, key.Carrier, schemas.MinRSRP, false
	used.Beams, used.BeamRSRP, used.Quality = nil, nil, used.Quality[:0]
	used.growing.isInUse = false
	return used
}

// mayBeEqual spares most comparisons of ids a call, as those of neighbouring cells differ in their last character.
func mayBeEqual(a, b string) bool {
	return len(a) == len(b) && (a == "" || a[len(a)-1] == b[len(b)-1])
}

// measureFirst takes all of a cell's beams at once. It does nothing, and reports false, if the cell has some or one comes twice.
func (c *openCell) measureFirst(beams []int32, levels []float32) bool {
	if len(c.Beams) > 0 || !schemas.AreFirstBeams(beams) && hasRepeats(beams) {
		return false
	}
	c.Beams, c.BeamRSRP = beams, levels
	if !c.hasOwnLevel {
		best := schemas.WeaknessOf(schemas.MinRSRP)
		for _, level := range levels {
			best = min(best, schemas.WeaknessOf(level))
		}
		c.RSRP = best.Level()
	}
	return true
}

func hasRepeats(beams []int32) bool {
	var seen beamSet
	for _, beam := range beams {
		if !seen.add(beam) {
			return true
		}
	}
	return false
}

// measure reports false for a second level of one beam. The first stands.
func (c *openCell) measure(beam int, level float32) bool {
	if beam == NoBeam {
		isFirst := !c.hasOwnLevel
		if isFirst {
			c.RSRP, c.hasOwnLevel = level, true
		}
		return isFirst
	}
	g := &c.growing
	if !g.isInUse {
		g.isInUse, g.seen = true, beamSet{}
		g.beams, g.levels = append(g.beams[:0], c.Beams...), append(g.levels[:0], c.BeamRSRP...)
		for _, known := range g.beams {
			g.seen.add(known)
		}
	}
	if !g.seen.add(int32(beam)) {
		return false
	}
	g.beams, g.levels = append(g.beams, int32(beam)), append(g.levels, level)
	c.Beams, c.BeamRSRP = g.beams, g.levels
	if !c.hasOwnLevel {
		c.RSRP = max(c.RSRP, level)
	}
	return true
}
