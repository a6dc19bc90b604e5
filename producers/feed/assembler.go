package feed

import (
	"cmp"
	"errors"
	"slices"

	"eshop/internal/packed"
	"eshop/processors/events"
	"eshop/schemas"
)

// assembler makes the records of one UE at one time from its fragments.
type assembler struct {
	tally         *Tally
	reader        packed.Reader
	formerServing string

	isReport       bool
	serving        string
	latest         string // the serving cell of the last row, which a coarse clock lets differ from the first's
	servingCarrier string
	cells          []openCell
	numbers        map[string]float64
	stated         statedSet
	// hasExtras is set for a report with carriers, quality or numbers. Any other is valid as it is made.
	hasExtras bool
	// isForLetter keeps what a report cannot hold. A quality level then gets schemas.MinRSRP beside it, which reads as no level.
	isForLetter bool
	events      []schemas.Record
	tooMany     bool

	// isRevisit is set once rows come back to the time in hand. Their order then says nothing of a change of cell.
	isRevisit bool
	conflicts []sample // those of the last call of add
	dropped   map[sample]bool

	fresh []measured // Its memory serves each call of held.complete.

	// Finished reports are cut from these, to allocate seldom.
	cellBlock    []schemas.Cell
	beamBlock    []int32
	levelBlock   []float32
	qualityBlock []schemas.Level
	beams        []int32 // the last cell's, which the next shares if it has the same
}

type openCell struct {
	schemas.Cell
	hasOwnLevel bool
	seen        [schemas.MaxBeams / 64]uint64
}

func (a *assembler) add(statements []byte) {
	var cell *openCell
	var key cellKey
	a.conflicts = a.conflicts[:0]
	for r := &a.reader; len(statements) > 0; {
		if isLevel(statements) {
			if cell == nil && a.latest == a.serving {
				cell = a.cell(key)
			}
			statements = a.addLevels(key, cell, statements)
			continue
		}
		r.Data = statements[1:]
		switch statements[0] {
		case opCell:
			key, cell = cellKey{id: a.text(a.formerCell())}, nil
		case opCarrier:
			key.carrier, a.hasExtras = r.Text(), true
		case opQuality:
			about := subject{cell: key, quantity: schemas.Quantity(r.Number()), beam: int(r.Number()) - 1}
			a.addValue(about, readFloat(r))
		case opNumber:
			about := subject{number: r.Text()}
			a.addValue(about, readFloat(r))
		case opStated:
			a.stated = a.stated.with(stated{event: schemas.Kind(r.Text()), setting: setting(r.Number()), value: readFloat(r)})
		case opServingCarrier:
			a.addServingCarrier(r.Text())
		case opReport:
			a.formerServing = a.text(a.formerServing)
			a.report(a.formerServing)
		case opServing: // with carrier aggregation several cells are flagged, and the first is the primary
			flagged, carrier := r.Text(), r.Text()
			if a.serving == "" {
				a.report(flagged)
			}
			if flagged == a.serving && a.servingCarrier == "" {
				a.servingCarrier = carrier
			}
		default:
			a.event(schemas.Record{Kind: schemas.Kind(r.Text()), Serving: r.Text(), ServingCarrier: r.Text(), Target: r.Text()})
		}
		statements = r.Data
	}
}

// addLevels takes the levels that come next, and returns what follows them.
func (a *assembler) addLevels(key cellKey, cell *openCell, statements []byte) []byte {
	// A row from after the UE changed cell would show the report its future.
	isFuture := a.latest != a.serving
	for isLevel(statements) {
		beam, level, rest := readLevel(statements)
		statements = rest
		if !isFuture && (cell == nil || cell.measure(beam, level)) {
			continue
		}
		if !isFuture && cell.levelOf(beam) == level {
			a.tally.Repeats++
		} else {
			a.drop(sample{subject{cell: key, beam: beam}, a.latest, float64(level)})
		}
	}
	return statements
}

