// Package events is the UE's side of TS 38.331 clause 5.5: the layer-3 filter and the A3 event.
// The simulator and the labeller share it. It is pure and imports only schemas.
package events

import (
	"slices"
	"time"

	"eshop/schemas"
)

// A3 watches one UE's neighbours for "neighbour becomes offset better than serving"
// (TS 38.331 clause 5.5.4.4). The zero value is ready. Fields are exported for snapshots.
type A3 struct {
	Serving string
	Watches []Watch
}

// Watch is a neighbour that has entered the condition and not yet left it.
type Watch struct {
	Cell      string
	RSRP      float32
	Triggered bool // already reported; it must leave before it can be reported again
	Timing    bool // the time-to-trigger is running: to enter, or if Triggered to leave
	Since     schemas.Time
	Deadline  schemas.Time
}

// Measure tests the conditions on a new sample. Values hold until the next one.
func (m *A3) Measure(now schemas.Time, serving string, cells []schemas.Cell, settings schemas.Labelling) {
	if serving != m.Serving {
		m.Serving, m.Watches = serving, m.Watches[:0]
	}
	bar := Level(cells, serving) + settings.OffsetDB
	enters := func(level float32) bool { return level-settings.HysteresisDB > bar } // inequality A3-1
	leaves := func(level float32) bool { return level+settings.HysteresisDB < bar } // inequality A3-2

	kept := m.Watches[:0]
	for _, watch := range m.Watches {
		watch.RSRP = Level(cells, watch.Cell)
		switch {
		case !watch.Triggered && !enters(watch.RSRP):
			continue // an aborted T0
		case watch.Triggered && watch.Timing && watch.Deadline < now:
			continue // it left between two samples
		case watch.Triggered && !leaves(watch.RSRP):
			watch.Timing = false
		case !watch.Timing:
			watch.start(now, settings.TimeToTrigger)
		}
		kept = append(kept, watch)
	}
	m.Watches = kept

	for i := range cells {
		cell := &cells[i]
		if cell.ID == serving || !enters(cell.RSRP) || slices.ContainsFunc(m.Watches, func(w Watch) bool { return w.Cell == cell.ID }) {
			continue
		}
		watch := Watch{Cell: cell.ID, RSRP: cell.RSRP}
		watch.start(now, settings.TimeToTrigger)
		m.Watches = append(m.Watches, watch)
	}
}

// Expire returns the A3 report whose time-to-trigger ran out first, at or before now; of several at
// once, the strongest cell's. A sample at a timer's very instant is to be measured before this call.
func (m *A3) Expire(now schemas.Time) (schemas.Handover, bool) {
	var first *Watch
	for i := range m.Watches {
		watch := &m.Watches[i]
		if watch.Triggered || watch.Deadline > now {
			continue
		}
		if first == nil || watch.Deadline < first.Deadline || watch.Deadline == first.Deadline && watch.RSRP > first.RSRP {
			first = watch
		}
	}
	if first == nil {
		return schemas.Handover{}, false
	}
	first.Triggered, first.Timing = true, false
	return schemas.Handover{T0: first.Since, A3: first.Deadline, Target: first.Cell}, true
}

func (w *Watch) start(now schemas.Time, timeToTrigger time.Duration) {
	w.Timing, w.Since, w.Deadline = true, now, now.Add(timeToTrigger)
}
