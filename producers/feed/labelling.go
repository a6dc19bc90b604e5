package feed

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"eshop/schemas"
)

// Choices are what the user says of a feed's labels. What is left empty comes from each UE's rows, or
// else from the paper's Table 1.
type Choices struct {
	// Source is by default a UE's event rows if it has any, else its serving cells, else the event machine.
	Source schemas.LabelSource
	// Event is by default A3, unless there are thresholds, or the UE has A5 rows and no A3 rows.
	Event                  schemas.Kind
	TimeToTrigger          *time.Duration
	OffsetDB, HysteresisDB *float32
	Threshold1, Threshold2 *float32
	MaxGap                 time.Duration
}

// Apply overrides the labelling with whatever has been chosen.
func (c Choices) Apply(l schemas.Labelling) schemas.Labelling {
	if event := c.event(); event != "" && event != l.Event.Kind() {
		l.Event = schemas.Event{A5: event == schemas.KindA5}
	}
	l.Source, l.MaxGap, l.TimeToTrigger = cmp.Or(c.Source, l.Source), cmp.Or(c.MaxGap, l.MaxGap), *cmp.Or(c.TimeToTrigger, &l.TimeToTrigger)
	l.OffsetDB, l.HysteresisDB = *cmp.Or(c.OffsetDB, &l.OffsetDB), *cmp.Or(c.HysteresisDB, &l.HysteresisDB)
	l.Event.Threshold1, l.Event.Threshold2 = *cmp.Or(c.Threshold1, &l.Event.Threshold1), *cmp.Or(c.Threshold2, &l.Event.Threshold2)
	return l
}

func (c Choices) event() schemas.Kind {
	if c.Event == "" && (c.Threshold1 != nil || c.Threshold2 != nil) {
		return schemas.KindA5
	}
	return c.Event
}

// evidence is what some rows have shown of a feed.
type evidence struct {
	events                map[schemas.Kind]schemas.Labelling // as the rows of each kind state it
	first                 statedSet                          // the first value of each setting to come
	hasServing, hasLevels bool
	// A serving cell as a message may quote it, and whether any has been among the measured ones.
	someServing  string
	servingHeard bool
	// What serving_when has failed on, and whether any row under it has had a serving cell.
	unflagged  string
	hasFlagged bool
}

// noteFlag is for each row of a slot that has serving_when, once that has been tried.
func (e *evidence) noteFlag(l *layout, s *slot, row int, serving string) {
	e.hasFlagged = e.hasFlagged || serving != ""
	if e.hasFlagged || e.unflagged != "" {
		return
	}
	for _, t := range s.servingWhen {
		if value := t.column.at(row); !t.matches(value) {
			e.unflagged = fmt.Sprintf("column %q has values such as %s", t.column.name, l.quote(value))
		}
	}
}

// checkServing catches a mapping whose serving cells come to nothing.
func (e *evidence) checkServing() error {
	switch {
	case e.unflagged != "" && !e.hasFlagged:
		return errors.New("the mapping's serving_when holds for no row; " + e.unflagged)
	case e.someServing != "" && !e.servingHeard:
		return fmt.Errorf("no report measures its serving cell (such as %s); serving and measured cells must be spelt alike", e.someServing)
	}
	return nil
}

// observe notes a row's kind, and the settings that it states.
func (e *evidence) observe(kind schemas.Kind, values []stated) {
	known := len(e.first)
	for _, s := range values {
		if first, _ := e.first.find(s.event, s.setting); first < 0 {
			e.first = append(e.first, s)
		}
	}
	e.hasServing = e.hasServing || kind == schemas.KindHandover
	if kind != schemas.KindA3 && kind != schemas.KindA5 {
		return
	}
	labelling, isKnown := e.events[kind]
	if !isKnown {
		labelling = e.withoutEvents(schemas.FromA3)
		labelling.Event.A5 = kind == schemas.KindA5
	}
	for _, s := range e.first[known:] {
		s.applyTo(&labelling)
	}
	if e.events == nil {
		e.events = map[schemas.Kind]schemas.Labelling{}
	}
	e.events[kind] = labelling
}

// departs reports whether a value is another than the first that was stated, which is the labelling's.
func (e *evidence) departs(s stated) bool {
	first, _ := e.first.find(s.event, s.setting)
	return first >= 0 && e.first[first].value != s.value
}

// withoutEvents is the labelling as the rows of no event state it.
func (e *evidence) withoutEvents(source schemas.LabelSource) schemas.Labelling {
	labelling := schemas.PaperLabelling(source)
	for _, s := range e.first {
		if s.event == schemas.KindReport {
			s.applyTo(&labelling)
		}
	}
	return labelling
}

// supports returns the best labelling that the evidence allows, before the user's choices.
func (e *evidence) supports(c Choices) schemas.Labelling {
	stated, hasEvents := e.events[cmp.Or(c.event(), schemas.KindA3)]
	if !hasEvents && c.event() == "" {
		stated, hasEvents = e.events[schemas.KindA5]
	}
	switch {
	case hasEvents:
		return stated
	case e.hasServing:
		return e.withoutEvents(schemas.FromServing)
	}
	return e.withoutEvents(schemas.FromMachine)
}

// add takes in another file's evidence.
func (e *evidence) add(other *evidence) {
	if e.events == nil {
		e.events = other.events
	}
	maps.Copy(e.events, other.events)
	e.hasServing, e.hasLevels, e.servingHeard = e.hasServing || other.hasServing, e.hasLevels || other.hasLevels, e.servingHeard || other.servingHeard
	e.someServing, e.unflagged, e.hasFlagged = cmp.Or(e.someServing, other.someServing), cmp.Or(e.unflagged, other.unflagged), e.hasFlagged || other.hasFlagged
}

// check catches the mistakes that no single row shows.
func (e *evidence) check(options *Options) error {
	switch c, err := options.Choices, e.checkServing(); {
	case !e.hasLevels:
		return errors.New("it holds no measurements")
	case err != nil && !options.Resend: // letters may hold only neighbours
		return err
	case c.Source == schemas.FromA3 && e.supports(c).Source != schemas.FromA3:
		return fmt.Errorf("it has no %s rows to take labels from", strings.ToUpper(string(cmp.Or(c.event(), schemas.KindA3))))
	case c.Source == schemas.FromServing && !e.hasServing:
		return errors.New("it has no serving cells to take labels from")
	}
	return nil
}