// addValue takes a quality level or a number. A long table gives a number on each of a report's rows, so that is no repeat.
func (a *assembler) addValue(about subject, value float64) {
	if a.latest != a.serving {
		a.drop(sample{about, a.latest, value})
		return
	}
	standing, isNew := a.measure(about, value)
	switch {
	case isNew:
	case standing != value:
		a.drop(sample{about, a.latest, value})
	case about.number == "":
		a.tally.Repeats++
	}
}

// measure adds a value, unless the report has one of that subject. It returns the one that stands.
func (a *assembler) measure(about subject, value float64) (standing float64, isNew bool) {
	a.hasExtras = a.hasExtras || about.quantity != schemas.RSRP || about.number != "" || about.cell.carrier != ""
	if about.number != "" {
		if known, isKnown := a.numbers[about.number]; isKnown {
			return known, false
		}
		if a.numbers == nil {
			a.numbers = map[string]float64{}
		}
		a.numbers[about.number] = value
		return value, true
	}
	cell := a.cell(about.cell)
	if cell == nil {
		return value, false
	}
	if about.quantity == schemas.RSRP {
		isNew = cell.measure(about.beam, float32(value))
		return float64(cell.levelOf(about.beam)), isNew
	}
	for _, level := range cell.Quality {
		if level.Quantity == about.quantity && int(level.Beam) == about.beam {
			return float64(level.DB), false
		}
	}
	cell.Quality = append(cell.Quality, schemas.Level{Quantity: about.quantity, Beam: int32(about.beam), DB: float32(value)})
	return value, true
}

// addServingCarrier keeps the first that is given for the report's serving cell.
func (a *assembler) addServingCarrier(carrier string) {
	switch {
	case a.latest != a.serving:
	case a.servingCarrier == "":
		a.servingCarrier = carrier
	case a.servingCarrier != carrier:
		a.tally.doubt("some reports name two serving carriers; the first stands")
	}
}

// text reads an id. Most are as in the report before, and to guess so is quicker than to look them up.
func (a *assembler) text(guess string) string {
	if data := a.reader.Data; len(guess) < min(len(data), 0x80) && int(data[0]) == len(guess) && string(data[1:1+len(guess)]) == guess {
		a.reader.Data = data[1+len(guess):]
		return guess
	}
	return a.reader.Text()
}

// formerCell is the id that the next cell had in an earlier report.
func (a *assembler) formerCell() string {
	if len(a.cells) == cap(a.cells) {
		return ""
	}
	return a.cells[:len(a.cells)+1][len(a.cells)].ID
}

func (a *assembler) report(serving string) {
	a.isReport = true
	if a.serving == "" {
		a.serving, a.latest = serving, serving
		return
	}
	if serving == "" || serving == a.latest {
		return
	}
	if !a.isRevisit {
		a.event(schemas.Record{Kind: schemas.KindHandover, Serving: a.latest, Target: serving})
	}
	a.latest = serving
}

// revisit is called before a fragment that comes back to the time in hand.
func (a *assembler) revisit() {
	a.isRevisit = true
	a.latest = a.serving
}

// maxEvents bounds the changes of cell within one tick of a clock.
const maxEvents = 16

// event keeps the first of each kind, and of handovers the first to each cell.
func (a *assembler) event(record schemas.Record) {
	if len(a.events) < maxEvents && !slices.ContainsFunc(a.events, func(e schemas.Record) bool {
		return e.Kind == record.Kind && (e.Kind != schemas.KindHandover || e.Target == record.Target)
	}) {
		a.events = append(a.events, record)
	}
}

