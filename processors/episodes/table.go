// Package episodes turns one partition's records into each UE's episodes: ordered reports with a
// serving cell, and handovers from the stream's label source. The labeller and the predictor both
// stand on it, so they cannot disagree about a feed. It is pure, and imports schemas and events.
package episodes

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"maps"
	"slices"
	"time"

	"eshop/schemas"
)

// usualMemory is how many departed UEs a table remembers, to recognise records that are sent again.
const usualMemory = 1 << 11

// Report is a report with what the episode so far adds to it.
type Report struct {
	UE       string
	Time     schemas.Time
	Serving  string // the feed's, or derived; empty only while nothing tells
	Cells    []schemas.Cell
	Interval time.Duration // the UE's usual one; zero at an episode's first report
	Event    schemas.Event
}

// Visitor is told of each episode, and keeps its own state S for it. Every episode begins with a report.
type Visitor[S any] interface {
	Report(state *S, report Report)
	// Handover comes before any report that is later than its A3 time.
	Handover(state *S, handover Handover)
	// End is called on a close marker, and when the UE's next record shows a gap.
	End(state *S)
}

// Table holds one partition's UEs. Fields are exported for snapshots, which S must be fit for too.
type Table[S any] struct {
	Live       map[string]*UE[S]
	Departures []Departure // oldest first
	// Memory is how many departures it keeps.
	Memory int
	closed map[string]schemas.Time // each departed UE's last record
}

// UE is one live UE.
type UE[S any] struct {
	Tracker Tracker
	State   *S // nil until the episode's first report
	// Labelling is what its episode began under, for a close marker that no producer sends.
	Labelling schemas.Labelling
	isIdle    bool // since the last call of Idle
}

// Departure is a UE's close.
type Departure struct {
	UE   string
	Last schemas.Time
}

// NewTable returns an empty table.
func NewTable[S any]() *Table[S] {
	return &Table[S]{Live: map[string]*UE[S]{}, Memory: usualMemory, closed: map[string]schemas.Time{}}
}

// Walk shows the batch to the visitor, and returns the records that were no newer than their UE's last.
func (t *Table[S]) Walk(batch *schemas.Batch, visitor Visitor[S]) (late []schemas.Record) {
	for i := range batch.Records {
		record := &batch.Records[i]
		if record.Kind == schemas.KindClose {
			t.close(record, batch.Labelling, visitor)
			continue
		}
		ue := t.admit(record, batch.Labelling.Event)
		if ue == nil {
			late = append(late, *record)
			continue
		}
		if ue.Tracker.isAfterGap(record.Time, batch.Labelling.MaxGap) {
			ue.end(batch.Labelling, visitor)
		}
		ue.observe(record, batch.Labelling, visitor)
	}
	return late
}

// admit returns the record's UE, or nil if the record is late.
func (t *Table[S]) admit(record *schemas.Record, event schemas.Event) *UE[S] {
	if ue, ok := t.Live[record.UE]; ok {
		if ue.Tracker.isLate(record, event) {
			return nil
		}
		return ue
	}
	if last, ok := t.closed[record.UE]; ok && record.Time <= last {
		return nil
	}
	ue := &UE[S]{Tracker: newTracker()}
	t.Live[record.UE] = ue
	return ue
}

func (t *Table[S]) close(marker *schemas.Record, labelling schemas.Labelling, visitor Visitor[S]) {
	ue, ok := t.Live[marker.UE]
	if !ok || marker.Time < ue.Tracker.Last {
		return
	}
	departure := Departure{marker.UE, ue.Tracker.Last}
	ue.end(labelling, visitor)
	delete(t.Live, marker.UE)
	t.closed[departure.UE], t.Departures = departure.Last, append(t.Departures, departure)
	if len(t.Departures) > t.Memory {
		if oldest := t.Departures[0]; t.closed[oldest.UE] == oldest.Last {
			delete(t.closed, oldest.UE)
		}
		t.Departures = t.Departures[1:]
	}
}

func (ue *UE[S]) observe(record *schemas.Record, labelling schemas.Labelling, visitor Visitor[S]) {
	if ue.isIdle = false; ue.State == nil {
		ue.Labelling = labelling
	}
	if handover, ok := ue.Tracker.observe(record, labelling); ok && ue.State != nil {
		visitor.Handover(ue.State, handover)
	}
	if record.Kind != schemas.KindReport {
		return
	}
	if ue.State == nil {
		ue.State = new(S)
	}
	visitor.Report(ue.State, Report{record.UE, record.Time, ue.Tracker.Serving, record.Cells, ue.Tracker.Interval, labelling.Event})
}

func (ue *UE[S]) end(labelling schemas.Labelling, visitor Visitor[S]) {
	if ue.State != nil {
		if handover, ok := ue.Tracker.expire(ue.Tracker.Last, labelling); ok {
			visitor.Handover(ue.State, handover)
		}
		visitor.End(ue.State)
	}
	*ue = UE[S]{Tracker: newTracker()}
}

// Idle implements stage.Closer. It changes nothing that a visitor sees.
func (t *Table[S]) Idle() []*schemas.Batch {
	batches := map[schemas.Labelling]*schemas.Batch{}
	for id, ue := range t.Live {
		if ue.isIdle {
			batch := cmp.Or(batches[ue.Labelling], &schemas.Batch{Labelling: ue.Labelling})
			batch.Records, batches[ue.Labelling] = append(batch.Records, schemas.Record{Kind: schemas.KindClose, UE: id, Time: ue.Tracker.Last}), batch
		}
		ue.isIdle = true
	}
	return slices.Collect(maps.Values(batches))
}

// Snapshot encodes the table and every UE's state.
func (t *Table[S]) Snapshot() ([]byte, error) {
	var snapshot bytes.Buffer
	err := gob.NewEncoder(&snapshot).Encode(t)
	return snapshot.Bytes(), err
}

// Restore fills an empty table from a snapshot.
func (t *Table[S]) Restore(snapshot []byte) error {
	err := gob.NewDecoder(bytes.NewReader(snapshot)).Decode(t)
	for _, departure := range t.Departures {
		t.closed[departure.UE] = departure.Last
	}
	return err
}
