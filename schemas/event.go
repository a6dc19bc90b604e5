package schemas

import (
	"errors"
	"fmt"
	"strings"
)

// Event is the measurement event that handovers follow (TS 38.331 clause 5.5.4). The zero value is A3.
// Wherever else eshop speaks of an A3 report, it means this event's.
type Event struct {
	A5 bool `json:"a5,omitempty"`
	// A5 enters when the serving cell is below Threshold1 and a neighbour above Threshold2, in the quantity's unit.
	// Both are zero if the feed does not say.
	Threshold1 float32 `json:"threshold1,omitempty"`
	Threshold2 float32 `json:"threshold2,omitempty"`

	// Only a settings record can set the rest.
	Quantity Quantity `json:"quantity,omitempty"`
	// WithA3 means that A3 is in force beside A5, and None that neither is.
	WithA3 bool `json:"with_a3,omitempty"`
	None   bool `json:"none,omitempty"`
}

// Kind is that of the event's records.
func (e Event) Kind() Kind {
	if e.A5 {
		return KindA5
	}
	return KindA3
}

// IsReportedBy reports whether a record of that kind stands for a handover. If the UE reports an event although none
// is known to be in force, the UE is believed.
func (e Event) IsReportedBy(kind Kind) bool {
	return kind == e.Kind() || (e.WithA3 || e.None) && (kind == KindA3 || kind == KindA5)
}

// Name is what a settings table calls it.
func (e Event) Name() EventName {
	switch {
	case e.None:
		return EventNone
	case e.WithA3:
		return EventBoth
	case e.A5:
		return EventA5
	}
	return EventA3
}

// Named returns another event on the same quantity. If that has A5 too, it keeps the thresholds.
func (e Event) Named(name EventName) Event {
	named := Event{Quantity: e.Quantity, A5: name == EventA5 || name == EventBoth, WithA3: name == EventBoth, None: name == EventNone}
	if named.A5 {
		named.Threshold1, named.Threshold2 = e.Threshold1, e.Threshold2
	}
	return named
}

// HasThresholds is false for A3, and for an A5 whose thresholds are unknown.
func (e Event) HasThresholds() bool { return e.Threshold1 != 0 || e.Threshold2 != 0 }

func (e Event) String() string {
	text, unit := strings.ToUpper(string(e.Name())), "dBm"
	if e.Quantity != RSRP {
		text, unit = text+" on "+strings.ToUpper(e.Quantity.String()), "dB"
	}
	if !e.HasThresholds() {
		return text
	}
	return fmt.Sprintf("%s at %g and %g %s", text, e.Threshold1, e.Threshold2, unit)
}

// Validate checks that the parts fit together, and that the thresholds are in the range of some quantity.
func (e Event) Validate() error {
	inRange := func(level float32) bool { return level >= FloorRSRP && level <= Quantities[SINR].Ceiling }
	switch {
	case int(e.Quantity) >= len(Quantities) || e.WithA3 && !e.A5 || e.None && e.A5:
		return errors.New("the event is unknown")
	case !e.HasThresholds():
	case !e.A5:
		return errors.New("only event A5 has thresholds")
	case !inRange(e.Threshold1) || !inRange(e.Threshold2):
		return fmt.Errorf("A5's thresholds %v and %v are out of range", e.Threshold1, e.Threshold2)
	}
	return nil
}

// validateNetworkWide is Validate for a Labelling's event, which is A3 or A5 on RSRP (TS 38.331 clause 6.3.2).
func (e Event) validateNetworkWide() error {
	inRange := func(level float32) bool { return level >= FloorRSRP && level <= Quantities[RSRP].Ceiling }
	switch {
	case e.Quantity != RSRP || e.WithA3 || e.None:
		return fmt.Errorf("event %s takes a settings record", e)
	case e.A5 && e.HasThresholds() && (!inRange(e.Threshold1) || !inRange(e.Threshold2)):
		return fmt.Errorf("A5 needs threshold1 and threshold2, each from -156 to -30 dBm, not %v and %v", e.Threshold1, e.Threshold2)
	}
	return e.Validate()
}