// cell is nil if the report has too many.
func (a *assembler) cell(key cellKey) *openCell {
	for i := len(a.cells) - 1; i >= 0; i-- {
		if a.cells[i].ID == key.id && a.cells[i].Carrier == key.carrier {
			return &a.cells[i]
		}
	}
	if len(a.cells) == schemas.MaxCells {
		a.tooMany = true
		return nil
	}
	a.cells = slices.Grow(a.cells, 1)[:len(a.cells)+1]
	used := &a.cells[len(a.cells)-1]
	*used = openCell{Cell: schemas.Cell{ID: key.id, Carrier: key.carrier, RSRP: schemas.MinRSRP, Beams: used.Beams[:0], BeamRSRP: used.BeamRSRP[:0], Quality: used.Quality[:0]}}
	return used
}

// measure reports false for a second level of one beam. The first stands.
func (c *openCell) measure(beam int, level float32) bool {
	if beam == noBeam {
		isFirst := !c.hasOwnLevel
		if isFirst {
			c.RSRP, c.hasOwnLevel = level, true
		}
		return isFirst
	}
	seen, bit := &c.seen[byte(beam)/64], uint64(1)<<(byte(beam)%64)
	if *seen&bit != 0 {
		return false
	}
	*seen |= bit
	c.Beams = append(c.Beams, int32(beam))
	c.BeamRSRP = append(c.BeamRSRP, level)
	if !c.hasOwnLevel {
		c.RSRP = max(c.RSRP, level)
	}
	return true
}

// finish appends the report, then its events. With a fault, those are not to be passed on.
func (a *assembler) finish(records []schemas.Record, ue string, now schemas.Time) (_ []schemas.Record, fault error) {
	var cells []schemas.Cell
	if a.isReport || a.isForLetter && a.numbers != nil {
		cells = a.finishCells()
		records = append(records, schemas.Record{
			Kind: schemas.KindReport, UE: ue, Time: now, Serving: a.serving, ServingCarrier: a.servingCarrier, Cells: cells, Numbers: a.numbers,
		})
		fault = a.check(&records[len(records)-1])
	} else if a.numbers != nil {
		a.tally.doubt("some numbers are left out, as their UE has no report at that time; --hold carries them into its next reports")
	}
	closes := false
	for _, event := range a.events {
		event.UE, event.Time = ue, now
		if event.Kind == schemas.KindClose {
			closes = true
			continue
		}
		if event.Target == "" {
			event.Target = a.bestNeighbour(cells)
		}
		if event.Target == "" {
			fault = cmp.Or(fault, faultf("no value", "the %s event names no target, and its report has no neighbour", event.Kind))
		}
		records = append(records, event)
	}
	if closes {
		records = append(records, schemas.Record{Kind: schemas.KindClose, UE: ue, Time: now})
	}
	a.isReport, a.serving, a.latest, a.cells, a.events, a.tooMany = false, "", "", a.cells[:0], a.events[:0], false
	a.servingCarrier, a.numbers, a.stated, a.hasExtras = "", nil, a.stated[:0], false
	a.isRevisit, a.dropped = false, nil
	return records, fault
}

func (a *assembler) check(report *schemas.Record) error {
	if a.tooMany {
		return faultf("past a limit", "a report has more than %d cells", schemas.MaxCells)
	}
	if !a.hasExtras {
		return nil
	}
	if err := report.Validate(); err != nil {
		return faultf("invalid report", "%v", errors.Unwrap(err))
	}
	return nil
}

// finishCells copies the cells out of the memory that the next report will use.
func (a *assembler) finishCells() []schemas.Cell {
	cells := carve(&a.cellBlock, len(a.cells))[:0]
	for i := range a.cells {
		open := &a.cells[i]
		if len(open.Quality) > 0 && !a.pairQuality(open) {
			continue
		}
		if !slices.Equal(a.beams, open.Beams) {
			a.beams = carve(&a.beamBlock, len(open.Beams))
			copy(a.beams, open.Beams)
		}
		cells = cells[:len(cells)+1]
		cell := &cells[len(cells)-1]
		cell.ID, cell.Carrier, cell.RSRP = open.ID, open.Carrier, open.RSRP
		cell.Beams, cell.BeamRSRP = a.beams, carve(&a.levelBlock, len(open.Beams))
		copy(cell.BeamRSRP, open.BeamRSRP)
		if len(open.Quality) > 0 {
			cell.Quality = carve(&a.qualityBlock, len(open.Quality))
			copy(cell.Quality, open.Quality)
			cell.SortQuality()
		}
	}
	return cells
}

