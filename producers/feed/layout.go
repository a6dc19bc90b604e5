package feed

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"eshop/schemas"
)

// layout is a mapping bound to one table's columns. A column that the table lacks is nil.
type layout struct {
	mapping                    *Mapping
	clock                      *clock
	time                       *column[schemas.Time]
	ue, serving, event, target *column[string]
	servingCarrier             *column[string]
	numbers                    []boundNumber
	numberObject               *column[[]number]
	filter                     filter
	slots                      []slot
	// A row may state its event's settings, and one of eshop's own records its version.
	stated   [settingCount]*column[float64] // but for those that the user has chosen
	version  *column[float64]
	choices  Choices
	hidesIDs bool
	// configuredEvent is the one that the UE is set to report, in eshop's own forms.
	configuredEvent *column[string]
	// ownSettings are those of a row that holds nothing else, and mappedSettings those beside a row's measurements.
	ownSettings, mappedSettings *settingsColumns
	statedThresholds            [2]*column[float64]

	columns  []binding // that the table fills
	derived  []func(rows int)
	expected []expectation
	unknown  []string // the names in one of eshop's own forms that are not read, until they have been told of
	unread   []string // what the table shows that the mapping may have been meant to read
}

const noBeam = schemas.WholeCell

// test is one column of a Condition.
type test struct {
	column  *column[string]
	matches func(string) bool
}

func holds(tests []test, row int) bool {
	return !slices.ContainsFunc(tests, func(t test) bool { return !t.matches(t.column.at(row)) })
}

type filter struct{ where, unless []test }

func (f *filter) passes(row int) bool {
	return (f.where == nil || holds(f.where, row)) && (f.unless == nil || !holds(f.unless, row))
}

// expectation is a field of JSON, which only the end of the file shows to be missing.
type expectation struct {
	within   *scope
	position int
	optional bool
}

// binder finds columns by name, and keeps the first error.
type binder struct {
	*layout
	table         table
	json          *jsonTable // the table, if it is JSON
	source        source
	unit          Unit // the user's, over the mapping's
	ids           map[int]*column[string]
	numberColumns map[int]*column[float64]
	lacking       []string
	spare         []binding // those of slots that a row may leave off
	err           error
}

func newBinder(mapping *Mapping, t table, s source, options *Options) *binder {
	b := &binder{
		layout: &layout{mapping: mapping, choices: options.Choices, hidesIDs: options.Key != nil},
		table:  t, source: s, unit: options.Unit, ids: map[int]*column[string]{}, numberColumns: map[int]*column[float64]{},
	}
	b.json, _ = t.(*jsonTable)
	return b
}

// bind takes the first of the mapping and its alternatives that the table has the columns for.
func bind(mapping *Mapping, t table, s source, options *Options) (*layout, error) {
	b := newBinder(mapping, t, s, options)
	clock, err := newClock(cmp.Or(options.TimeFormat, mapping.TimeFormat), cmp.Or(options.TimeZone, mapping.TimeZone))
	if err != nil {
		return nil, err
	}
	b.clock, clock.startsNextDay = clock, s.startsNextDay
	b.time = bindParts(b, nil, mapping.Time, true, " ", clock.decoder())
	ue := mapping.UE
	if ue == nil {
		ue = []string{sourceName}
	}
	b.ue = bindParts(b, nil, ue, true, "/", textDecoder(withoutPointZero))
	b.serving, b.event = b.id(nil, mapping.Serving, !mapping.own), b.id(nil, []string{mapping.Event}, !mapping.own && b.json == nil)
	b.target, b.filter = b.id(nil, mapping.Target, b.json == nil), filter{b.tests(nil, mapping.Where, nil), b.tests(nil, mapping.Unless, nil)}
	b.servingCarrier = b.id(nil, []string{mapping.ServingCarrier}, !mapping.own)
	b.bindNumbers()
	b.bindStated()
	if mapping.own {
		b.bindOwnSettings()
	}
	if mapping.Settings != nil {
		b.mappedSettings = b.bindSettings(func(name string) string { return mapping.Settings.Columns[name] }, true)
	}
	if mapping.own && mapping.isNested() {
		b.version = b.number(nil, "version", false)
	}
	for _, measurement := range mapping.Measurements {
		before := len(b.columns)
		b.bindSlots(measurement)
		if measurement.Optional || strings.Contains(measurement.RSRP, "{n}") {
			b.spare = append(b.spare, b.columns[before:]...)
		}
	}
	if len(b.slots) == 0 && b.lacking == nil {
		b.lacking = []string{mapping.Measurements[0].RSRP}
	}
	if b.err != nil {
		return nil, b.err
	}
	if b.lacking == nil {
		return b.layout, b.fit()
	}
	if mapping.Otherwise != nil && b.json == nil {
		if other, err := bind(mapping.Otherwise, t, s, options); err == nil {
			return other, nil
		}
	}
	return nil, b.newMismatch(s.withPartitions(t.header()), b.lacking)
}

