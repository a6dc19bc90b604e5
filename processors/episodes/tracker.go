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
	// firstGap applies while the UE's interval is still unknown.
	firstGap = 30 * time.Second
)

// repeatWindow is how soon an A3 report for the same cell counts as the UE repeating itself
// (reportAmount, TS 38.331 clause 5.5.5.1), and not as a new attempt.
const repeatWindow = 1100 * time.Millisecond

// never is earlier than any valid time.
const never schemas.Time = -1

// Pace follows a UE's usual report interval, using only reports so far.
type Pace struct {
	// Interval is zero until the second report.
	Interval time.Duration
	Latest   schemas.Time
	Begun    bool
}

// Observe takes the next report's time.
func (p *Pace) Observe(now schemas.Time) {
	step := now.Sub(p.Latest)
	if p.Begun && p.Interval == 0 {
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
	// Carrier is the serving cell's, as of the last report.
	Carrier string
	// Previous is the cell before Serving.
	Previous string
	// Awaited is the last A3 report, until a report shows that the UE has left its cell.
	Awaited Handover
	// Inferred is the last handover that no A3 report told of.
	Inferred Handover
}

// Handover is a handover and the cell that it leaves.
type Handover struct {
	schemas.Handover
	From string
}

func (h *Handover) isRepeatedBy(event *schemas.Record, last schemas.Time) bool {
	return event.Target == h.Target && event.Time.Sub(last) <= repeatWindow
}

func newTracker() Tracker {
	return Tracker{Last: never, LastReport: never, LastA3: never, LastHandover: never}
}

func (t *Tracker) isLate(record *schemas.Record, in scope) bool {
	return record.Time < t.Last ||
		record.Kind == schemas.KindReport && record.Time == t.LastReport ||
		record.Time == t.LastA3 && t.isEventReport(record, in) ||
		record.Kind == schemas.KindHandover && record.Time == t.LastHandover && record.Target == t.Serving
}

// isEventReport reports whether the record is one of the event that is in force in the cell that the UE would leave.
func (t *Tracker) isEventReport(record *schemas.Record, in scope) bool {
	return in.criteria(t.leaving(record), record.Time).Event.IsReportedBy(record.Kind)
}

// leaving returns the cell that an event takes the UE out of.
func (t *Tracker) leaving(event *schemas.Record) string {
	switch {
	case event.Serving != "" && event.Serving != event.Target && t.Serving != "":
		return event.Serving
	case t.Serving == event.Target: // With coarse times, the new cell's first report comes first.
		return t.Previous
	}
	return t.Serving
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
func (t *Tracker) observe(record *schemas.Record, in scope) (found Handover, ok bool) {
	t.Last = record.Time
	source := in.labelling.Source
	switch record.Kind {
	case schemas.KindA3, schemas.KindA5:
		if !t.isEventReport(record, in) {
			break
		}
		isRepeat := t.Awaited.isRepeatedBy(record, t.LastA3) || t.Inferred.isRepeatedBy(record, t.Inferred.A3)
		t.LastA3 = record.Time
		if source == schemas.FromA3 {
			ok = !isRepeat
			found = in.handover(t.leaving(record), record.Target, record.Time)
			t.Awaited, t.Inferred = found, Handover{}
			// The target is taken to serve the UE until a report says otherwise.
			t.serve(record.Target)
		}
	case schemas.KindHandover:
		t.LastHandover = record.Time
		ok = source == schemas.FromServing && record.Target != t.Serving && record.Target != t.Awaited.Target
		found = in.handover(t.leaving(record), record.Target, record.Time)
		t.Awaited = Handover{}
		t.serve(record.Target)
	default:
		if source == schemas.FromMachine {
			// Strictly earlier: a timer that ends at this very report waits for its measurements.
			found, ok = t.expire(record.Time-1, in)
		} else if source == schemas.FromServing && t.isChange(record.Serving) {
			found, ok = in.handover(t.Serving, record.Serving, record.Time), true
		}
		t.measure(record, in)
	}
	if ok && source != schemas.FromA3 {
		t.Inferred = found // A live UE's first A3 report may yet tell of it.
	}
	return found, ok
}

// handover is one that was reported at that time. Its T0 goes by the time-to-trigger of the cell that the UE leaves.
func (s scope) handover(from, target string, reported schemas.Time) Handover {
	criteria := s.criteria(from, reported)
	return Handover{From: from, Handover: schemas.Handover{
		T0: reported.Add(-criteria.PairOf(target).TimeToTrigger), A3: reported, Target: target,
		Event: criteria.Event, OffsetDB: criteria.OffsetDB, HysteresisDB: criteria.HysteresisDB,
	}}
}

// isChange reports whether the cell shows a handover that no A3 report has told of.
func (t *Tracker) isChange(cell string) bool {
	return t.Serving != "" && !slices.Contains([]string{"", t.Serving, t.Awaited.From, t.Awaited.Target}, cell)
}

func (t *Tracker) measure(report *schemas.Record, in scope) {
	t.Observe(report.Time)
	t.LastReport = report.Time
	t.serve(report.Serving)
	if report.Serving != "" && report.Serving != t.Awaited.From {
		t.Awaited = Handover{}
	}
	// A UE starts in its best cell. Where changes are the labels, a wrong guess would become one.
	if t.Serving == "" && in.labelling.Source != schemas.FromServing && len(report.Cells) > 0 {
		strongest := events.Strongest(report.Cells)
		t.serve(strongest.ID)
		t.Carrier = strongest.Carrier
	}
	if report.ServingCarrier != "" {
		t.Carrier = report.ServingCarrier
	} else {
		t.Carrier = events.CarrierOf(report.Cells, t.Serving, t.Carrier)
	}
	if in.labelling.Source == schemas.FromMachine {
		criteria := in.criteria(t.Serving, report.Time)
		in.candidates.Reset()
		cells := in.candidates.Of(report.Cells, events.Serving{Cell: t.Serving, Carrier: t.Carrier}, criteria, 0)
		t.Machine.Measure(report.Time, t.Serving, cells, new(events.ConfigUnder(criteria)))
	}
}

func (t *Tracker) expire(now schemas.Time, in scope) (Handover, bool) {
	if t.Machine.Deadline() > now {
		return Handover{}, false
	}
	report, ok := t.Machine.Next(now, new(events.ConfigUnder(in.criteria(t.Serving, t.LastReport))))
	if !ok {
		return Handover{}, false
	}
	found := in.handover(t.Serving, report.Cell, report.Time)
	found.T0 = report.Since
	t.serve(report.Cell)
	t.Awaited = found
	return found, true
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
