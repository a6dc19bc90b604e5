package schemas

import (
	"errors"
	"fmt"
)

// Event is the measurement event that handovers follow (TS 38.331 clause 5.5.4). The zero value is A3.
// Wherever else eshop speaks of an A3 report, it means this event's.
type Event struct {
	A5 bool `json:"a5,omitempty"`
	// A5 enters when the serving cell is below Threshold1 and a neighbour above Threshold2, in dBm.
	// Both are zero if the feed does not say.
	Threshold1 float32 `json:"threshold1,omitempty"`
	Threshold2 float32 `json:"threshold2,omitempty"`
}

// Kind is that of the event's records.
func (e Event) Kind() Kind {
	if e.A5 {
		return KindA5
	}
	return KindA3
}

func (e Event) String() string {
	switch {
	case !e.A5:
		return "A3"
	case e.Threshold1 == 0:
		return "A5"
	}
	return fmt.Sprintf("A5 at %g and %g dBm", e.Threshold1, e.Threshold2)
}

// Validate checks the thresholds against the range of TS 38.331 clause 6.3.2.
func (e Event) Validate() error {
	inRange := func(level float32) bool { return level >= FloorRSRP && level <= -30 }
	switch {
	case e.Threshold1 == 0 && e.Threshold2 == 0:
	case !e.A5:
		return errors.New("only event A5 has thresholds")
	case !inRange(e.Threshold1) || !inRange(e.Threshold2):
		return fmt.Errorf("A5 needs threshold1 and threshold2, each from -156 to -30 dBm, not %v and %v", e.Threshold1, e.Threshold2)
	}
	return nil
}
