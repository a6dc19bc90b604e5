package decode

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"eshop/producers/feed/assemble"
	"eshop/producers/feed/hints"
	"eshop/producers/feed/input"
	"eshop/producers/feed/mapping"
	"eshop/producers/feed/reject"
	"eshop/producers/feed/table"
	"eshop/producers/feed/timestamp"
	"eshop/schemas"
)

// Decoder gives one table's rows their meaning. A row, or in nested JSON a report, is taken whole or set aside whole,
// but for a bad neighbour, RSRQ, SINR or number, which alone is left out.
type Decoder struct {
	*layout
	table    table.Table
	source   input.File
	tally    *reject.Tally
	evidence *Evidence
	sink     Sink
	// fromBus is for messages. Their sender cannot be asked to mend them, so no fault in one stops the reading.
	fromBus bool
	// isLive is set for messages and for a growing file.
	isLive bool

	// The rest is the state of the reading.
	// ticks holds each UE's latest time, for the mapping's same_time.
	ticks map[string]schemas.Time
	// restoredTick, if set, gives a UE's tick from before a restart.
	restoredTick func(ue string) (schemas.Time, bool)
	fragment     assemble.Fragment
	// offset is the length of the fragment's statements before this row, or -1 until the row adds to them.
	offset int
	// profileBefore is the fragment's profile before this row.
	profileBefore                 hints.Profile
	rowStated                     []hints.Stated
	rowSettings                   *schemas.Record
	hasSettingsRows, hasOtherRows bool
	unknownCount                  int
	badColumns                    []badColumn
	// sequence is the sequence number of the current message.
	sequence uint64

	// These serve each row, or each run of a cell's beams in turn.
	runBeams   [schemas.MaxBeams]byte
	runLevels  [schemas.MaxBeams]float32
	rowNumbers []table.Number
	rowQuality []schemas.Level
	// rowFaults are those of the row's neighbours, and rowHasLevel is set once it has given a level.
	rowFaults   []slotFault
	rowHasLevel bool
}

// fatal is an error that is no row's fault.
type fatal struct{ error }

// Next reads a chunk, and reports whether there was one.
func (r *Decoder) Next() (bool, error) {
	c, err := r.table.Read(r.columns)
	if err != nil {
		return false, err
	}
	r.warnOfUnknown()
	for _, fill := range r.constants {
		fill(c.Rows)
	}
	for _, derive := range r.derived {
		derive(c.Rows)
	}
	r.tally.Rows, r.tally.Filtered = r.tally.Rows+c.Filtered, r.tally.Filtered+c.Filtered
	if c.Warning != "" {
		r.tally.AddWarnings(r.tally.NameOf(r.source.Path) + ": " + c.Warning)
	}
	for _, resent := range c.Resent {
		if err := r.readResent(resent); err != nil {
			return false, err
		}
	}
	for i := range r.slots {
		s := &r.slots[i]
		s.hasQuality = slices.ContainsFunc(s.quality, func(q qualityColumn) bool { return !q.IsDormant() })
	}
	isPlain := r.isPlain(c)
	for first, end := 0, 1; first < c.Rows; first, end = end, end+1 {
		for end < len(c.Continued) && c.Continued[end] {
			end++
		}
		r.tally.Rows++
		if err := r.read(c, first, end); err != nil {
			if err := r.setAside(first, err); err != nil {
				return false, err
			}
		} else if isPlain && r.offset >= 0 && r.evidence.HasLevels && r.evidence.servingHeard == r.evidence.HasServing {
			end = r.readRun(first, c.Rows)
		}
	}
	return c.Size() > 0, nil
}

func (r *Decoder) read(c *table.Chunk, first, end int) error {
	r.offset = -1
	for row := first; row < end && c.Broken != nil; row++ {
		if err := c.Broken[row]; err != nil {
			return err
		}
	}
	if !r.filter.passes(first) {
		r.tally.Filtered++
		r.evidence.isFiltered = true
		return nil
	}
	kind, err := r.readEvent(c, first)
	r.hasOtherRows = r.hasOtherRows || kind != schemas.KindSettings
	if err != nil {
		return err
	}
	if kind == schemas.KindSettings {
		return r.readSettingsRow(first)
	}
	isEvent := kind != schemas.KindReport
	// In the long table, an event's row names its target in place of a measured cell.
	measures := !isEvent || r.mapping.Events != nil
	if measures {
		if err := r.readSlots(c, first, end, isEvent); err != nil {
			return err
		}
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
	case r.fromBus:
		// An empty row is usual in a table, but an empty message is a mistake.
		return reject.Errorf("no value", "it holds no measurement and no event")
	default:
		r.tally.Empty++
	}
	return nil
}

