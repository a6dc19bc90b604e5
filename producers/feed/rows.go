package feed

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unsafe"

	"eshop/schemas"
)

// rowReader gives one table's rows their meaning. A row, or in nested JSON a report, is taken whole or set aside whole.
type rowReader struct {
	*layout
	table    table
	source   source
	tally    *Tally
	evidence *evidence
	take     func(*fragment) error
	// takeSettings is told whether the feed repeats the settings on its rows, so that only their changes count.
	takeSettings func(record schemas.Record, isRepeated bool) error
	reject       func(schemas.Reject) error
	// fromBus is for messages. Their sender cannot be asked to mend them, so no fault in one stops the reading.
	fromBus bool

	ticks         map[string]schemas.Time // for same_time: each UE's latest
	fragment      fragment
	offset        int     // the length of the fragment's statements before this row, or -1 until the row adds to it
	profileBefore profile // the fragment's before this row
	rowStated     []stated
	rowSettings   *schemas.Record
	settingsRows  int
	rowNumbers    []number
	rowQuality    []schemas.Level
	unknownCount  int
}

// fatal is an error that is no row's fault.
type fatal struct{ error }

// next reads a chunk, and reports whether there was one.
func (r *rowReader) next() (bool, error) {
	c, err := r.table.read(r.columns)
	if err != nil {
		return false, err
	}
	r.warnOfUnknown()
	for _, derive := range r.derived {
		derive(c.rows)
	}
	r.tally.Rows, r.tally.Filtered = r.tally.Rows+c.filtered, r.tally.Filtered+c.filtered
	if c.doubt != "" {
		r.tally.doubt(r.tally.nameOf(r.source.path) + ": " + c.doubt)
	}
	for _, resent := range c.resent {
		if err := r.readResent(resent); err != nil {
			return false, err
		}
	}
	isPlain := r.isPlain(c)
	for first, end := 0, 1; first < c.rows; first, end = end, end+1 {
		for end < len(c.continued) && c.continued[end] {
			end++
		}
		r.tally.Rows++
		if err := r.read(c, first, end); err != nil {
			if err := r.setAside(first, err); err != nil {
				return false, err
			}
		} else if isPlain && r.offset >= 0 && r.evidence.hasLevels && r.evidence.servingHeard == r.evidence.hasServing {
			end = r.readRun(first, c.rows)
		}
	}
	return c.size() > 0, nil
}

// isPlain reports whether a chunk is a long table with nothing in it to filter, convert or set aside.
func (r *rowReader) isPlain(c *chunk) bool {
	s := &r.slots[0]
	return len(r.slots) == 1 && !r.mapping.isNested() && !slices.Contains(c.continued, true) && c.broken == nil && s.unit.isDBm() &&
		len(r.filter.where)+len(r.filter.unless)+len(s.filter.where)+len(s.filter.unless)+len(s.servingWhen) == 0 &&
		r.serving.isSound() && r.event.isSound() && s.beam.isSound() && r.mappedSettings == nil &&
		!slices.ContainsFunc(r.stated[:threshold1], func(c *column[float64]) bool { return !c.isSound() }) &&
		r.servingCarrier.isSound() && s.carrier.isSound() && r.numberObject.isSound() &&
		!slices.ContainsFunc(s.quality, func(q qualityColumn) bool { return !q.isSound() }) &&
		!slices.ContainsFunc(r.numbers, func(n boundNumber) bool { return !n.column.isSound() })
}

