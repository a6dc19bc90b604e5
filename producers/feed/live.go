package feed

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"eshop/schemas"
)

// furthestAhead is how far a live report's time can be past the clock. One further out would make all that follow it late.
const furthestAhead = 24 * time.Hour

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

// Live orders input as it arrives. It reads no clock itself. Its labels come from the best source that it has met so far.
type Live struct {
	tally     *Tally
	options   Options
	timing    Timing
	stage     string
	maxUEs    int
	evidence  evidence
	assembler assembler
	ues       map[string]*liveUE // by the id that goes on the bus
	queue     []*waiting         // in order of arrival
	letters   []schemas.Reject
	swept     time.Time

	// The input in hand.
	now      time.Time
	origin   schemas.Origin
	message  *document
	messages *rowReader
}

type liveUE struct {
	Last    schemas.Time // that was passed on; -1 before the first. It is exported for snapshots.
	heard   time.Time
	waiting []*waiting // in order of time
	held    held
}

// waiting is the pieces of one UE at one time.
type waiting struct {
	ue         string
	time       schemas.Time
	statements []byte // nil once passed on
	rows       int
	origin     schemas.Origin
	arrived    time.Time
}

// NewLive names the stage in its letters, and counts into the tally.
func NewLive(stage string, options Options, timing Timing, tally *Tally) (*Live, error) {
	l := &Live{options: options, timing: timing, stage: stage, tally: tally, maxUEs: MaxUEs, ues: map[string]*liveUE{}}
	l.assembler.tally = l.tally
	return l, cmp.Or(options.Validate(), timing.Validate(), l.labelling().Validate())
}

func (l *Live) labelling() schemas.Labelling {
	return l.options.Choices.Apply(l.evidence.supports(l.options.Choices))
}

func (l *Live) newReader(t table, mapping *Mapping, s source) (*rowReader, error) {
	if _, isJSON := t.(*jsonTable); isJSON && mapping.hasPlaceholders() {
		return nil, errors.New("placeholders need all of a JSON file's keys in advance; for live JSON use each, or name every slot")
	}
	layout, err := bind(mapping, t, s, &l.options)
	return &rowReader{layout: layout, table: t, source: s, tally: l.tally, evidence: &l.evidence, take: l.take, reject: l.keep}, err
}

// ExpectMessages must come before Message. It checks that the mapping suits them.
func (l *Live) ExpectMessages() (err error) {
	mapping := l.options.mappingOr(records)
	if mapping.UE == nil {
		return errors.New("messages are in no file, so their mapping needs ue")
	}
	next := func() (document, error) {
		message := l.message
		if l.message = nil; message == nil {
			return document{}, io.EOF
		}
		return *message, nil
	}
	l.messages, err = l.newReader(newJSONTable(next, mapping.Each, nil), mapping, source{})
	if err == nil {
		l.messages.fromBus = true
	}
	return err
}

// Message takes one JSON object, or a list of them.
func (l *Live) Message(data []byte, origin schemas.Origin, now time.Time) error {
	l.now, l.origin, l.message = now, origin, &document{text: string(data), origin: origin}
	_, err := l.messages.next()
	return cmp.Or(err, l.messages.flush())
}

func (l *Live) keep(letter schemas.Reject) error {
	l.letters = append(l.letters, l.options.finish(letter, l.stage))
	return nil
}

func (l *Live) take(p *piece) error {
	w := &waiting{ue: l.options.Key.Hash(p.ue), time: p.time, statements: slices.Clone(p.statements), rows: p.rows, origin: l.origin, arrived: l.now}
	if w.origin.Sequence == 0 {
		w.origin.Line = p.line
	}
	u := l.ues[w.ue]
	switch {
	case p.time > schemas.TimeOf(l.now.Add(furthestAhead)):
		l.refuse(w, faultf("from the future", "its time, %s, is more than a day ahead of the clock", p.time))
		return nil
	case u == nil && len(l.ues) >= l.maxUEs:
		l.refuse(w, faultf("past a limit", "more than %d UEs are live", l.maxUEs))
		return nil
	case u == nil:
		u = &liveUE{Last: -1}
		l.ues[w.ue] = u
	case p.time < u.Last:
		l.refuse(w, faultf("late", "it is %s older than its UE's last; --max-disorder sets how long reports wait for such", u.Last.Sub(p.time)))
		return nil
	}
	u.heard = l.now
	index, found := slices.BinarySearchFunc(u.waiting, p.time, func(w *waiting, time schemas.Time) int { return cmp.Compare(w.time, time) })
	if found {
		same := u.waiting[index]
		same.statements, same.rows = append(same.statements, p.statements...), same.rows+p.rows
		return nil
	} else if index < len(u.waiting) {
		l.tally.Reordered += p.rows
	}
	u.waiting, l.queue = slices.Insert(u.waiting, index, w), append(l.queue, w)
	return nil
}

