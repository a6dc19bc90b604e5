package policy

import (
	"math"
	"time"

	"eshop/schemas"
)

const (
	// A neighbour's lead is taken to grow by 1 dB in the paper's report period. On the paper's circle,
	// the antenna patterns alone give 0.8 dB at 25 m/s.
	paperPeriod = 40 * time.Millisecond
	dbPerPeriod = 1
)

// Moved returns a rule that was set under one set of event settings, with margins that warn as early under another.
func (p Point) Moved(from, to schemas.EventSettings, preparation time.Duration) Point {
	if p.Signal != Margin || from == to {
		return p
	}
	// The time-to-trigger is a warning of its own, but more of it than a preparation and a report take is of no use.
	useful := preparation + paperPeriod
	gained := min(to.TimeToTrigger, useful) - min(from.TimeToTrigger, useful)
	gainedDB := math.Round(dbPerPeriod * gained.Seconds() / paperPeriod.Seconds())
	// Levels are reported in whole dB. So a lead that has entered the event may read 1 dB lower,
	// and a margin between two whole values would act as the higher.
	lead := min(float64(p.Enter-from.EntryMargin())+gainedDB, -1)
	gap := p.Enter - p.Keep
	p.Enter = float32(math.Floor(float64(to.EntryMargin()) + lead))
	p.Keep = p.Enter - gap
	return p
}

// Moved returns the line for other event settings.
func (l Line) Moved(from, to schemas.EventSettings) Line {
	l.EntryDB += to.EntryMargin() - from.EntryMargin()
	return l
}