// quote is a feed's value as a message may give it.
func (l *layout) quote(value string) string {
	if l.hidesIDs {
		return "a value that --id-key-file hides"
	}
	return fmt.Sprintf("%.40q", value)
}

func (b *binder) lack(name string, optional bool) {
	if optional {
		b.unread = append(b.unread, notFound(name))
	} else if !slices.Contains(b.lacking, name) {
		b.lacking = append(b.lacking, name)
	}
}

func notFound(name string) string {
	return fmt.Sprintf("the mapping's optional %.60q was not found; if the feed has it, it is spelt otherwise", name)
}

// fit finishes with a table that has all that the mapping needs.
func (b *binder) fit() error {
	if b.mapping.own {
		b.watchUnknown()
	}
	if text, isText := b.table.(*csvTable); isText {
		text.expect(b.columns, b.spare)
	}
	flat, isFlat := b.table.(interface {
		unreadRepeat([]binding) (first, repeat string)
	})
	if !isFlat {
		return nil
	} else if first, repeat := flat.unreadRepeat(b.columns); repeat != "" && b.mapping.own {
		return fmt.Errorf("two columns are named %q; a mapping can name the second as %q", first, repeat)
	} else if repeat != "" {
		b.unread = append(b.unread, fmt.Sprintf("two columns are named %q, and only the first is read; a mapping can name the second as %q", first, repeat))
	}
	return nil
}

