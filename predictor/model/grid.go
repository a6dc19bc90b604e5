package model

import (
	"time"

	"eshop/processors/episodes"
	"eshop/schemas"
)

const (
	// slowest is the factor by which a UE's report interval must stay below the model's period.
	slowest = 2
	// mostSteps bounds the repeats of one report.
	mostSteps = 32
)

// FitsInterval reports whether reports at this interval can be resampled to the model's period. An unknown one, zero, fits.
// Trees need no resampling, and so fit any.
func (c *Card) FitsInterval(interval time.Duration) bool {
	return c.Forest != nil || interval < slowest*c.Period
}

// Grid resamples one UE's reports, so that the model takes one step a period whenever they come.
// It uses no later report. The zero value is ready.
type Grid struct {
	// Slot is the time on the grid of the last step.
	Slot schemas.Time
	// Stepped is the time of the last report that took a step.
	Stepped schemas.Time
	Serving string
	Begun   bool
}

// Steps returns how often the model is to take a report: not at all if its slot has been taken,
// and more than once for slots that went empty. Without a card, each report is one step.
func (g *Grid) Steps(card *Card, now schemas.Time, serving string, interval time.Duration) int {
	steps, slot := 1, now
	if g.Begun && card != nil && card.FitsInterval(interval) {
		slots := now.Sub(g.Slot).Round(card.Period) / card.Period
		steps = int(min(max(slots, 1), mostSteps))
		// What the model said in the last cell is no use in a new one, so the periods are counted anew
		// from there. That also lets a model that takes over find them without the UE's whole past.
		if serving == g.Serving {
			if slots <= 0 {
				return 0
			}
			slot = g.Slot.Add(slots * card.Period)
		}
	}
	*g = Grid{slot, now, serving, true}
	return steps
}

// Resampler is a Grid that follows the UE's report interval itself, for reports that come from no episodes.Table. The zero value is ready.
type Resampler struct {
	Grid
	episodes.Pace
}

// Next returns the steps for the UE's next report.
func (r *Resampler) Next(card *Card, now schemas.Time, serving string) int {
	r.Observe(now)
	return r.Steps(card, now, serving, r.Interval)
}
