package hints

import (
	"fmt"
	"math"

	"eshop/producers/feed/reject"
	"eshop/schemas"
)

// Overrides follows the values that one UE states, in order of time. Its labelling has the first value of each setting.
// From the first value that differs, the UE gets settings records. Nothing here looks ahead, so files and live input agree.
type Overrides struct {
	// Seen is what the UE has stated so far.
	Seen StatedSet
	// Sent holds the last value of each setting that has gone into a record.
	Sent map[Setting]float64
}

// Follow takes the values of one instant, and returns the settings that they change, or nil.
func (o *Overrides) Follow(values StatedSet, labelling schemas.Labelling, tally *reject.Tally) *schemas.Settings {
	o.Seen = o.Seen.With(values...)
	var changed schemas.Settings
	for wanted := range SettingCount {
		s, other := values.ForEvent(labelling.Event.Kind(), wanted)
		if other != nil {
			tally.AddWarnings(fmt.Sprintf("a UE states two values of %s at one time; the first stands", SettingColumns[wanted]))
		}
		if s == nil || !o.isChange(s) {
			continue
		}
		if o.Sent == nil {
			o.Sent = map[Setting]float64{}
		}
		o.Sent[wanted] = s.Value
		value := new(float32(s.Value))
		switch wanted {
		case TimeToTrigger:
			changed.TimeToTriggerMS = value
		case Offset:
			changed.OffsetDB = value
		case Hysteresis:
			changed.HysteresisDB = value
		case MaxGap:
			tally.AddWarnings("a UE states several values of max_gap_ms; the first stands")
		default:
			changed.Threshold1 = new(threshold(values, Threshold1, labelling.Event.Threshold1))
			changed.Threshold2 = new(threshold(values, Threshold2, labelling.Event.Threshold2))
		}
	}
	if changed == (schemas.Settings{}) {
		return nil
	}
	changed.UntilClose = true
	return new(changed)
}

func (o *Overrides) isChange(s *Stated) bool {
	_, other := o.Seen.Find(s.Event, s.Setting)
	hasVaried := other >= 0
	last, isSent := o.Sent[s.Setting]
	if s.Event == schemas.KindReport || !isSent {
		// A value that stays the same on every report must not undo what the UE's events state.
		return hasVaried && (!isSent || last != s.Value)
	}
	return last != s.Value
}

// threshold is the row's own, or else the labelling's, which the user has then chosen. A record needs both thresholds.
func threshold(values StatedSet, wanted Setting, chosen float32) float32 {
	s, _ := values.ForEvent(schemas.KindA5, wanted)
	if s == nil {
		return chosen
	}
	return float32(s.Value)
}

// Expire makes the next value of each overridden setting a change. A stage forgets the settings of a UE that has closed.
func (o *Overrides) Expire() {
	for s := range o.Sent {
		o.Sent[s] = math.NaN()
	}
}