// unseen lists the names of the mapping's that no JSON so far has had.
func (l *layout) unseen(t table, optional bool) (names []string) {
	for _, e := range l.expected {
		json := t.(*jsonTable)
		if name := json.unseen(e.within, e.position); name != "" && e.optional == optional && len(json.found) > 0 && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// mismatch tells, at the end of JSON, what the mapping needs that never came.
func (l *layout) mismatch(t table) error {
	if lacking := l.unseen(t, false); lacking != nil {
		return l.newMismatch(t.(*jsonTable).paths(), lacking)
	}
	return nil
}

// doubts are the likely mistakes in a mapping that leave a table readable.
func (l *layout) doubts(t table) []string {
	doubts := slices.Clone(l.unread)
	for _, name := range l.unseen(t, true) {
		doubts = append(doubts, notFound(name))
	}
	return doubts
}

// bindColumn returns nil for no name, and for a column that the table lacks.
func bindColumn[T any](b *binder, within *scope, name string, required bool, decoder decoder[T]) *column[T] {
	if name == "" {
		return nil
	}
	bound := &column[T]{name: name, decoder: decoder}
	value, isConstant := b.source.value(name)
	if isConstant && b.json == nil {
		b.fillWith(bound, value)
		return bound
	}
	position, err := b.table.find(within, name)
	value, isPartition := b.source.partition(nameKey(name))
	if isPartition && position < 0 {
		b.fillWith(bound, value)
		return bound
	}
	b.err = cmp.Or(b.err, err)
	if err != nil || position < 0 {
		if required {
			b.lack(name, false)
		}
		return nil
	}
	if required && b.json != nil {
		b.expected = append(b.expected, expectation{within, position, false})
	}
	bound.index, b.columns = position, append(b.columns, bound)
	return bound
}

// fillWith gives a column one value in every row.
func (b *binder) fillWith(column binding, value string) {
	b.derived = append(b.derived, func(rows int) {
		column.clear()
		for range rows {
			column.appendText(value)
		}
	})
}

// bindParts joins several columns' values. Without any one there is none: a part alone would be another id.
func bindParts[T any](b *binder, within *scope, names []string, required bool, joint string, decoder decoder[T]) *column[T] {
	if len(names) < 2 {
		return bindColumn(b, within, strings.Join(names, ""), required, decoder)
	}
	var parts []*column[string]
	for _, name := range names {
		parts = append(parts, b.id(within, []string{name}, required))
	}
	joined, texts := &column[T]{name: strings.Join(names, ", "), decoder: decoder}, make([]string, len(parts))
	b.derived = append(b.derived, func(rows int) {
		joined.clear()
		for row := range rows {
			var fault error
			for i, part := range parts {
				texts[i], fault = part.at(row), cmp.Or(fault, part.fault(row))
			}
			switch {
			case fault != nil:
				joined.appendFault(fault)
			case slices.Contains(texts, ""):
				joined.appendText("")
			default:
				joined.appendText(strings.Join(texts, joint))
			}
		}
	})
	return joined
}

// id binds a column of cell ids or other words once, however many roles it has.
func (b *binder) id(within *scope, names []string, required bool) *column[string] {
	before := len(b.columns)
	bound := bindParts(b, within, names, required, "/", textDecoder(cellSpelling(b.mapping.Missing)))
	if len(names) != 1 || len(b.columns) == before {
		return bound
	} else if same := b.ids[bound.index]; same != nil {
		b.columns = b.columns[:before]
		return same
	}
	b.ids[bound.index] = bound
	return bound
}

// number binds a column of numbers once, however many roles it has.
func (b *binder) number(within *scope, name string, required bool) *column[float64] {
	before := len(b.columns)
	bound := bindColumn(b, within, name, required, numberDecoder(b.mapping.Missing))
	if len(b.columns) == before {
		return bound
	}
	if same := b.numberColumns[bound.index]; same != nil {
		b.columns = b.columns[:before]
		return same
	}
	b.numberColumns[bound.index] = bound
	return bound
}

func (b *binder) level(within *scope, name string, required bool) *column[float64] {
	bound := b.number(within, name, required)
	if bound != nil && b.json != nil {
		b.json.fields[bound.index].level = true
		if !required && !b.mapping.own {
			b.expected = append(b.expected, expectation{within, bound.index, true})
		}
	} else if bound == nil && name != "" && !required && !b.mapping.own {
		b.lack(name, true)
	}
	return bound
}

func (b *binder) quality(within *scope, names QualityColumns, rename func(string) string, required bool) (columns []qualityColumn) {
	for quantity, info := range schemas.Quantities {
		if bound := b.level(within, rename(names[info.Name]), required); bound != nil {
			columns = append(columns, qualityColumn{schemas.Quantity(quantity), bound})
		}
	}
	return columns
}

func (b *binder) tests(within *scope, condition Condition, rename func(string) string) (tests []test) {
	for _, name := range slices.Sorted(maps.Keys(condition)) {
		var values []string
		for _, value := range condition[name] {
			values = append(values, cellSpelling(nil)(value))
		}
		if rename != nil {
			name = rename(name)
		}
		tests = append(tests, test{b.id(within, []string{name}, true), among(values)})
	}
	return tests
}

// bindSlots adds a measurement's slots: one, or one for each column that its placeholders match.
func (b *binder) bindSlots(m Measurement) {
	if !hasPlaceholder(m.RSRP) {
		b.bindSlot(m, func(name string) string { return name }, noBeam)
		return
	}
	type match struct {
		rsrp, number, cell, beamText string
		beam                         int
	}
	var matches []match
	pattern := namePattern(m.RSRP)
	for _, name := range b.table.header() {
		groups := pattern.FindStringSubmatch(name)
		group := func(name string) string {
			if index := pattern.SubexpIndex(name); index >= 0 {
				return groups[index]
			}
			return ""
		}
		if groups != nil {
			beam, _ := strconv.Atoi(cmp.Or(group("beam"), "-1")) // too large a number is refused with the other beams
			matches = append(matches, match{name, group("n"), group("cell"), group("beam"), beam})
		}
	}
	// The order decides which of two levels for one cell stands, so it must not be the columns'.
	slices.SortFunc(matches, func(a, b match) int {
		return cmp.Or(len(a.number)-len(b.number), cmp.Compare(a.number, b.number), cmp.Compare(a.cell, b.cell), cmp.Compare(a.beam, b.beam))
	})
	for _, found := range matches {
		one := m
		one.RSRP = found.rsrp
		if m.Cell == nil {
			one.Cell = []string{constantPrefix + found.cell}
		}
		b.bindSlot(one, strings.NewReplacer("{n}", found.number, "{cell}", found.cell, "{beam}", found.beamText).Replace, found.beam)
	}
	if matches == nil {
		b.lack(m.RSRP, m.Optional)
	} else if m.Cell != nil && strings.Contains(m.Cell[0], "{n}") && strings.Contains(m.RSRP, "{n}") {
		// A slot that has a cell and no level has that spelt otherwise.
		pattern := namePattern(m.Cell[0])
		for _, name := range b.table.header() {
			if groups := pattern.FindStringSubmatch(name); groups != nil {
				if number := groups[pattern.SubexpIndex("n")]; !slices.ContainsFunc(matches, func(found match) bool { return found.number == number }) {
					b.lack(strings.ReplaceAll(m.RSRP, "{n}", number), m.Optional)
				}
			}
		}
	}
}

func (b *binder) bindSlot(m Measurement, rename func(string) string, fixedBeam int) {
	var within *scope
	if m.Each != nil || m.Beams != nil {
		within = b.scope(nil, m.Each)
	}
	// One of eshop's own records may be an event, with no cells.
	required := !m.Optional && (!b.mapping.own || !b.mapping.isNested())
	s := slot{rsrp: b.level(within, m.RSRP, required), fixedBeam: fixedBeam, unit: cmp.Or(b.unit, m.Unit, b.mapping.Unit), optional: m.Optional}
	if s.rsrp == nil && m.Beams == nil && !required {
		return
	}
	needsQuality := required && !b.mapping.own
	s.quality = b.quality(within, m.Quality, rename, needsQuality)
	required = required || b.json == nil
	s.carrier = b.id(within, []string{rename(m.Carrier)}, required && !b.mapping.own)
	if b.json != nil && b.mapping.own {
		b.json.fields[s.carrier.index].isLocal = true
	}
	var cell []string
	for _, name := range m.Cell {
		cell = append(cell, rename(name))
	}
	s.beam, s.cell = b.number(within, rename(m.Beam), required && !b.mapping.own), b.id(within, cell, required)
	s.filter, s.servingWhen = filter{b.tests(within, m.Where, rename), b.tests(within, m.Unless, rename)}, b.tests(within, m.ServingWhen, rename)
	s.cellName = strings.Join(cell, ", ")
	if s.rsrp != nil || s.quality != nil {
		b.slots = append(b.slots, s)
	}
	if m.Beams != nil {
		within = b.scope(within, m.Beams.Each)
		s.rsrp, s.beam = b.level(within, m.Beams.RSRP, required && m.RSRP == ""), b.number(within, m.Beams.Beam, required && m.RSRP == "")
		s.quality = b.quality(within, m.Beams.Quality, rename, needsQuality)
		s.needsBeam = true
		b.slots = append(b.slots, s)
	}
}

func (b *binder) scope(parent *scope, each []string) *scope {
	if b.json == nil {
		return new(scope) // which the table refuses
	}
	return b.json.newScope(cmp.Or(parent, b.json.report), each)
}
