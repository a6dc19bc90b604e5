package hints

import (
	"fmt"
	"math"

	"eshop/producers/feed/reject"
	"eshop/schemas"
)

// Overrides are the stated values that a UE has been given in settings records, as its labelling has only one of each.
type Overrides map[Setting]float64

// Follow returns the settings that the values of one instant change, or nil. A setting is overridden from the first value
// that departs from the labelling.
func (o *Overrides) Follow(values StatedSet, labelling schemas.Labelling, departs func(Stated) bool, tally *reject.Tally) *schemas.Settings {
	var changed schemas.Settings
	for wanted := range SettingCount {
		s, other := values.ForEvent(labelling.Event.Kind(), wanted)
		last, isOverridden := (*o)[wanted]
		if other != nil {
			tally.AddWarnings(fmt.Sprintf("a UE states two values of %s at one time; the first stands", SettingColumns[wanted]))
		}
		if s == nil || isOverridden && last == s.Value || !isOverridden && !departs(*s) {
			continue
		}
		if *o == nil {
			*o = Overrides{}
		}
		(*o)[wanted] = s.Value
		switch value := new(float32(s.Value)); wanted {
		case TimeToTrigger:
			changed.TimeToTriggerMS = value
		case Offset:
			changed.OffsetDB = value
		case Hysteresis:
			changed.HysteresisDB = value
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

// threshold is the row's own, or else the labelling's, which the user has then chosen. A record needs both thresholds.
func threshold(values StatedSet, wanted Setting, chosen float32) float32 {
	s, _ := values.ForEvent(schemas.KindA5, wanted)
	if s == nil {
		return chosen
	}
	return float32(s.Value)
}

// Expire makes the next value of each overridden setting a change. A stage forgets the settings of a UE that has closed.
func (o Overrides) Expire() {
	for s := range o {
		o[s] = math.NaN()
	}
}
