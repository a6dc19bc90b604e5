package feed

import (
	"fmt"
	"math"
	"strings"
	"time"

	"eshop/schemas"
)

// setting is one of an event's parameters that any row can state for its UE (ReportConfigNR, TS 38.331 clause 6.3.2).
type setting int

// The routers' snapshots hold these numbers.
const (
	timeToTrigger setting = iota
	eventOffset
	hysteresis
	threshold1
	threshold2
	settingCount
)

var (
	settingColumns = [settingCount]string{"time_to_trigger_ms", "offset_db", "hysteresis_db", "threshold1_dbm", "threshold2_dbm"}
	settingFlags   = [settingCount]string{"--time-to-trigger", "--offset", "--hysteresis", "--threshold1", "--threshold2"}
)

// isChosen reports whether the user has given the setting, which then wins over every row.
func (s setting) isChosen(c Choices) bool {
	return [settingCount]bool{c.TimeToTrigger != nil, c.OffsetDB != nil, c.HysteresisDB != nil, c.Threshold1 != nil, c.Threshold2 != nil}[s]
}

// stated is a value that a row gives a setting.
type stated struct {
	// event is the row's. A row that is no event's has KindReport, and its value holds for either event.
	event   schemas.Kind
	setting setting
	value   float64
	time    schemas.Time
	position
}

func (s stated) applyTo(l *schemas.Labelling) {
	const longest = 1e6 // keeps the product within a Duration
	switch s.setting {
	case timeToTrigger:
		l.TimeToTrigger = time.Duration(min(max(s.value, -longest), longest) * float64(time.Millisecond)).Round(time.Microsecond)
	case eventOffset:
		l.OffsetDB = float32(s.value)
	case hysteresis:
		l.HysteresisDB = float32(s.value)
	case threshold1:
		l.Event.Threshold1 = float32(s.value)
	default:
		l.Event.Threshold2 = float32(s.value)
	}
}

// statedSet has the earliest value of each setting of each event, and after it one other if there is any.
type statedSet []stated

func (all statedSet) with(more ...stated) statedSet {
	for _, s := range more {
		first, other := all.find(s.event, s.setting)
		if first >= 0 && s.time < all[first].time {
			s, all[first] = all[first], s
		}
		switch {
		case first < 0 || other < 0 && s.value != all[first].value:
			all = append(all, s)
		case other >= 0 && all[other].value == all[first].value:
			all[other] = s
		}
	}
	return all
}

// find returns the places of the first two values that rows of the event's kind state, or -1 for each that is lacking.
func (all statedSet) find(event schemas.Kind, wanted setting) (first, other int) {
	first = -1
	for i := range all {
		if all[i].event != event || all[i].setting != wanted {
			continue
		}
		if first >= 0 {
			return first, i
		}
		first = i
	}
	return first, -1
}

// forEvent returns what the event's rows state, or else what the rows of no event state.
func (all statedSet) forEvent(event schemas.Kind, wanted setting) (first, other *stated) {
	i, j := all.find(event, wanted)
	if i < 0 {
		i, j = all.find(schemas.KindReport, wanted)
	}
	if i >= 0 {
		first = &all[i]
	}
	if j >= 0 {
		other = &all[j]
	}
	return first, other
}

// ueOverrides are the stated values that a UE has been given in settings records, as its labelling has only one of each.
type ueOverrides map[setting]float64

