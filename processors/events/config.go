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
	A1 Kind = 1 + iota // the serving cell becomes better than Threshold1
	A2                 // the serving cell becomes worse than Threshold1
	A3                 // a neighbour becomes OffsetDB better than the serving cell
	A4                 // a neighbour becomes better than Threshold1
	A5                 // the serving cell becomes worse than Threshold1, and a neighbour better than Threshold2
)

// Config is an event's reporting configuration (ReportConfigNR, clause 6.3.2). Thresholds are in dBm.
type Config struct {
	Kind                   Kind
	OffsetDB, HysteresisDB float32
	Threshold1, Threshold2 float32
	CellOffsets            map[string]float32 // cellIndividualOffset, in dB
	TimeToTrigger          time.Duration
	ReportInterval         time.Duration // between repeats while the event lasts; zero reports it once
	ReportOnLeave          bool
}

// ConfigOf returns the event that a stream's handovers follow.
func ConfigOf(labelling schemas.Labelling) Config {
	config := Config{Kind: A3, OffsetDB: labelling.OffsetDB, HysteresisDB: labelling.HysteresisDB, TimeToTrigger: labelling.TimeToTrigger}
	if event := labelling.Event; event.A5 {
		config.Kind, config.Threshold1, config.Threshold2 = A5, event.Threshold1, event.Threshold2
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
	default:
		return min(c.Threshold1-own, level-c.Threshold2)
	}
}

// Lead is how far a neighbour has come towards the event, in dB. For A3 that is its margin over the
// serving cell. A5 is put on the same scale, so that a lead means as much under either.
func Lead(event schemas.Event, own, neighbour float32) float32 {
	if event.Threshold1 == 0 {
		return neighbour - own
	}
	config := Config{Kind: A5, Threshold1: event.Threshold1, Threshold2: event.Threshold2}
	return config.excess("", own, "", neighbour) + schemas.PaperOffsetDB
}
