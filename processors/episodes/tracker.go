package episodes

import (
	"slices"
	"time"

	"eshop/processors/events"
	"eshop/schemas"
)

// When the stream sets no maximum gap, an episode ends after gapIntervals of the UE's usual interval.
const (
	gapIntervals = 10
	shortestGap  = time.Second
	firstGap     = 30 * time.Second // while the interval is still unknown
)

// repeatWindow is how soon an A3 report for the same cell counts as the UE repeating itself
// (reportAmount, TS 38.331 clause 5.5.5.1), and not as a new attempt.
const repeatWindow = 1100 * time.Millisecond

// never is earlier than any valid time.
const never schemas.Time = -1

// Pace follows a UE's usual report interval, using only reports so far.
type Pace struct {
	Interval time.Duration // zero until the second report
	Latest   schemas.Time
	Begun    bool
}

// Observe takes the next report's time.
func (p *Pace) Observe(now schemas.Time) {
	if step := now.Sub(p.Latest); p.Begun && p.Interval == 0 {
		p.Interval = step
	} else if p.Begun {
		p.Interval += (step - p.Interval) / 8
	}
	p.Latest, p.Begun = now, true
}

// Tracker is what every stage must know of one UE: its order, its serving cell and its handovers.
type Tracker struct {
	Pace
	Serving                                string
	Last, LastReport, LastA3, LastHandover schemas.Time
	Machine                                events.Machine
	// Previous is the cell before Serving.
	Previous string
	// Awaited is the last A3 report, until a report shows that the UE has left its cell.
	Awaited Handover
}

// Handover is a handover and the cell that it leaves.
type Handover struct {
	schemas.Handover
	From string
}

func newTracker() Tracker {
	return Tracker{Last: never, LastReport: never, LastA3: never, LastHandover: never}
}

func (t *Tracker) isLate(record *schemas.Record, event schemas.Event) bool {
	return record.Time < t.Last ||
		record.Kind == schemas.KindReport && record.Time == t.LastReport ||
		record.Kind == event.Kind() && record.Time == t.LastA3 ||
		record.Kind == schemas.KindHandover && record.Time == t.LastHandover && record.Target == t.Serving
}

func (t *Tracker) isAfterGap(now schemas.Time, maxGap time.Duration) bool {
	switch {
	case maxGap > 0:
	case t.Interval == 0:
		maxGap = firstGap
	default:
		maxGap = max(shortestGap, gapIntervals*t.Interval)
	}
	return t.Last != never && now.Sub(t.Last) > maxGap
}

// observe takes a report or event in order, and returns the handover that it shows to have happened.
func (t *Tracker) observe(record *schemas.Record, labelling schemas.Labelling) (found Handover, ok bool) {
	t.Last = record.Time
	reported := func(target string) Handover {
		at := record.Time
		return Handover{schemas.Handover{T0: at.Add(-labelling.TimeToTrigger), A3: at, Target: target, Event: labelling.Event}, t.Serving}
	}
	switch record.Kind {
	case schemas.KindA3, schemas.KindA5:
		if record.Kind != labelling.Event.Kind() {
			break
		}
		sinceLast := record.Time.Sub(max(t.LastA3, t.Awaited.A3))
		if t.LastA3 = record.Time; labelling.Source == schemas.FromA3 {
			found, ok = t.event(reported(record.Target), record.Serving), record.Target != t.Awaited.Target || sinceLast > repeatWindow
			t.Awaited = found
		}
	case schemas.KindHandover:
		t.LastHandover = record.Time
		ok = labelling.Source == schemas.FromServing && record.Target != t.Serving && record.Target != t.Awaited.Target
		found, t.Awaited = t.event(reported(record.Target), record.Serving), Handover{}
	default:
		if labelling.Source == schemas.FromMachine {
			// Strictly earlier: a timer that ends at this very report waits for its measurements.
			found, ok = t.expire(record.Time-1, labelling)
		} else {
			found, ok = reported(record.Serving), t.isChange(record.Serving, labelling)
		}
		t.measure(record, labelling)
	}
	return found, ok
}

// event moves the UE to the target, until a report says otherwise, and finds the cell that it leaves.
func (t *Tracker) event(handover Handover, stated string) Handover {
	if stated != "" && stated != handover.Target && t.Serving != "" {
		handover.From = stated
	}
	if handover.From == handover.Target { // with coarse times, the new cell's first report comes first
		handover.From = t.Previous
	}
	t.serve(handover.Target)
	return handover
}

// isChange reports whether the cell shows a handover that no A3 report has told of.
func (t *Tracker) isChange(cell string, labelling schemas.Labelling) bool {
	return labelling.Source == schemas.FromServing && t.Serving != "" &&
		!slices.Contains([]string{"", t.Serving, t.Awaited.From, t.Awaited.Target}, cell)
}

func (t *Tracker) measure(report *schemas.Record, labelling schemas.Labelling) {
	t.Observe(report.Time)
	t.LastReport = report.Time
	t.serve(report.Serving)
	if report.Serving != "" && report.Serving != t.Awaited.From {
		t.Awaited = Handover{}
	}
	// A UE starts in its best cell. Where changes are the labels, a wrong guess would become one.
	if t.Serving == "" && labelling.Source != schemas.FromServing && len(report.Cells) > 0 {
		t.serve(events.Strongest(report.Cells).ID)
	}
	if labelling.Source == schemas.FromMachine {
		t.Machine.Measure(report.Time, t.Serving, report.Cells, new(events.ConfigOf(labelling)))
	}
}

func (t *Tracker) expire(now schemas.Time, labelling schemas.Labelling) (Handover, bool) {
	report, ok := t.Machine.Next(now, new(events.ConfigOf(labelling)))
	found := Handover{schemas.Handover{T0: report.Since, A3: report.Time, Target: report.Cell, Event: labelling.Event}, t.Serving}
	if ok {
		t.serve(report.Cell)
		t.Awaited = found
	}
	return found, ok
}

// leaveMachine is for a live UE whose record has shown a better source of labels than the event machine.
func (t *Tracker) leaveMachine(record *schemas.Record) {
	t.Machine = events.Machine{}
	if record.Kind == schemas.KindReport && record.Serving != "" {
		// The cell so far was a guess, so a report that names another is no handover.
		t.Serving, t.Awaited = "", Handover{}
	}
}

func (t *Tracker) serve(cell string) {
	if cell != "" && cell != t.Serving {
		t.Previous, t.Serving = t.Serving, cell
	}
}