// readRun takes the rows after a report's row that only add levels to that report, which most of a long
// table's rows do, and returns the first that is anything else.
func (r *rowReader) readRun(after, rows int) int {
	s, p, row := &r.slots[0], &r.fragment, after+1
	if p.cell.id == "" || !p.isReport {
		return row
	}
	end := row
	for times := r.time.values[:rows]; end < len(times) && times[end] == p.time; {
		end++
	}
	end = runEnd(r.event, row, runEnd(r.serving, row, runEnd(r.ue, row, end, p.ue), p.serving), "")
	end = runEnd(r.configuredEvent, row, end, r.configuredEvent.at(after))
	for _, column := range r.stated[:threshold1] {
		end = sameValueEnd(column, row, end)
	}
	end = runEnd(r.servingCarrier, row, end, r.servingCarrier.at(after))
	for _, n := range r.numbers {
		end = sameValueEnd(n.column, row, end)
	}
	if r.numberObject != nil {
		end = firstWhere(r.numberObject.values, row, end, func(numbers []number) bool { return numbers != nil })
	}
	for _, q := range s.quality {
		end = firstWhere(q.values, row, end, func(level float64) bool { return !math.IsNaN(level) })
	}
	for row < end && s.cell.values[row] != "" {
		cell := cellKey{s.cell.values[row], s.carrier.at(row)}
		cellEnd := runEnd(s.carrier, row, runEnd(s.cell, row, end, cell.id), cell.carrier)
		row += s.addLevels(p, cell, row, cellEnd)
		if row < cellEnd {
			break
		}
	}
	p.rows, r.tally.Rows = p.rows+row-after-1, r.tally.Rows+row-after-1
	return row
}

// firstWhere returns the first row from first up to end whose value passes the test, or else end.
func firstWhere[T any](values []T, first, end int, test func(T) bool) int {
	if index := slices.IndexFunc(values[first:end], test); index >= 0 {
		return first + index
	}
	return end
}

// runEnd returns the first row from first up to end that does not hold the text, or else end.
func runEnd(c *column[string], first, end int, text string) int {
	if c == nil && text == "" {
		return end
	} else if c == nil {
		return first
	}
	for i, value := range c.values[first:end] {
		// Equal ids nearly always share their bytes, and to see that takes no call.
		if (len(value) != len(text) || unsafe.StringData(value) != unsafe.StringData(text)) && value != text {
			return first + i
		}
		text = value
	}
	return end
}

func (r *rowReader) read(c *chunk, first, end int) error {
	r.offset = -1
	for row := first; row < end && c.broken != nil; row++ {
		if err := c.broken[row]; err != nil {
			return err
		}
	}
	if !r.filter.passes(first) {
		r.tally.Filtered++
		return nil
	}
	kind, err := r.readEvent(c, first)
	if err != nil {
		return err
	}
	if kind == schemas.KindSettings {
		return r.readSettingsRow(first)
	}
	isEvent := kind != schemas.KindReport
	// In the long table, an event's row names its target in place of a measured cell.
	measures := !isEvent || r.mapping.Events != nil
	for row := first; row < end && measures; row++ {
		for i := range r.slots {
			if err := r.readSlot(c, row, &r.slots[i], isEvent); err != nil {
				return err
			}
		}
	}
	if measures {
		if err := r.readNumbers(c, first); err != nil {
			return err
		}
	}
	if r.mappedSettings != nil {
		r.rowSettings = nil
		if err := r.readMappedSettings(c, first); err != nil {
			return err
		}
	}
	switch {
	case r.offset >= 0:
		return r.accept(c, first, kind)
	case r.fromBus: // in a table, such rows are usual
		return faultf("no value", "it holds no measurement and no event")
	default:
		r.tally.Empty++
	}
	return nil
}

// accept ends a row that has added to the fragment, unless the settings that it states are wrong.
func (r *rowReader) accept(c *chunk, row int, kind schemas.Kind) error {
	values, err := r.readStated(c, row, kind)
	if err != nil {
		return err
	}
	configured, err := r.readConfiguredEvent(row)
	if err != nil {
		return err
	}
	r.evidence.observe(kind, values)
	r.fragment.state(values)
	r.fragment.profile.observe(configured, "")
	r.fragment.rows++
	if r.rowSettings != nil {
		return r.passSettings(*r.rowSettings, true)
	}
	return nil
}

