package feed

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"eshop/processors/events"
	"eshop/producers/feed/assemble"
	"eshop/producers/feed/decode"
	"eshop/producers/feed/hints"
	"eshop/producers/feed/reject"
	"eshop/producers/feed/sanity"
	"eshop/producers/skew"
	"eshop/schemas"
)

// furthestAhead is how far a live report's time can be past the clock. One further out would make all that follow it late.
const furthestAhead = 24 * time.Hour

// longestStep is the longest time between two calls that counts as waiting. Over a longer one the reader
// was stalled or cut off, so nothing is known of who was silent.
const longestStep = 2 * time.Second

// maxClosed is how many idle UEs are remembered.
const maxClosed = 1 << 16

// Timing is how a live feed waits.
type Timing struct {
	// Disorder is how long each report waits for earlier ones, and for more of itself.
	Disorder time.Duration
	// Idle is the silence after which a UE is closed.
	Idle time.Duration
}

// Validate checks the ranges.
func (t Timing) Validate() error {
	if t.Disorder < 0 || t.Disorder > time.Minute || t.Idle <= t.Disorder {
		return fmt.Errorf("the disorder must be from 0 to 1m, and the idle time longer, not %s and %s", t.Disorder, t.Idle)
	}
	return nil
}

// Live orders input as it arrives. It reads no clock itself. Each UE is labelled from the
// best source that its own records have shown so far.
type Live struct {
	// OnProblem, if set, is told of each reason not to believe the labels, as the tally is.
	OnProblem func(Problem)
	// SettingsStored is the last message whose settings an earlier reader has passed on.
	SettingsStored uint64

	tally   *Tally
	options Options
	timing  Timing
	stage   string
	hold    time.Duration
	// needsLastReports means that what is made of a report depends on its UE's last.
	needsLastReports bool
	maxUEs           int
	evidence         decode.Evidence
	assembler        assemble.Assembler
	// ues holds the open UEs, by the id that goes on the bus.
	ues map[string]*liveUE
	// closed holds some of the UEs that fell idle, so that a late row for one of them is recognised.
	closed map[string]*liveUE
	// changed holds the UEs whose reports a restart from the last snapshot would get wrong. It is nil before a Restore or a Snapshot.
	changed map[string]*liveUE
	// queue holds what is waiting, in order of arrival.
	queue []*waiting
	// lastReportWait is how long a UE's newest report waits for more of itself, if no later one comes. unfinished are those that do.
	lastReportWait time.Duration
	unfinished     []*waiting
	// restored is the sequence number of the last message that was taken before the snapshot.
	restored uint64
	jumps    skew.Filter[*waiting]
	// assembled is a buffer that each report reuses.
	assembled []schemas.Record
	changes   settingsChanges
	// table is the user's settings table.
	table   map[settingsKey][]*schemas.Record
	match   settingsMatch
	output  liveOutput
	letters []schemas.Reject
	// checked is the uptime at which the checker was last asked, and told lists what it has found.
	checker sanity.Checker
	checked time.Duration
	told    []sanity.Kind

	// Waits are measured in uptime: the time up to counted, without the reader's stalls.
	uptime, swept time.Duration
	counted       time.Time

	// The input in hand.
	now    time.Time
	origin schemas.Origin
	// isParsed means that a Parser has read it, and so has hashed its ids.
	isParsed bool
	messages *decode.MessageDecoder
	reader   *decode.Decoder
	// The mapping is checked once, a few seconds after the first input.
	begun            time.Time
	isMappingChecked bool
	// The table's times are checked once, at the first record.
	areDatesChecked bool
}

// liveUE is where one UE stands. Snapshots hold its exported fields.
type liveUE struct {
	// Last is the last time that was passed on, or -1 before the first.
	Last schemas.Time
	// Reported and Closed say whether a report and a close were passed on at that time.
	Reported, Closed bool
	Evidence         events.Evidence
	Trusted          skew.Stamp
	Overrides        hints.Overrides
	// passed holds the statements of that time.
	passed []byte
	// wasStored is set if the bus already had a record of that time.
	wasStored bool
	// isAsRestored holds while Last is the one from before a restart.
	isAsRestored bool
	// heard is the uptime at which the UE was last heard from.
	heard time.Duration
	// waiting holds what the UE has waiting, in order of time.
	waiting []*waiting
	held    assemble.Held
	// lastBatch is the number of the batch that has the UE's last record.
	lastBatch int
	checked   sanity.UE
}

// waiting is the fragments of one UE at one time.
type waiting struct {
	ue         string
	time       schemas.Time
	statements []byte
	// hasLeft is set once the wait is over.
	hasLeft bool
	rows    int
	origin  schemas.Origin
	// arrived is the uptime at which the rows came.
	arrived time.Duration
	// event is the event that the rows report, or say that the UE is set to report.
	event schemas.Kind
	stamp skew.Stamp
}

