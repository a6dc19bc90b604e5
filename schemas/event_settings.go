package schemas

import (
	"fmt"
	"time"
)

// EventSettings decide when a UE reports the event (TS 38.331 clause 5.5.4). Equal settings compare equal.
type EventSettings struct {
	// OffsetDB is PaperOffsetDB under A5, which has no offset and whose leads are on that scale.
	OffsetDB      float32       `json:"offset_db"`
	HysteresisDB  float32       `json:"hysteresis_db"`
	TimeToTrigger time.Duration `json:"time_to_trigger_ns"`
}

// PaperSettings are those of the paper's Table 1. Files that state no settings are taken to have them.
func PaperSettings() EventSettings { return PaperLabelling(FromA3).EventSettings() }

// EventSettings has the time-to-trigger in whole microseconds, as rows and the bus do.
func (l Labelling) EventSettings() EventSettings {
	settings := EventSettings{OffsetDB: l.OffsetDB, HysteresisDB: l.HysteresisDB, TimeToTrigger: l.TimeToTrigger.Truncate(time.Microsecond)}
	if l.Event.A5 {
		settings.OffsetDB = PaperOffsetDB
	}
	return settings
}

// EntryMargin is the lead, in dB, at which a neighbour enters the event.
func (s EventSettings) EntryMargin() float32 { return s.OffsetDB + s.HysteresisDB }

// Validate checks the settings against the ranges of TS 38.331 clause 6.3.2.
func (s EventSettings) Validate() error {
	return Labelling{Source: FromA3, OffsetDB: s.OffsetDB, HysteresisDB: s.HysteresisDB, TimeToTrigger: s.TimeToTrigger}.Validate()
}

func (s EventSettings) String() string {
	return fmt.Sprintf("offset %g dB, hysteresis %g dB, time-to-trigger %s", s.OffsetDB, s.HysteresisDB, s.TimeToTrigger)
}