func (l *Live) refuse(w *waiting, fault error) {
	l.assembler.add(w.statements)
	records, _ := l.assembler.finish(nil, w.ue, w.time)
	l.setAside(w, records[0], fault)
}

func (l *Live) setAside(w *waiting, record schemas.Record, fault error) {
	letter := misplaced(w.origin, record, fault)
	l.tally.reject(&letter, w.rows)
	_ = l.keep(letter) // it only appends
}

// Release returns the records that have waited long enough, or all, then the closes of idle UEs; and the dead letters so far.
func (l *Live) Release(now time.Time, all bool) (*schemas.Batch, []schemas.Reject) {
	batch := &schemas.Batch{Labelling: l.labelling()}
	for ; len(l.queue) > 0 && (all || l.queue[0].statements == nil || now.Sub(l.queue[0].arrived) >= l.timing.Disorder); l.queue = l.queue[1:] {
		due := l.queue[0]
		for u := l.ues[due.ue]; due.statements != nil; u.waiting = u.waiting[1:] {
			batch.Records = l.pass(batch.Records, u, u.waiting[0])
		}
	}
	if now.Sub(l.swept) >= min(time.Second, l.timing.Idle/4) {
		l.swept, batch.Records = now, l.closeIdle(batch.Records, now.Add(-l.timing.Idle))
	}
	letters := l.letters
	l.letters = nil
	return batch, letters
}

func (l *Live) pass(records []schemas.Record, u *liveUE, w *waiting) []schemas.Record {
	l.assembler.add(w.statements)
	more, fault := l.assembler.finish(records, w.ue, w.time)
	if w.statements = nil; fault != nil {
		l.setAside(w, more[len(records)], fault)
		return records
	}
	u.Last = w.time
	u.held.complete(&more[len(records)], l.options.hold())
	return more
}

// closeIdle closes the UEs that have not been heard since that time.
func (l *Live) closeIdle(records []schemas.Record, since time.Time) []schemas.Record {
	for id, u := range l.ues {
		if len(u.waiting) == 0 && !u.heard.After(since) {
			if delete(l.ues, id); u.Last >= 0 {
				records = append(records, schemas.Record{Kind: schemas.KindClose, UE: id, Time: u.Last})
			}
		}
	}
	return records
}

// Oldest is the sequence of the earliest message that has not been passed on in full, or 0.
func (l *Live) Oldest() uint64 {
	if len(l.queue) == 0 {
		return 0
	}
	return l.queue[0].origin.Sequence
}

// liveState is what a restart must not forget: whom to close, and how to label.
type liveState struct {
	UEs        map[string]*liveUE
	Events     map[schemas.Kind]schemas.Labelling
	HasServing bool
}

// Snapshot leaves out what is waiting, which is read again from Oldest.
func (l *Live) Snapshot() ([]byte, error) {
	var snapshot bytes.Buffer
	err := gob.NewEncoder(&snapshot).Encode(liveState{l.ues, l.evidence.events, l.evidence.hasServing})
	return snapshot.Bytes(), err
}

// Restore counts every UE as heard just now.
func (l *Live) Restore(snapshot []byte, now time.Time) error {
	state := liveState{UEs: l.ues}
	err := gob.NewDecoder(bytes.NewReader(snapshot)).Decode(&state)
	for _, u := range l.ues {
		u.heard = now
	}
	l.evidence.events, l.evidence.hasServing = state.Events, state.HasServing
	return err
}