// NewLive names the stage in its letters, and counts into the tally.
func NewLive(stage string, options Options, timing Timing, tally *Tally) (*Live, error) {
	l := &Live{options: options, timing: timing, stage: stage, tally: tally, maxUEs: MaxUEs, ues: map[string]*liveUE{}, closed: map[string]*liveUE{}}
	l.changes, l.match = settingsChanges{}, newSettingsMatch(&options)
	l.table = byKey(options.Settings)
	for i := range options.Settings {
		l.checker.ObserveSettings(&options.Settings[i])
	}
	l.assembler.Tally, l.assembler.Memory = l.tally, new(schemas.Arena)
	l.jumps.Pass = l.pass
	l.jumps.Refuse = func(w *waiting, detail string) { l.refuse(w, reject.Errorf(skew.Reason, "%s", detail)) }
	tally.HideIDs(options.Key, nil)
	return l, cmp.Or(options.Validate(), timing.Validate(), l.baseLabelling().Validate())
}

// countUptime brings the uptime up to l.now.
func (l *Live) countUptime() {
	step := l.now.Sub(l.counted)
	if step > 0 && step <= longestStep {
		l.uptime += step
	}
	l.counted = l.now
}

func (l *Live) keep(letter schemas.Reject) error {
	l.letters = append(l.letters, l.options.FinishLetter(letter, l.stage))
	return nil
}

func (l *Live) take(p *assemble.Fragment) error {
	l.countUptime()
	w := &waiting{
		ue: l.options.IDOf(p), time: p.Time, statements: slices.Clone(p.Statements), rows: p.Rows, event: p.Profile.Event(),
		origin: l.origin, arrived: l.uptime, stamp: skew.Stamp{Time: p.Time, Arrived: schemas.TimeOf(l.now)},
	}
	if w.origin.Sequence == 0 {
		w.origin.Line = p.Line
	}
	u := cmp.Or(l.ues[w.ue], l.closed[w.ue])
	switch {
	case p.Time > schemas.TimeOf(l.now.Add(furthestAhead)):
		l.refuse(w, reject.Errorf("from the future", "its time, %s, is more than a day ahead of the clock", p.Time))
		return nil
	case u != nil && (p.Time < u.Last || p.Time == u.Last && u.Closed):
		l.filterLate(u, w, assemble.ForLetter(w.statements, w.ue, w.time))
		return nil
	case l.ues[w.ue] != nil:
	case len(l.ues) >= l.maxUEs:
		l.refuse(w, reject.Errorf("past a limit", "more than %d UEs are live", l.maxUEs))
		return nil
	default:
		u = cmp.Or(u, &liveUE{Last: -1})
		if !p.IsHashed {
			l.checker.ObserveID(p.UE)
		}
		l.ues[w.ue] = u
		delete(l.closed, w.ue)
		l.noteChange(w.ue, u)
	}
	u.heard = l.uptime
	index, found := slices.BinarySearchFunc(u.waiting, p.Time, func(w *waiting, time schemas.Time) int { return cmp.Compare(w.time, time) })
	if found {
		same := u.waiting[index]
		same.statements, same.rows = append(same.statements, p.Statements...), same.rows+p.Rows
		same.event = cmp.Or(same.event, w.event)
		return nil
	} else if index < len(u.waiting) {
		l.tally.Reordered += p.Rows
	}
	u.waiting, l.queue = slices.Insert(u.waiting, index, w), append(l.queue, w)
	return nil
}

func (l *Live) refuse(w *waiting, fault error) {
	l.setAside(w, assemble.ForLetter(w.statements, w.ue, w.time), fault)
}

func (l *Live) setAside(w *waiting, records []schemas.Record, fault error) {
	// This cannot fail, because l.keep only appends to a list.
	_ = l.tally.RejectRecords(w.origin, w.rows, records, fault, l.keep)
}

// Release returns the records that have waited long enough, or all, then the closes of idle UEs; and the dead letters so far.
// All input that arrived before now must have been given to it.
func (l *Live) Release(now time.Time, all bool) ([]*schemas.Batch, []schemas.Reject) {
	l.now = now
	l.passDue(all)
	if all {
		l.jumps.Expire(schemas.MaxTime)
	} else {
		l.jumps.Expire(schemas.TimeOf(now))
	}
	if l.uptime-l.swept >= min(time.Second, l.timing.Idle/4) {
		l.swept = l.uptime
		l.closeSilent(l.timing.Idle)
	}
	l.checkMapping(now, all)
	l.checkLabels(all)
	if l.isMappingChecked && len(l.match.near.found) > 0 {
		l.tally.AddWarnings(l.match.near.warnings("so far, ")...)
	}
	return l.output.take(), l.Letters()
}

