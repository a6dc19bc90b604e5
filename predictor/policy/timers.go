package policy

import (
	"math"
	"slices"
	"time"

	"eshop/processors/events"
	"eshop/schemas"
)

// paperPeriod is the paper's report period, and also its time-to-trigger.
const paperPeriod = 40 * time.Millisecond

// A lead is taken to grow by about 1 dB in one such period; on the paper's circle, the antenna patterns alone give 0.8 dB.
// Further ahead than a few periods, fading makes any such guess worthless, and the rule would hold every neighbour.
const (
	dbPerPeriod  = 1
	maxAllowance = 6
)

// Timers follows a UE's time-to-trigger timers from the outside (TS 38.331 clause 5.5.4.1). The zero value is ready.
type Timers struct {
	Serving string
	Running []Timer
}

// Timer has run since a neighbour's lead reached the rule's threshold.
type Timer struct {
	Cell  string
	Since schemas.Time
	// Length is its time-to-trigger. Another one starts it again (TS 38.331 clause 5.5.2.7).
	Length time.Duration
}

// Urgencies returns what the rule makes of each candidate under a point whose signal is Lead.
//
// A target must be asked for one preparation and one report interval before its A3 report. Where the time-to-trigger is
// longer than that, the rule waits out the difference, as most excursions end before it does. Where it is shorter, the
// rule must act before the condition holds, by an allowance that grows with the time that is lacking.
func (t *Timers) Urgencies(point Point, seen *Observation, preparation time.Duration, holds *Holds) (urgencies [events.Ranks]float32) {
	if t.Serving != seen.Serving {
		t.Serving, t.Running = seen.Serving, t.Running[:0]
	}
	notice := Notice(preparation, seen.Interval)
	included := point.includedDB(seen.Settings, notice)
	var running [events.Ranks]Timer
	count := 0
	for rank, cell := range seen.Neighbours[:seen.Count] {
		timeToTrigger := seen.TimesToTrigger[rank]
		urgencies[rank] = seen.Leads[rank] + allowance(notice-timeToTrigger) - included
		if timeToTrigger <= notice || urgencies[rank] < point.Enter {
			continue
		}
		timer := Timer{cell, seen.Time, timeToTrigger}
		index := slices.IndexFunc(t.Running, func(earlier Timer) bool { return earlier.Cell == cell })
		if index >= 0 && t.Running[index].Length == timeToTrigger {
			timer = t.Running[index]
		}
		running[count] = timer
		count++
		if seen.Time.Sub(timer.Since) < timeToTrigger-notice && !holds.Has(cell) {
			urgencies[rank] = -math.MaxFloat32
		}
	}
	t.Running = append(t.Running[:0], running[:count]...)
	return urgencies
}

// NoticeClasses is how many ranges of notice can each have a threshold of their own.
const NoticeClasses = 5

// NoticeClass sorts a notice into up to 100, 200, 400 or 800 ms, or more.
func NoticeClass(preparation, interval time.Duration) (class int) {
	notice := Notice(preparation, interval)
	for limit := 100 * time.Millisecond; notice > limit && class < NoticeClasses-1; limit *= 2 {
		class++
	}
	return class
}

// Notice is how long before an A3 report its target must be asked for, as waiting for another report would be too late.
func Notice(preparation, interval time.Duration) time.Duration {
	return preparation + max(interval, paperPeriod)
}

// includedDB is the allowance that the point's threshold was set with.
func (p Point) includedDB(settings schemas.EventSettings, notice time.Duration) float32 {
	if p.IsFixed {
		return allowance(notice - paperPeriod)
	}
	// Levels come in whole dB, so a threshold between two of them would act as the higher.
	_, fraction := math.Modf(float64(settings.EntryMargin()))
	return allowance(DefaultPreparation) - float32(math.Abs(fraction))
}

// MarginDB is the margin at which a rule prepares, or starts its timer, under those conditions.
func (p Point) MarginDB(settings schemas.EventSettings, preparation, interval time.Duration) float32 {
	if p.Signal != Lead {
		return p.Enter
	}
	notice := Notice(preparation, interval)
	return settings.EntryMargin() + p.Enter + p.includedDB(settings, notice) - allowance(notice-settings.TimeToTrigger)
}

// allowance is in whole dB, as reported levels are. It rounds up, but not for a jitter in the report interval.
func allowance(lacking time.Duration) float32 {
	const jitter = 0.1
	periods := lacking.Seconds() / paperPeriod.Seconds()
	return float32(min(max(math.Ceil(dbPerPeriod*periods-jitter), 0), maxAllowance))
}
