package feed

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"eshop/schemas"
)

// layout is a mapping bound to one file's columns. A column that the file lacks is nil.
type layout struct {
	time                                  *column[schemas.Time]
	ue, serving, event, target            *column[string]
	timeToTrigger, threshold1, threshold2 *column[float64] // on event rows
	slots                                 []slot
	columns                               []binding
}

// slot is where each row may hold one level. Its cell and beam are in columns, or fixed.
type slot struct {
	rsrp, beam *column[float64]
	cell       *column[string]
	fixedCell  string
	fixedBeam  int // noBeam for a cell-level value
	number     int // what {n} matched
}

const noBeam = -1

// binder finds columns by name, and keeps the first error.
type binder struct {
	layout
	header, keys []string
	missing      []string
	ids          map[int]*column[string]
	err          error
}

func bind(mapping *Mapping, header []string) (*layout, error) {
	b := &binder{header: header, missing: mapping.Missing, ids: map[int]*column[string]{}}
	for _, name := range header {
		b.keys = append(b.keys, nameKey(name))
	}
	b.time = bindColumn(b, b.find(mapping.Time, true), timeDecoder(mapping.TimeFormat))
	b.ue = bindColumn(b, b.find(mapping.UE, true), textDecoder(func(ue string) string { return ue }))
	b.serving = b.id(mapping.Serving, !mapping.long)
	b.event = b.id(mapping.Event, !mapping.long)
	b.target = b.id(mapping.Target, true)
	if mapping.long {
		stated := func(name string) *column[float64] {
			return bindColumn(b, b.find(name, false), numberDecoder(b.missing))
		}
		b.timeToTrigger, b.threshold1, b.threshold2 = stated("time_to_trigger_ms"), stated("threshold1_dbm"), stated("threshold2_dbm")
		b.columns = slices.DeleteFunc(b.columns, func(c binding) bool { return slices.Contains(b.settings(), c) }) // only settling the labelling reads them
	}
	for _, measurement := range mapping.Measurements {
		b.bindSlots(measurement, !mapping.long)
	}
	if len(b.slots) == 0 {
		b.fail(errors.New("no column matches any of the mapping's measurements"))
	}
	if b.err != nil && mapping.long {
		return nil, fmt.Errorf("%w; the long table needs time, ue, cell and rsrp, and any other table needs --mapping", b.err)
	}
	return &b.layout, b.err
}

// settings are the columns in which event rows state their settings.
func (l *layout) settings() (columns []binding) {
	for _, column := range []*column[float64]{l.timeToTrigger, l.threshold1, l.threshold2} {
		if column != nil {
			columns = append(columns, column)
		}
	}
	return columns
}

func (b *binder) fail(err error) { b.err = cmp.Or(b.err, err) }

// Names are compared by their letters and digits alone, in any case: tools respell all the rest.
const separators = `[^\pL\pN]*`

var nameParts = regexp.MustCompile(`\{(?:n|cell|beam)\}|\pL|\pN+`)

func nameKey(name string) string {
	return strings.ToLower(strings.Join(nameParts.FindAllString(name, -1), " "))
}

var placeholders = strings.NewReplacer("{n}", `(?P<n>\d+)`, "{cell}", `(?P<cell>.+?)`, "{beam}", `(?P<beam>\d+)`)

func namePattern(name string) *regexp.Regexp {
	return regexp.MustCompile("(?i)^" + separators + placeholders.Replace(strings.Join(nameParts.FindAllString(name, -1), separators)) + separators + "$")
}

// find returns a column's index, or -1.
func (b *binder) find(name string, required bool) int {
	if name == "" {
		return -1
	}
	key := nameKey(name)
	index := slices.Index(b.keys, key)
	if index < 0 && required {
		b.failMissing(name)
	} else if index >= 0 && slices.Contains(b.keys[index+1:], key) {
		b.fail(fmt.Errorf("two columns are named %q", name))
	}
	return index
}

func (b *binder) failMissing(name string) {
	const listed = 10
	found := fmt.Sprintf("%.40q", b.header[:min(len(b.header), listed)])
	if len(b.header) > listed {
		found += fmt.Sprintf(" and %d more", len(b.header)-listed)
	}
	b.fail(fmt.Errorf("no column %q among %s", name, found))
}

func bindColumn[T any](b *binder, index int, decoder decoder[T]) *column[T] {
	if index < 0 {
		return nil
	}
	bound := &column[T]{index: index, name: b.header[index], decoder: decoder}
	b.columns = append(b.columns, bound)
	return bound
}

// id binds a column of cell ids or event names once, however many roles it has.
func (b *binder) id(name string, required bool) *column[string] {
	index := b.find(name, required)
	if b.ids[index] == nil {
		b.ids[index] = bindColumn(b, index, textDecoder(cellSpelling(b.missing)))
	}
	return b.ids[index]
}

func (b *binder) bindSlots(measurement Measurement, beamRequired bool) {
	pattern := namePattern(measurement.RSRP)
	before := len(b.slots)
	for _, name := range b.header {
		match := pattern.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		group := func(name string) string {
			if index := pattern.SubexpIndex(name); index >= 0 {
				return match[index]
			}
			return ""
		}
		numbered := strings.NewReplacer("{n}", group("n"), "{cell}", group("cell")).Replace
		slot := slot{
			rsrp: bindColumn(b, b.find(name, true), numberDecoder(b.missing)),
			beam: bindColumn(b, b.find(numbered(measurement.Beam), beamRequired), numberDecoder(b.missing)),
			cell: b.id(numbered(measurement.Cell), true), fixedCell: group("cell"), fixedBeam: noBeam,
		}
		if beam := group("beam"); beam != "" {
			slot.fixedBeam, _ = strconv.Atoi(beam) // too large a number is refused with the other beams
		}
		slot.number, _ = strconv.Atoi(group("n"))
		b.slots = append(b.slots, slot)
	}
	// The order decides which of two levels for one cell stands, so it must not be the columns'.
	slices.SortStableFunc(b.slots[before:], func(a, b slot) int {
		return cmp.Or(a.number-b.number, cmp.Compare(a.fixedCell, b.fixedCell), a.fixedBeam-b.fixedBeam)
	})
	if len(b.slots) == before && !measurement.Optional {
		b.failMissing(measurement.RSRP)
	}
}