// accept ends a row that has added to the fragment, unless the settings that it states are wrong.
func (r *Decoder) accept(c *table.Chunk, row int, kind schemas.Kind) error {
	values, err := r.readStated(c, row, kind)
	if err != nil {
		return err
	}
	configured, err := r.readConfiguredEvent(row)
	if err != nil {
		return err
	}
	r.evidence.observe(kind, values)
	r.fragment.State(values)
	r.fragment.Profile.Observe(configured, "")
	r.fragment.Rows++
	if r.rowSettings != nil {
		if err := r.passSettings(*r.rowSettings, true); err != nil {
			return err
		}
	}
	if kind == schemas.KindClose && r.mappedSettings != nil && r.mapping.Settings.For != mapping.ForCell {
		// A UE's mapped settings end here. Empty ones stand for that, so that its next row's values count as a change.
		end := schemas.Record{Kind: schemas.KindSettings, UE: r.fragment.UE, Time: r.fragment.Time + 1, Settings: &schemas.Settings{UntilClose: true}}
		return r.passSettings(end, true)
	}
	return nil
}

// readSlots reads all the levels of one row, or of one report in nested JSON.
func (r *Decoder) readSlots(c *table.Chunk, first, end int, isEvent bool) error {
	r.rowFaults, r.rowHasLevel = r.rowFaults[:0], false
	slotsEnd := end
	if r.repeated != nil {
		slotsEnd = first + 1
	}
	for row := first; row < slotsEnd; row++ {
		for i := range r.slots {
			if err := r.readSlot(c, row, &r.slots[i], isEvent); err != nil {
				return err
			}
		}
	}
	for row := slotsEnd; row < end; row++ {
		known := len(r.rowFaults)
		if err := r.readSlot(c, row, r.repeated, isEvent); err != nil {
			return err
		}
		// Stray separators make a row too long as well, and then none of its values can be trusted.
		if len(r.rowFaults) > known {
			return reject.Errorf("malformed row", "it has more fields than the header, and those are no further slots: %v", r.rowFaults[known].cause)
		}
	}
	return r.leaveOutNeighbours(c, first)
}

func (r *Decoder) readSlot(c *table.Chunk, row int, s *slot, isEvent bool) error {
	if !s.filter.passes(row) {
		r.evidence.isFiltered = true
		return nil
	}
	level, heard, err := s.level(row)
	if err != nil {
		return r.spare(s, row, err)
	}
	r.rowQuality = r.rowQuality[:0]
	if s.hasQuality {
		r.readQuality(c, row, s)
	}
	cell, serving := assemble.CellKey{ID: s.cell.At(row), Carrier: s.carrier.At(row)}, r.serving.At(row)
	// Tools fill an empty slot's quality with anything, so without a cell it counts for nothing.
	hasLevel := heard || len(r.rowQuality) > 0 && cell.ID != ""
	// Where ids are filled down, every row has them, so they alone make no report.
	if !hasLevel && (isEvent || r.mapping.FillDown != nil || cell.ID == "" && (serving == "" || r.fromBus)) {
		return nil
	}
	if err := r.begin(c, row); err != nil {
		return err
	}
	r.report(row)
	if s.servingWhen != nil && cell.ID != "" {
		if holds(s.servingWhen, row) {
			r.fragment.FlagServing(cell)
			serving = cell.ID
		}
		r.evidence.noteFlag(r.layout, s, row, serving)
	}
	r.evidence.HasServing = r.evidence.HasServing || serving != ""
	if !hasLevel {
		return nil
	}
	if cell.ID == "" && s.optional {
		r.tally.Unnamed++
		return nil
	}
	if cell.ID == "" {
		return r.spare(s, row, reject.Errorf("no value", "column %q: a level has no cell, or only a part of its id", s.cellName))
	}
	beam, err := s.beamAt(row)
	if err != nil {
		return r.spare(s, row, err)
	}
	if heard {
		r.rowHasLevel = true
		r.noteLevel(cell.ID, serving)
		r.fragment.Level(cell, beam, level)
	}
	for _, q := range r.rowQuality {
		r.fragment.Measure(assemble.Subject{Cell: cell, Beam: beam, Quantity: q.Quantity}, float64(q.DB))
	}
	return nil
}

// report makes the fragment a report, from the row's serving cell.
func (r *Decoder) report(row int) { r.fragment.Report(r.serving.At(row), r.servingCarrier.At(row)) }

func (r *Decoder) noteLevel(cell, serving string) {
	r.evidence.HasLevels = true
	if !r.evidence.servingHeard && serving != "" {
		r.evidence.servingHeard = cell == serving
		if r.evidence.someServing == "" {
			r.evidence.someServing = r.quote(serving)
		}
	}
}