// passDue ends the wait of the reports that have waited long enough, or of all.
func (l *Live) passDue(all bool) {
	l.countUptime()
	isDue := func(queue []*waiting, wait time.Duration) bool {
		return len(queue) > 0 && (all || queue[0].hasLeft || l.uptime-queue[0].arrived >= wait)
	}
	for ; isDue(l.queue, l.timing.Disorder); l.queue = l.queue[1:] {
		due := l.queue[0]
		if l.lastReportWait == 0 {
			l.passUpTo(due, 0)
			continue
		}
		l.passUpTo(due, 1)
		if !due.hasLeft {
			l.unfinished = append(l.unfinished, due)
		}
	}
	for ; isDue(l.unfinished, l.lastReportWait); l.unfinished = l.unfinished[1:] {
		l.passUpTo(l.unfinished[0], 0)
	}
}

// Letters returns the dead letters that have not been returned yet.
func (l *Live) Letters() []schemas.Reject {
	letters := l.letters
	l.letters = nil
	return letters
}

func (l *Live) release(u *liveUE, record *schemas.Record) {
	u.lastBatch = l.output.add(record, l.labellingOf(u.Evidence, &u.Overrides), u.lastBatch)
}

// passUpTo ends the wait of a report and of its UE's earlier ones, but spares that many of the UE's newest.
func (l *Live) passUpTo(due *waiting, spared int) {
	for u := l.ues[due.ue]; !due.hasLeft && len(u.waiting) > spared; u.waiting = u.waiting[1:] {
		w := u.waiting[0]
		w.hasLeft = true
		l.jumps.Add(w.ue, &u.Trusted, w, w.stamp)
	}
}

func (l *Live) pass(w *waiting) {
	u := l.ues[w.ue]
	shown := u.Evidence
	l.assembler.Add(w.statements)
	if w.time > u.Last || !u.Reported {
		u.held.Complete(&l.assembler, w.time, l.hold)
	}
	if len(l.assembler.Stated) > 0 && w.time >= u.Last {
		l.releaseOverrides(u, w)
	}
	instant := l.assembler.Instant
	records, fault := l.assembler.Finish(l.assembled[:0], w.ue, w.time)
	l.assembled = records
	switch {
	case fault != nil:
		l.setAside(w, records, fault)
		return
	case w.time > u.Last:
		u.Last, u.Reported, u.Closed, u.passed, u.wasStored = w.time, false, false, w.statements, false
		u.isAsRestored = false
	default:
		offered := len(records)
		records = l.filterLate(u, w, records)
		if len(records) == offered && len(u.passed) < assemble.MaxFragmentBytes {
			u.passed = append(u.passed, w.statements...)
		}
	}
	l.match.observe(records)
	instant.Labelling = l.labellingOf(u.Evidence, &u.Overrides)
	l.checker.Observe(&u.checked, records, &instant)
	l.checkSettingsDates(w.time)
	u.Evidence.Observe(&schemas.Record{Kind: w.event}, l.options.Choices.ChosenEvent())
	for i := range records {
		record := &records[i]
		u.Reported = u.Reported || record.Kind == schemas.KindReport
		u.Closed = record.Kind == schemas.KindClose
		if u.Closed {
			u.Overrides.Expire()
		}
		u.Evidence.Observe(record, l.options.Choices.ChosenEvent())
		l.release(u, record)
	}
	if u.Evidence != shown || u.Closed || l.needsLastReports {
		l.noteChange(w.ue, u)
	}
}

// closeSilent closes the UEs that have not been heard for that long. It sorts them, so that equal input gives equal batches.
func (l *Live) closeSilent(silence time.Duration) {
	var silent []string
	for id, u := range l.ues {
		if len(u.waiting) == 0 && l.uptime-u.heard >= silence && !l.jumps.Holds(id) {
			silent = append(silent, id)
		}
	}
	slices.Sort(silent)
	for _, id := range silent {
		u := l.ues[id]
		delete(l.ues, id)
		delete(l.changes, settingsKey{ue: id})
		u.Overrides.Expire()
		if u.Last < 0 {
			continue
		}
		for other := range l.closed {
			if len(l.closed) < maxClosed {
				break
			}
			delete(l.closed, other)
		}
		l.noteChange(id, u)
		l.closed[id], u.Closed, u.held, u.waiting = u, true, nil, nil
		closing := []schemas.Record{{Kind: schemas.KindClose, UE: id, Time: u.Last}}
		l.checker.Observe(&u.checked, closing, &sanity.Instant{})
		l.release(u, &closing[0])
	}
}

// Oldest is the sequence of the earliest message that has not been passed on in full, or 0.
func (l *Live) Oldest() (oldest uint64) {
	if len(l.queue) > 0 {
		oldest = l.queue[0].origin.Sequence
	}
	for w := range l.jumps.Held {
		if oldest == 0 || w.origin.Sequence < oldest {
			oldest = w.origin.Sequence
		}
	}
	return oldest
}
