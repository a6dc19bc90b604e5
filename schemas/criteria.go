package schemas

import (
	"fmt"
	"slices"
	"time"
)

// Criteria are the settings in force for one UE in one serving cell, after all inheritance. They decide when it reports a
// neighbour (the reporting criteria of TS 38.331 clause 5.5.1). Many reports share one, so nobody changes it.
type Criteria struct {
	EventSettings
	Event Event
	// Pairs are the neighbours that have settings of their own, in order of their ids.
	Pairs []Pair
	// EarlyConfidence is zero unless the UE may be handed over on a prediction alone, which must then be that likely.
	EarlyConfidence float32
}

// AllowsEarly reports whether the UE may be handed over before its event report. Its reports then do not show when the
// event would have come, so nothing learns from them or is scored on them. The criteria may be nil.
func (c *Criteria) AllowsEarly() bool { return c != nil && c.EarlyConfidence > 0 }

// Pair is what holds for one neighbour.
type Pair struct {
	Neighbour string
	// OffsetDB is added to the neighbour's level. It is the individual offset, less any further offset and hysteresis that the pair has.
	OffsetDB      float32
	TimeToTrigger time.Duration
	// Allowed is nil if the neighbour's carrier decides whether it may be a target.
	Allowed *bool
}

// Criteria are those of the network as a whole, before any settings record.
func (l Labelling) Criteria() Criteria {
	return Criteria{EventSettings: l.EventSettings(), Event: l.Event}
}

// PairOf returns what holds for the neighbour, whether or not it has settings of its own.
func (c *Criteria) PairOf(neighbour string) Pair {
	for i := range c.Pairs {
		if c.Pairs[i].Neighbour == neighbour {
			return c.Pairs[i]
		}
	}
	return Pair{Neighbour: neighbour, TimeToTrigger: c.TimeToTrigger}
}

var paperSettings = PaperSettings()

// IsPaper reports whether they are the paper's A3, for every neighbour alike.
func (c *Criteria) IsPaper() bool {
	return c.EventSettings == paperSettings && c.Event == Event{} && len(c.Pairs) == 0
}

// Equal compares values. Either may be nil.
func (c *Criteria) Equal(other *Criteria) bool {
	if c == other || c == nil || other == nil {
		return c == other
	}
	return c.EventSettings == other.EventSettings && c.Event == other.Event && c.EarlyConfidence == other.EarlyConfidence &&
		slices.EqualFunc(c.Pairs, other.Pairs, Pair.equal)
}

func (p Pair) equal(other Pair) bool {
	if p.Allowed != nil && other.Allowed != nil && *p.Allowed == *other.Allowed {
		p.Allowed = other.Allowed
	}
	return p == other
}

// Validate checks the ranges.
func (c *Criteria) Validate() error {
	if !(c.EarlyConfidence >= 0 && c.EarlyConfidence <= 1) {
		return fmt.Errorf("early_confidence %v is outside 0 to 1", c.EarlyConfidence)
	}
	for _, pair := range c.Pairs {
		if !(pair.OffsetDB >= -100 && pair.OffsetDB <= 100) || pair.TimeToTrigger < 0 {
			return fmt.Errorf("the settings of neighbour %.40q are out of range", pair.Neighbour)
		}
	}
	return firstOf(c.EventSettings.Validate(), c.Event.Validate())
}