// pairQuality leaves out the quality of what was not heard, as a record has no place for it. It reports whether the cell stays.
func (a *assembler) pairQuality(cell *openCell) bool {
	if a.isForLetter {
		for _, level := range cell.Quality {
			if level.Beam != noBeam {
				cell.measure(int(level.Beam), schemas.MinRSRP)
			}
		}
		return true
	}
	isHeard := cell.hasOwnLevel || len(cell.Beams) > 0
	given := len(cell.Quality)
	cell.Quality = slices.DeleteFunc(cell.Quality, func(level schemas.Level) bool {
		return !isHeard || level.Beam != noBeam && !slices.Contains(cell.Beams, level.Beam)
	})
	if len(cell.Quality) < given {
		a.tally.doubt("some quality levels are left out, as their cell or beam has no rsrp in that report")
	}
	return isHeard
}

// bestNeighbour is the target of an event that names none. One on the serving cell's carrier comes before any other.
func (a *assembler) bestNeighbour(cells []schemas.Cell) string {
	carrier := a.servingCarrier
	serving := slices.IndexFunc(cells, func(cell schemas.Cell) bool { return cell.ID == a.serving })
	if carrier == "" && serving >= 0 {
		carrier = cells[serving].Carrier
	}
	sameCarrier := slices.DeleteFunc(slices.Clone(cells), func(cell schemas.Cell) bool { return cell.Carrier != carrier && cell.Carrier != "" })
	best := cmp.Or(events.BestNeighbours(sameCarrier, a.serving)[0], events.BestNeighbours(cells, a.serving)[0])
	if best == nil {
		return ""
	}
	return best.ID
}

// carve cuts n values off a block. Blocks are small, because one live report keeps its whole block alive.
func carve[T any](block *[]T, n int) []T {
	if n == 0 {
		return nil
	}
	if len(*block) < n {
		*block = make([]T, 16*n)
	}
	part := (*block)[:n:n]
	*block = (*block)[n:]
	return part
}

// assemble makes the records of some statements on their own.
func assemble(statements []byte, ue string, now schemas.Time) []schemas.Record {
	apart := assembler{tally: new(Tally), isForLetter: true}
	apart.add(statements)
	records, _ := apart.finish(nil, ue, now) // they are not passed on
	return records
}

// valuesOf lists what a report measures. A cell's own level is left out where its best beam tells it.
func valuesOf(report *schemas.Record) (values []measured) {
	for i := range report.Cells {
		cell := &report.Cells[i]
		values = appendValues(values, cell, len(cell.Beams) == 0 || cell.RSRP != slices.Max(cell.BeamRSRP))
	}
	return appendNumbers(values, report.Numbers)
}

// measured is one value of a report.
type measured struct {
	subject
	value float64
}

func appendValues(to []measured, cell *schemas.Cell, hasOwnLevel bool) []measured {
	key := cellKey{cell.ID, cell.Carrier}
	if hasOwnLevel && cell.RSRP != schemas.MinRSRP {
		to = append(to, measured{subject{cell: key, beam: noBeam}, float64(cell.RSRP)})
	}
	for i, beam := range cell.Beams {
		if cell.BeamRSRP[i] != schemas.MinRSRP {
			to = append(to, measured{subject{cell: key, beam: int(beam)}, float64(cell.BeamRSRP[i])})
		}
	}
	for _, level := range cell.Quality {
		to = append(to, measured{subject{cell: key, beam: int(level.Beam), quantity: level.Quantity}, float64(level.DB)})
	}
	return to
}

func appendNumbers(to []measured, numbers map[string]float64) []measured {
	for name, value := range numbers {
		to = append(to, measured{subject{number: name}, value})
	}
	return to
}
