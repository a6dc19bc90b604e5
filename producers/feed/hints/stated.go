package hints

import (
	"time"

	"eshop/producers/feed/input"
	"eshop/schemas"
)

// Setting is a value that any row can state for its UE. All but MaxGap are parameters of an event (ReportConfigNR, TS 38.331 clause 6.3.2).
type Setting int

// These are the settings. The routers' snapshots hold their numbers.
const (
	TimeToTrigger Setting = iota
	Offset
	Hysteresis
	MaxGap
	Threshold1
	Threshold2
	SettingCount
)

// These are the names of each setting, as a column and as a flag.
var (
	SettingColumns = [SettingCount]string{"time_to_trigger_ms", "offset_db", "hysteresis_db", "max_gap_ms", "threshold1_dbm", "threshold2_dbm"}
	SettingFlags   = [SettingCount]string{"--time-to-trigger", "--offset", "--hysteresis", "--max-gap", "--threshold1", "--threshold2"}
)

// IsChosen reports whether the user has given the setting, which then wins over every row.
func (s Setting) IsChosen(c Choices) bool {
	return [SettingCount]bool{c.TimeToTrigger != nil, c.OffsetDB != nil, c.HysteresisDB != nil, c.MaxGap != 0, c.Threshold1 != nil, c.Threshold2 != nil}[s]
}

// Stated is a value that a row gives a setting.
type Stated struct {
	// Event is the row's. A row that is no event's has KindReport, and its value holds for either event.
	Event   schemas.Kind
	Setting Setting
	Value   float64
	Time    schemas.Time
	input.Position
}

// ApplyTo sets the value in a labelling.
func (s Stated) ApplyTo(l *schemas.Labelling) {
	switch s.Setting {
	case TimeToTrigger:
		l.TimeToTrigger = s.duration()
	case Offset:
		l.OffsetDB = float32(s.Value)
	case Hysteresis:
		l.HysteresisDB = float32(s.Value)
	case MaxGap:
		l.MaxGap = s.duration()
	case Threshold1:
		l.Event.Threshold1 = float32(s.Value)
	default:
		l.Event.Threshold2 = float32(s.Value)
	}
}

func (s Stated) duration() time.Duration {
	const longestMS = 1e12 // This keeps the product within a Duration.
	bounded := min(max(s.Value, -longestMS), longestMS)
	return time.Duration(bounded * float64(time.Millisecond)).Round(time.Microsecond)
}

// StatedSet has the earliest value of each setting of each event, and after it one other if there is any.
type StatedSet []Stated

// With returns the set with further values, in the same memory.
func (all StatedSet) With(more ...Stated) StatedSet {
	for _, s := range more {
		first, other := all.Find(s.Event, s.Setting)
		if first >= 0 && s.Time < all[first].Time {
			s, all[first] = all[first], s
		}
		switch {
		case first < 0 || other < 0 && s.Value != all[first].Value:
			all = append(all, s)
		case other >= 0 && all[other].Value == all[first].Value:
			all[other] = s
		}
	}
	return all
}

// Find returns the places of the first two values that rows of the event's kind state, or -1 for each that is lacking.
func (all StatedSet) Find(event schemas.Kind, wanted Setting) (first, other int) {
	first = -1
	for i := range all {
		if all[i].Event != event || all[i].Setting != wanted {
			continue
		}
		if first >= 0 {
			return first, i
		}
		first = i
	}
	return first, -1
}

// ForEvent returns what the event's rows state, or else what the rows of no event state.
func (all StatedSet) ForEvent(event schemas.Kind, wanted Setting) (first, other *Stated) {
	i, j := all.Find(event, wanted)
	if i < 0 {
		i, j = all.Find(schemas.KindReport, wanted)
	}
	if i >= 0 {
		first = &all[i]
	}
	if j >= 0 {
		other = &all[j]
	}
	return first, other
}

// ApplyTo puts the first value of each setting into a labelling, as far as it holds for that labelling's event.
func (all StatedSet) ApplyTo(labelling *schemas.Labelling) {
	for wanted := range SettingCount {
		first, _ := all.ForEvent(labelling.Event.Kind(), wanted)
		if first != nil {
			first.ApplyTo(labelling)
		}
	}
}
