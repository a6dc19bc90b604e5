package feed

import (
	"math"
	"slices"
	"strings"
	"time"

	"eshop/schemas"
)

// setting is one of an event's parameters that a row can state (ReportConfigNR, TS 38.331 clause 6.3.2).
type setting int

const (
	timeToTrigger setting = iota
	threshold1
	threshold2
	settingCount
)

var (
	settingColumns = [settingCount]string{"time_to_trigger_ms", "threshold1_dbm", "threshold2_dbm"}
	settingFlags   = [settingCount]string{"--time-to-trigger", "--threshold1", "--threshold2"}
)

// isChosen reports whether the user has given the setting, which then wins over every row.
func (s setting) isChosen(c Choices) bool {
	return [settingCount]bool{c.TimeToTrigger != nil, c.Threshold1 != nil, c.Threshold2 != nil}[s]
}

// stated is a value that a row gives a setting.
type stated struct {
	// event is the row's. A row that is no event's has KindReport, and its value holds for either event.
	event   schemas.Kind
	setting setting
	value   float64
	position
}

func (s stated) applyTo(l *schemas.Labelling) {
	const longest = 1e6 // keeps the product within a Duration
	switch s.setting {
	case timeToTrigger:
		l.TimeToTrigger = time.Duration(min(max(s.value, -longest), longest) * float64(time.Millisecond)).Round(time.Microsecond)
	case threshold1:
		l.Event.Threshold1 = float32(s.value)
	default:
		l.Event.Threshold2 = float32(s.value)
	}
}

// settings are the first two values of each setting of each event, which is enough to show that they differ.
type settings []stated

func (all settings) with(more ...stated) settings {
	for _, s := range more {
		count, isKnown := 0, false
		for _, known := range all {
			if known.event == s.event && known.setting == s.setting {
				count++
				isKnown = isKnown || known.value == s.value
			}
		}
		if !isKnown && count < 2 {
			all = append(all, s)
		}
	}
	return all
}

// of returns the values that rows of the event's kind state.
func (all settings) of(event schemas.Kind, wanted setting) []stated {
	return slices.DeleteFunc(slices.Clone(all), func(s stated) bool { return s.event != event || s.setting != wanted })
}

// forEvent returns what the event's rows state, or else what the rows of no event state.
func (all settings) forEvent(event schemas.Kind, wanted setting) []stated {
	values := all.of(event, wanted)
	if len(values) == 0 {
		return all.of(schemas.KindReport, wanted)
	}
	return values
}

// readSettings returns what a row of that kind states, in a slice that the next call reuses.
func (r *rowReader) readSettings(c *chunk, row int, kind schemas.Kind) ([]stated, error) {
	columns := r.settings[:threshold1]
	if kind == schemas.KindA5 {
		columns = r.settings[:]
	} else if kind != schemas.KindA3 {
		kind = schemas.KindReport
	}
	r.stated = r.stated[:0]
	for i, column := range columns {
		if err := column.fault(row); err != nil {
			return nil, err
		}
		if column == nil || math.IsNaN(column.values[row]) {
			continue
		}
		s := stated{event: kind, setting: setting(i), value: column.values[row], position: position{r.source.number, c.line(row)}}
		if s.setting == timeToTrigger || s.value != 0 { // a threshold of 0 stands for an unknown one
			r.stated = append(r.stated, s)
		}
	}
	return r.stated, r.checkSettings(r.stated)
}

// readConfiguredEvent returns the event that the row's UE is set to report (TS 38.331 clause 5.5.2), or none.
func (r *rowReader) readConfiguredEvent(row int) (schemas.Kind, error) {
	name := r.configuredEvent.at(row)
	if name == "" {
		return "", r.configuredEvent.fault(row)
	}
	kind := ownEvents[strings.ToLower(name)]
	if kind != schemas.KindA3 && kind != schemas.KindA5 {
		return "", r.configuredEvent.annotate(faultf("unknown event", "%.40q is not A3, A5 or empty", name))
	}
	return kind, nil
}

// checkSettings holds a row's values, with the user's, to the standard's ranges.
func (r *rowReader) checkSettings(values []stated) error {
	if len(values) == 0 {
		return nil
	}
	labelling := schemas.PaperLabelling(schemas.FromA3)
	for _, s := range values {
		s.applyTo(&labelling)
		labelling.Event.A5 = labelling.Event.A5 || s.setting != timeToTrigger
	}
	if labelling.Event.A5 {
		labelling = Choices{Threshold1: r.choices.Threshold1, Threshold2: r.choices.Threshold2}.Apply(labelling)
	}
	return labelling.Validate()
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
