package events

import (
	"slices"

	"eshop/schemas"
)

// Machine watches one UE's cells for one event (clause 5.5.4.1). The zero value is ready.
//
// Timers may run out between samples. So take the reports that are due before a sample, then Measure,
// then take those due at its very instant.
type Machine struct {
	Serving string
	Watches []Watch
	// Repeat is when the next periodic report is due, or zero if none is.
	Repeat schemas.Time
}

// Watch is a cell that has entered the condition and not yet left it.
type Watch struct {
	Cell string
	RSRP float32
	// Triggered means that the cell has been reported. It must leave before it can be reported again.
	Triggered bool
	// Timing means that the time-to-trigger is running: for entering, or for leaving if the cell is Triggered.
	Timing   bool
	Since    schemas.Time
	Deadline schemas.Time
}

// Cause is why a report is sent.
type Cause int

// The causes.
const (
	Entered Cause = iota
	Repeated
	Left
)

// Report is a measurement report's occasion.
type Report struct {
	Cause Cause
	// Cell is the cell that is reported. For A1 and A2, that is the serving cell.
	Cell string
	// Since is T0, the time when the condition began to hold.
	Since schemas.Time
	Time  schemas.Time
}

// Measure tests the conditions on a new sample. Values hold until the next one.
func (m *Machine) Measure(now schemas.Time, serving string, cells []schemas.Cell, config *Config) {
	if serving != m.Serving {
		*m = Machine{Serving: serving, Watches: m.Watches[:0]}
	}
	own, kept := Level(cells, serving), m.Watches[:0]
	for _, watch := range m.Watches {
		watch.RSRP = Level(cells, watch.Cell)
		excess := config.excess(serving, own, watch.Cell, watch.RSRP)
		timeToTrigger := config.timeToTrigger(watch.Cell)
		// A new configuration resets the timer (clause 5.5.2.7).
		isReconfigured := watch.Deadline != watch.Since.Add(timeToTrigger)
		switch {
		case !watch.Triggered && excess <= config.HysteresisDB:
			continue // The condition lapsed before it was reported, so this T0 is aborted.
		case watch.Triggered && excess >= -config.HysteresisDB:
			watch.Timing = false
		case !watch.Timing || isReconfigured:
			watch.Timing, watch.Since, watch.Deadline = true, now, now.Add(timeToTrigger)
		}
		kept = append(kept, watch)
	}
	m.Watches = kept

	enter := func(cell string, level float32) {
		if !slices.ContainsFunc(m.Watches, func(w Watch) bool { return w.Cell == cell }) {
			m.Watches = append(m.Watches, Watch{Cell: cell, RSRP: level, Timing: true, Since: now, Deadline: now.Add(config.timeToTrigger(cell))})
		}
	}
	if config.Kind <= A2 {
		if config.excess(serving, own, serving, own) > config.HysteresisDB {
			enter(serving, own)
		}
		return
	}
	for i := range cells {
		cell := &cells[i]
		if config.excess(serving, own, cell.ID, cell.RSRP) > config.HysteresisDB && cell.ID != serving {
			enter(cell.ID, cell.RSRP)
		}
	}
}

// Deadline is when the next timer runs out, or schemas.MaxTime.
func (m *Machine) Deadline() schemas.Time {
	deadline := schemas.MaxTime
	if m.Repeat != 0 {
		deadline = m.Repeat
	}
	for i := range m.Watches {
		if m.Watches[i].Timing {
			deadline = min(deadline, m.Watches[i].Deadline)
		}
	}
	return deadline
}

// Entering reports whether a time-to-trigger is running towards a report.
func (m *Machine) Entering() bool {
	return slices.ContainsFunc(m.Watches, func(w Watch) bool { return !w.Triggered })
}

// Next returns the earliest report that is due at or before now. Of several at once, the strongest
// cell's comes first, and a repeat last.
func (m *Machine) Next(now schemas.Time, config *Config) (Report, bool) {
	for due := m.Deadline(); due <= now; due = m.Deadline() {
		cause, index := Entered, m.strongest(func(w *Watch) bool { return w.Timing && w.Deadline == due })
		if index < 0 {
			cause, index = Repeated, m.strongest(isTriggered)
		} else if m.Watches[index].Triggered {
			cause = Left
		}
		watch := &m.Watches[index]
		report := Report{cause, watch.Cell, watch.Since, due}
		switch cause {
		case Entered:
			watch.Triggered, watch.Timing = true, false
		case Left:
			m.Watches = slices.Delete(m.Watches, index, index+1)
		case Repeated:
		}
		sent := cause != Left || config.ReportOnLeave
		if config.ReportInterval == 0 || m.strongest(isTriggered) < 0 {
			m.Repeat = 0
		} else if sent {
			// Sending a report restarts the periodic timer (clause 5.5.5.1).
			m.Repeat = due.Add(config.ReportInterval)
		}
		if sent {
			return report, true
		}
	}
	return Report{}, false
}

func isTriggered(w *Watch) bool { return w.Triggered }

// strongest returns the index of the strongest of the chosen watches, or -1.
func (m *Machine) strongest(chosen func(*Watch) bool) int {
	best := -1
	for i := range m.Watches {
		if chosen(&m.Watches[i]) && (best < 0 || m.Watches[i].RSRP > m.Watches[best].RSRP) {
			best = i
		}
	}
	return best
}