func (r *rowReader) readSlot(c *chunk, row int, s *slot, isEvent bool) error {
	if !s.filter.passes(row) {
		return nil
	}
	if err := s.fault(row); err != nil {
		return err
	}
	level, heard, err := s.level(row)
	if err != nil {
		return err
	}
	r.rowQuality, err = s.appendQuality(r.rowQuality[:0], row)
	if err != nil {
		return err
	}
	cell, serving := cellKey{s.cell.at(row), s.carrier.at(row)}, r.serving.at(row)
	// Tools fill an empty slot's quality with anything, so without a cell it counts for nothing.
	hasLevel := heard || len(r.rowQuality) > 0 && cell.id != ""
	if !hasLevel && (isEvent || cell.id == "" && (serving == "" || r.fromBus)) {
		return nil
	}
	if err := r.begin(c, row); err != nil {
		return err
	}
	r.report(row)
	if s.servingWhen != nil && cell.id != "" {
		if holds(s.servingWhen, row) {
			r.fragment.flagServing(cell)
			serving = cell.id
		}
		r.evidence.noteFlag(r.layout, s, row, serving)
	}
	r.evidence.hasServing = r.evidence.hasServing || serving != ""
	if !hasLevel {
		return nil
	}
	if cell.id == "" && s.optional {
		r.tally.Unnamed++
		return nil
	}
	if cell.id == "" {
		return faultf("no value", "column %q: a level has no cell, or only a part of its id", s.cellName)
	}
	beam, err := s.beamAt(row)
	if err != nil {
		return err
	}
	if heard {
		r.noteLevel(cell.id, serving)
		r.fragment.level(cell, beam, level)
	}
	for _, q := range r.rowQuality {
		r.fragment.measure(subject{cell: cell, beam: beam, quantity: q.Quantity}, float64(q.DB))
	}
	return nil
}

// report makes the fragment a report, from the row's serving cell.
func (r *rowReader) report(row int) { r.fragment.report(r.serving.at(row), r.servingCarrier.at(row)) }

func (r *rowReader) noteLevel(cell, serving string) {
	r.evidence.hasLevels = true
	if !r.evidence.servingHeard && serving != "" {
		r.evidence.servingHeard = cell == serving
		if r.evidence.someServing == "" {
			r.evidence.someServing = r.quote(serving)
		}
	}
}

// readEvent adds the row's event to the fragment. A row that has none is of KindReport.
func (r *rowReader) readEvent(c *chunk, row int) (schemas.Kind, error) {
	if r.version != nil && r.version.values[row] != schemas.Version && (!math.IsNaN(r.version.values[row]) || r.version.fault(row) != nil) {
		return "", faultf("unknown version", "it has format version %v; this eshop reads version %d", r.version.values[row], schemas.Version)
	}
	name := r.event.at(row)
	if name == "" {
		return schemas.KindReport, r.event.fault(row)
	}
	kind := r.mapping.kindOf(name)
	switch kind {
	case schemas.KindReport, schemas.KindSettings:
		return kind, nil
	case "":
		return "", r.event.annotate(faultf("unknown event", "%.40q is not A3, A5, handover, close or empty; list its meaning under events in a mapping", name))
	default:
	}
	if err := r.target.fault(row); err != nil {
		return "", err
	}
	target := r.target.at(row)
	if kind == schemas.KindClose {
		target = ""
	} else if target == "" && (kind == schemas.KindHandover || r.mapping.Events == nil) {
		return "", faultf("no value", "the %s event names no target cell", name)
	}
	if err := r.begin(c, row); err != nil {
		return "", err
	}
	r.fragment.event(kind, cellKey{r.serving.at(row), r.servingCarrier.at(row)}, target)
	return kind, nil
}

