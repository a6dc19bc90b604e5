package hints

import (
	"cmp"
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
	if event := c.ChosenEvent(); event != "" && event != l.Event.Kind() {
		l.Event = schemas.Event{A5: event == schemas.KindA5}
	}
	l.Source, l.MaxGap, l.TimeToTrigger = cmp.Or(c.Source, l.Source), cmp.Or(c.MaxGap, l.MaxGap), *cmp.Or(c.TimeToTrigger, &l.TimeToTrigger)
	l.OffsetDB, l.HysteresisDB = *cmp.Or(c.OffsetDB, &l.OffsetDB), *cmp.Or(c.HysteresisDB, &l.HysteresisDB)
	l.Event.Threshold1, l.Event.Threshold2 = *cmp.Or(c.Threshold1, &l.Event.Threshold1), *cmp.Or(c.Threshold2, &l.Event.Threshold2)
	return l
}

// ChosenEvent is the one that the choices name or imply, or empty.
func (c Choices) ChosenEvent() schemas.Kind {
	if c.Event == "" && (c.Threshold1 != nil || c.Threshold2 != nil) {
		return schemas.KindA5
	}
	return c.Event
}