// follow returns the settings that the values of one instant change, or nil. A setting is overridden from the first value
// that departs from the labelling.
func (o *ueOverrides) follow(values statedSet, labelling schemas.Labelling, departs func(stated) bool, tally *Tally) *schemas.Settings {
	var changed schemas.Settings
	for wanted := range settingCount {
		s, other := values.forEvent(labelling.Event.Kind(), wanted)
		last, isOverridden := (*o)[wanted]
		if other != nil {
			tally.doubt(fmt.Sprintf("a UE states two values of %s at one time; the first stands", settingColumns[wanted]))
		}
		if s == nil || isOverridden && last == s.value || !isOverridden && !departs(*s) {
			continue
		}
		if *o == nil {
			*o = ueOverrides{}
		}
		(*o)[wanted] = s.value
		switch value := new(float32(s.value)); wanted {
		case timeToTrigger:
			changed.TimeToTriggerMS = value
		case eventOffset:
			changed.OffsetDB = value
		case hysteresis:
			changed.HysteresisDB = value
		default:
			changed.Threshold1 = new(threshold(values, threshold1, labelling.Event.Threshold1))
			changed.Threshold2 = new(threshold(values, threshold2, labelling.Event.Threshold2))
		}
	}
	if changed == (schemas.Settings{}) {
		return nil
	}
	return new(changed)
}

// threshold is the row's own, or else the labelling's, which the user has then chosen. A record needs both thresholds.
func threshold(values statedSet, wanted setting, chosen float32) float32 {
	s, _ := values.forEvent(schemas.KindA5, wanted)
	if s == nil {
		return chosen
	}
	return float32(s.value)
}

// expire makes the next value of each overridden setting a change. A stage may forget the settings of a UE that has closed.
func (o ueOverrides) expire() {
	for s := range o {
		o[s] = math.NaN()
	}
}

// bindStated finds the columns in which a row may state its settings. Only in eshop's own forms can a name as common
// as offset_db be taken for the event's.
func (b *binder) bindStated() {
	for s := range settingCount {
		isOwnOnly := s == eventOffset || s == hysteresis
		isMapped := b.mapping.Settings != nil && b.mapping.Settings.Columns[strings.TrimSuffix(settingColumns[s], "_dbm")] != ""
		if !s.isChosen(b.choices) && !isMapped && (b.mapping.own || !isOwnOnly) {
			b.stated[s] = b.number(nil, settingColumns[s], false)
		}
	}
}

// readStated returns what a row of that kind states, in a slice that the next call reuses.
func (r *rowReader) readStated(c *chunk, row int, kind schemas.Kind) ([]stated, error) {
	columns := r.stated[:threshold1]
	if kind == schemas.KindA5 {
		columns = r.stated[:]
	} else if kind != schemas.KindA3 {
		kind = schemas.KindReport
	}
	r.rowStated = r.rowStated[:0]
	for i, column := range columns {
		if err := column.fault(row); err != nil {
			return nil, err
		}
		if column == nil || math.IsNaN(column.values[row]) {
			continue
		}
		s := stated{event: kind, setting: setting(i), value: column.values[row], time: r.fragment.time, position: position{r.source.number, c.line(row)}}
		if s.setting < threshold1 || s.value != 0 { // a threshold of 0 stands for an unknown one
			r.rowStated = append(r.rowStated, s)
		}
	}
	return r.rowStated, r.checkStated(r.rowStated)
}

// readConfiguredEvent returns the event that the row's UE is set to report (TS 38.331 clause 5.5.2), or none.
func (r *rowReader) readConfiguredEvent(row int) (schemas.Kind, error) {
	name := r.configuredEvent.at(row)
	if name == "" || name == string(schemas.EventNone) {
		return "", r.configuredEvent.fault(row)
	}
	kind := ownEvents[name]
	if kind != schemas.KindA3 && kind != schemas.KindA5 {
		return "", r.configuredEvent.annotate(faultf("unknown event", "%.40q is not A3, A5 or empty", name))
	}
	return kind, nil
}

// checkStated holds a row's values, with the user's, to the standard's ranges.
func (r *rowReader) checkStated(values []stated) error {
	if len(values) == 0 {
		return nil
	}
	labelling := schemas.PaperLabelling(schemas.FromA3)
	for _, s := range values {
		s.applyTo(&labelling)
		labelling.Event.A5 = labelling.Event.A5 || s.setting >= threshold1
	}
	if labelling.Event.A5 {
		labelling = Choices{Threshold1: r.choices.Threshold1, Threshold2: r.choices.Threshold2}.Apply(labelling)
	}
	return labelling.Validate()
}