// kindOf is empty for a name that it does not know. Where the mapping lists its events, any other row is a report.
func (m *Mapping) kindOf(name string) schemas.Kind {
	if m.own && strings.EqualFold(name, string(schemas.KindSettings)) {
		return schemas.KindSettings
	}
	if m.Events == nil {
		return ownEvents[strings.ToLower(name)]
	}
	for i, names := range [][]string{m.Events.A3, m.Events.A5, m.Events.Handover, m.Events.Close} {
		if among(names)(name) {
			return [...]schemas.Kind{schemas.KindA3, schemas.KindA5, schemas.KindHandover, schemas.KindClose}[i]
		}
	}
	return schemas.KindReport
}

var ownEvents = map[string]schemas.Kind{
	"report": schemas.KindReport, "a3": schemas.KindA3, "a5": schemas.KindA5, "handover": schemas.KindHandover, "ho": schemas.KindHandover, "close": schemas.KindClose,
}

// begin makes the fragment that of the row's UE and time. A row that says nothing needs neither.
func (r *rowReader) begin(c *chunk, row int) error {
	if r.offset >= 0 {
		return nil
	}
	if err := cmp.Or(r.serving.fault(row), r.servingCarrier.fault(row)); err != nil {
		return err
	}
	ue, time, p := r.ue.values[row], r.time.values[row], &r.fragment
	if r.mapping.SameTime > 0 && time != noTime {
		time = r.tick(ue, time)
	}
	if p.time != time || p.ue != ue || ue == "" || len(p.statements) > maxFragmentBytes {
		switch {
		case time == noTime:
			return cmp.Or(r.time.fault(row), r.time.annotate(faultf("no value", "no value")))
		case ue == "":
			return cmp.Or(r.ue.fault(row), r.ue.annotate(faultf("no value", "no value")))
		}
		if err := r.flush(); err != nil {
			return fatal{err}
		}
		*p = fragment{ue: ue, time: time, line: c.line(row), statements: p.statements}
	}
	r.offset, r.profileBefore = len(p.statements), p.profile
	return nil
}

// tick gives a row the time of its UE's row before, if it follows that closely enough to be part of it.
func (r *rowReader) tick(ue string, time schemas.Time) schemas.Time {
	const remembered = 1 << 16
	if last, ok := r.ticks[ue]; ok && time.Sub(last).Abs() <= r.mapping.SameTime {
		return last
	} else if r.ticks == nil || len(r.ticks) == remembered {
		r.ticks = map[string]schemas.Time{}
	}
	r.ticks[ue] = time
	return time
}

// flush hands on the fragment in hand.
func (r *rowReader) flush() (err error) {
	if len(r.fragment.statements) > 0 {
		err = r.take(&r.fragment)
	}
	r.fragment = fragment{statements: r.fragment.statements[:0]}
	return err
}

func (r *rowReader) setAside(row int, cause error) error {
	if stop, ok := errors.AsType[fatal](cause); ok {
		return stop.error
	}
	if r.offset >= 0 {
		r.fragment.truncate(r.offset, r.profileBefore)
	}
	letter, isRepeat := r.table.letter(row)
	letter.Reason, letter.Detail = reasonOf(cause), cause.Error()
	if letter.Sequence == 0 {
		letter.File, letter.Name = cmp.Or(letter.File, r.source.path), cmp.Or(letter.Name, r.source.name)
	}
	_, isAmbiguous := errors.AsType[ambiguity](cause)
	if isAmbiguous && !r.fromBus {
		if r.hidesIDs {
			return fmt.Errorf("line %d: %s; set --time-format or --time-zone%s", letter.Line, letter.Reason, hiddenDetail)
		}
		return fmt.Errorf("line %d: %w", letter.Line, cause)
	}
	r.tally.reject(&letter, 1)
	if isRepeat {
		return nil
	}
	return r.reject(letter)
}

// sameValueEnd returns the first row from first up to end that states another value than the row before first, or else end.
func sameValueEnd(c *column[float64], first, end int) int {
	if c == nil {
		return end
	}
	known := c.values[first-1]
	for i, value := range c.values[first:end] {
		if value != known && !math.IsNaN(value) {
			return first + i
		}
	}
	return end
}