// readEvent adds the row's event to the fragment. A row that has none is of KindReport.
func (r *Decoder) readEvent(c *table.Chunk, row int) (schemas.Kind, error) {
	if r.version != nil && r.version.Values[row] != schemas.Version && (!math.IsNaN(r.version.Values[row]) || r.version.Fault(row) != nil) {
		return "", reject.Errorf("unknown version", "it has format version %v; this eshop reads version %d", r.version.Values[row], schemas.Version)
	}
	name := r.event.At(row)
	if name == "" {
		return schemas.KindReport, r.event.Fault(row)
	}
	kind := r.mapping.KindOf(name)
	switch kind {
	case schemas.KindReport, schemas.KindSettings:
		return kind, nil
	case "":
		return "", r.event.Annotate(reject.Errorf("unknown event", "%.40q is not A3, A5, handover, close or empty; list its meaning under events in a mapping", name))
	default:
	}
	if err := r.target.Fault(row); err != nil {
		return "", err
	}
	target := r.target.At(row)
	if kind == schemas.KindClose {
		target = ""
	} else if target == "" && (kind == schemas.KindHandover || r.mapping.Events == nil) {
		return "", reject.Errorf("no value", "the %s event names no target cell", name)
	}
	if err := r.begin(c, row); err != nil {
		return "", err
	}
	r.fragment.Event(kind, assemble.CellKey{ID: r.serving.At(row), Carrier: r.servingCarrier.At(row)}, target)
	return kind, nil
}

// begin makes the fragment that of the row's UE and time. A row that says nothing needs neither.
func (r *Decoder) begin(c *table.Chunk, row int) error {
	if r.offset >= 0 {
		return nil
	}
	if err := cmp.Or(r.serving.Fault(row), r.servingCarrier.Fault(row)); err != nil {
		return err
	}
	ue, time := r.ue.Values[row], r.time.Values[row]
	if r.mapping.SameTime > 0 && time != timestamp.None {
		time = r.tick(ue, time)
	}
	switch {
	case time == timestamp.None:
		return cmp.Or(r.time.Fault(row), r.time.Annotate(reject.Errorf("no value", "no value")))
	case ue == "":
		return cmp.Or(r.ue.Fault(row), r.ue.Annotate(reject.Errorf("no value", "no value")))
	}
	if err := r.turnTo(ue, time, c.Line(row)); err != nil {
		return fatal{err}
	}
	r.offset, r.profileBefore = len(r.fragment.Statements), r.fragment.Profile
	return nil
}

// turnTo hands on the fragment in hand and begins another, unless it is of that UE and time.
func (r *Decoder) turnTo(ue string, time schemas.Time, line int) error {
	p := &r.fragment
	if p.Time == time && p.UE == ue && len(p.Statements) <= assemble.MaxFragmentBytes {
		return nil
	}
	err := r.Flush()
	p.UE, p.Time, p.Line = ue, time, line
	return err
}

// tick gives a row the time of its UE's row before, if it follows that closely enough to be part of it.
func (r *Decoder) tick(ue string, time schemas.Time) schemas.Time {
	const remembered = 1 << 16
	// It comes first, as the rows that are read again may begin in the middle of an earlier report.
	if r.restoredTick != nil {
		restored, isKnown := r.restoredTick(ue)
		if isKnown && time.Sub(restored).Abs() <= r.mapping.SameTime && r.ticks[ue] <= restored {
			return restored
		}
	}
	if last, ok := r.ticks[ue]; ok && time.Sub(last).Abs() <= r.mapping.SameTime {
		return last
	} else if r.ticks == nil || len(r.ticks) == remembered {
		r.ticks = map[string]schemas.Time{}
	}
	r.ticks[ue] = time
	return time
}

// JoinsTimes reports whether a row may be given the time of an earlier one.
func (r *Decoder) JoinsTimes() bool { return r.mapping.SameTime > 0 }

// Resume goes on from an earlier decoder's latest time, near which one without a date is placed, and from each UE's last.
func (r *Decoder) Resume(latest schemas.Time, lastOf func(ue string) (schemas.Time, bool)) {
	_, _ = r.clock.FromStored(latest, true) // It was valid when it was first read.
	r.restoredTick = lastOf
}

// Flush hands on the fragment in hand.
func (r *Decoder) Flush() (err error) {
	if len(r.fragment.Statements) > 0 {
		err = r.sink.Fragment(&r.fragment)
	}
	r.fragment = assemble.Fragment{Statements: r.fragment.Statements[:0]}
	return err
}

func (r *Decoder) setAside(row int, cause error) error {
	if stop, ok := errors.AsType[fatal](cause); ok {
		return stop.error
	}
	if r.offset >= 0 {
		r.fragment.Truncate(r.offset, r.profileBefore)
	}
	letter, isRepeat := r.table.Letter(row)
	letter.Reason, letter.Detail = reject.ReasonOf(cause), cause.Error()
	if letter.Sequence == 0 {
		letter.File, letter.Name = cmp.Or(letter.File, r.source.Path), cmp.Or(letter.Name, r.source.Name)
	}
	if reject.IsAmbiguous(cause) && !r.fromBus {
		if r.hidesIDs {
			return fmt.Errorf("line %d: %s; set --time-format or --time-zone%s", letter.Line, letter.Reason, reject.HiddenDetail)
		}
		return fmt.Errorf("line %d: %w", letter.Line, cause)
	}
	r.tally.Reject(&letter, 1)
	if isRepeat {
		return nil
	}
	return r.sink.Reject(letter)
}
