package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"eshop/schemas"
)

// Choices are what the user says of a feed's labels. What is left empty comes from each file, or
// else from the paper's Table 1.
type Choices struct {
	// Source is by default a file's event rows if it has any, else its serving cells, else the event machine.
	Source schemas.LabelSource
	// Event is by default A3, unless there are thresholds, or the file has A5 rows and no A3 rows.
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

// evidence is what a file has shown of its labels.
type evidence struct {
	events     map[schemas.Kind]schemas.Labelling // as the first row of each kind states it
	hasServing bool
}

func (c Choices) settle(ctx context.Context, table table, layout *layout) (schemas.Labelling, error) {
	found, err := c.search(ctx, table, layout)
	if err != nil {
		return schemas.Labelling{}, err
	}
	stated, hasEvents := found.events[cmp.Or(c.event(), schemas.KindA3)]
	if !hasEvents && c.event() == "" {
		stated, hasEvents = found.events[schemas.KindA5]
	}
	switch {
	case c.Source == schemas.FromA3 && !hasEvents:
		return stated, fmt.Errorf("it has no %s rows to take labels from", strings.ToUpper(string(cmp.Or(c.event(), schemas.KindA3))))
	case c.Source == schemas.FromServing && !found.hasServing:
		return stated, errors.New("it has no serving cells to take labels from")
	case hasEvents:
	case found.hasServing:
		stated = schemas.PaperLabelling(schemas.FromServing)
	default:
		stated = schemas.PaperLabelling(schemas.FromMachine)
	}
	return c.Apply(stated), nil
}

// search reads no further than the rows that settle the matter.
func (c Choices) search(ctx context.Context, table table, layout *layout) (evidence, error) {
	found, columns := evidence{events: map[schemas.Kind]schemas.Labelling{}}, layout.settings()
	// Event rows matter as labels, or for the settings that they state.
	wantsEvents := layout.event != nil && (c.Source == "" || c.Source == schemas.FromA3 || len(columns) > 0)
	wantsServing := (layout.serving != nil || layout.event != nil) && (c.Source == "" || c.Source == schemas.FromServing)
	for _, column := range []*column[string]{layout.event, layout.serving} {
		if column != nil {
			columns = append(columns, column)
		}
	}
	for wantsEvents || wantsServing {
		rows, err := table.read(columns)
		if err = errors.Join(err, context.Cause(ctx)); err != nil || rows == 0 {
			return found, err
		}
		for row := range rows {
			var kind schemas.Kind
			if name := layout.event.at(row); name != "" {
				kind, _ = eventKind(name) // an unknown one is refused, with its line, when the file is read
			}
			if _, seen := found.events[kind]; !seen && (kind == schemas.KindA3 || kind == schemas.KindA5) {
				found.events[kind] = layout.stated(row, kind)
			}
			found.hasServing = found.hasServing || kind == schemas.KindHandover || layout.serving.at(row) != ""
		}
		_, hasEvents := found.events[cmp.Or(c.event(), schemas.KindA3)]
		wantsEvents, wantsServing = wantsEvents && !hasEvents, wantsServing && !found.hasServing && (!hasEvents || c.Source != "")
	}
	return found, nil
}

// stated is the labelling of an event row.
func (l *layout) stated(row int, kind schemas.Kind) schemas.Labelling {
	value := func(column *column[float64], otherwise float64) float64 {
		if column == nil || math.IsNaN(column.values[row]) {
			return otherwise
		}
		return column.values[row]
	}
	labelling := schemas.PaperLabelling(schemas.FromA3)
	labelling.TimeToTrigger = time.Duration(value(l.timeToTrigger, 1000*labelling.TimeToTrigger.Seconds()) * float64(time.Millisecond))
	if kind == schemas.KindA5 {
		labelling.Event = schemas.Event{A5: true, Threshold1: float32(value(l.threshold1, 0)), Threshold2: float32(value(l.threshold2, 0))}
	}
	return labelling
}
