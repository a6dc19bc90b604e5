// Package events is the UE's side of TS 38.331 clause 5.5: cell quality, the layer-3 filter, and events
// A1 to A5. The simulator and the labeller share it. It is pure and imports only schemas.
package events

import (
	"time"

	"eshop/schemas"
)

// Kind is one of the events of clause 5.5.4.
type Kind int

// The kinds.
const (
	// A1 means that the serving cell becomes better than Threshold1.
	A1 Kind = 1 + iota
	// A2 means that the serving cell becomes worse than Threshold1.
	A2
	// A3 means that a neighbour becomes OffsetDB better than the serving cell.
	A3
	// A4 means that a neighbour becomes better than Threshold1.
	A4
	// A5 means that the serving cell becomes worse than Threshold1, and a neighbour better than Threshold2.
	A5
	// A3OrA5 means that either A3 or A5 holds.
	A3OrA5
)

// Config is an event's reporting configuration (ReportConfigNR, clause 6.3.2). Thresholds are in dBm.
type Config struct {
	Kind                   Kind
	OffsetDB, HysteresisDB float32
	Threshold1, Threshold2 float32
	// CellOffsets holds each cell's cellIndividualOffset, in dB.
	CellOffsets   map[string]float32
	TimeToTrigger time.Duration
	// CellTimesToTrigger replaces TimeToTrigger for the cells that it names.
	CellTimesToTrigger map[string]time.Duration
	// ReportInterval is the time between repeated reports while the event lasts. With zero, the event is reported once.
	ReportInterval time.Duration
	ReportOnLeave  bool
}

// ConfigOf returns the event that a stream's handovers follow.
func ConfigOf(labelling schemas.Labelling) Config { return ConfigUnder(new(labelling.Criteria())) }

// ConfigUnder returns the event in force, for cells as Candidates gives them. Those have the pairs' offsets already.
func ConfigUnder(criteria *schemas.Criteria) Config {
	config := eventConfig(criteria.Event, criteria.OffsetDB)
	config.HysteresisDB, config.TimeToTrigger = criteria.HysteresisDB, criteria.TimeToTrigger
	for _, pair := range criteria.Pairs {
		if pair.TimeToTrigger == criteria.TimeToTrigger {
			continue
		}
		if config.CellTimesToTrigger == nil {
			config.CellTimesToTrigger = map[string]time.Duration{}
		}
		config.CellTimesToTrigger[pair.Neighbour] = pair.TimeToTrigger
	}
	return config
}

// eventConfig takes an A5 whose thresholds are unknown for A3.
func eventConfig(event schemas.Event, offsetDB float32) Config {
	if !event.HasThresholds() {
		return Config{Kind: A3, OffsetDB: offsetDB}
	}
	config := Config{Kind: A5, OffsetDB: offsetDB, Threshold1: event.Threshold1, Threshold2: event.Threshold2}
	if event.WithA3 {
		config.Kind = A3OrA5
	}
	if event.Quantity != schemas.RSRP {
		config.Threshold1 += qualityShift
		config.Threshold2 += qualityShift
	}
	return config
}

// excess is by how many dB the event's condition holds, before hysteresis. Each of the standard's
// entering inequalities is excess > Hys, and each leaving one excess < -Hys.
func (c *Config) excess(serving string, own float32, cell string, level float32) float32 {
	var servingOffset float32
	if len(c.CellOffsets) > 0 {
		servingOffset, level = c.CellOffsets[serving], level+c.CellOffsets[cell]
	}
	switch c.Kind {
	case A1:
		return own - c.Threshold1
	case A2:
		return c.Threshold1 - own
	case A3:
		return level - (own + servingOffset + c.OffsetDB)
	case A4:
		return level - c.Threshold1
	case A5:
		return min(c.Threshold1-own, level-c.Threshold2)
	default:
		return max(level-(own+servingOffset+c.OffsetDB), min(c.Threshold1-own, level-c.Threshold2))
	}
}

func (c *Config) timeToTrigger(cell string) time.Duration {
	own, hasOwn := c.CellTimesToTrigger[cell]
	if hasOwn {
		return own
	}
	return c.TimeToTrigger
}

// Margin is how far a neighbour has come towards the event, in dB, given levels as Candidates has them. For A3 that is by how
// much it is above the serving cell. A5 is put on the same scale, so either enters at a margin of the offset plus the hysteresis.
func Margin(event schemas.Event, offsetDB, own, neighbour float32) float32 {
	if !event.HasThresholds() {
		return neighbour - own
	}
	config := eventConfig(event, offsetDB)
	return config.excess("", own, "", neighbour) + offsetDB
}
