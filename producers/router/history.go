package router

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"maps"
	"slices"

	"eshop/processors/episodes"
	"eshop/schemas"
)

// maxSpans bounds what is remembered of one UE. Past it, the oldest two spans become one.
const maxSpans = 32

// history is a stage that remembers where each UE stands, as every stage does, and also the times that its episodes covered.
type history struct {
	*episodes.Table[bool]
	spans map[string][]span
}

// span runs from an episode's first report to its last.
type span struct{ First, Last schemas.Time }

func newHistory(memory int) history {
	table := episodes.NewTable[bool]()
	table.Memory = memory
	return history{table, map[string][]span{}}
}

// lacks reports whether the UE surely has no report at that time.
func (h history) lacks(ue string, at schemas.Time) bool {
	return !slices.ContainsFunc(h.spans[ue], func(s span) bool { return s.First <= at && at <= s.Last })
}

// Handle leaves late records for the other stages to tell of.
func (h history) Handle(batch *schemas.Batch) (struct{}, []schemas.Record) {
	h.Walk(batch, h)
	return struct{}{}, nil
}

func (h history) Report(hasBegun *bool, report episodes.Report) {
	spans := h.spans[report.UE]
	if *hasBegun && len(spans) > 0 {
		spans[len(spans)-1].Last = report.Time
		return
	}
	*hasBegun = true
	if len(spans) == maxSpans {
		spans[1].First = spans[0].First
		spans = spans[1:]
	}
	h.spans[report.UE] = append(spans, span{report.Time, report.Time})
	if len(h.spans) > 2*(h.Memory+len(h.Live)) {
		h.forgetDeparted()
	}
}

func (history) Handover(*bool, episodes.Handover) {}
func (history) End(*bool)                         {}

// forgetDeparted drops the spans of the UEs that the table has forgotten.
func (h history) forgetDeparted() {
	maps.DeleteFunc(h.spans, func(ue string, _ []span) bool { return !h.Knows(ue) })
}

// spansTrailer ends a snapshot that has the spans after the table, and then the table's length. A first release's has the table alone.
const spansTrailer = "eshop.spans"

func (h history) Snapshot() ([]byte, error) {
	table, err := h.Table.Snapshot()
	if err != nil {
		return nil, err
	}
	h.forgetDeparted()
	snapshot := bytes.NewBuffer(table)
	err = gob.NewEncoder(snapshot).Encode(h.spans)
	return append(binary.LittleEndian.AppendUint64(snapshot.Bytes(), uint64(len(table))), spansTrailer...), err
}

func (h history) Restore(snapshot []byte) error {
	if err := h.Table.Restore(snapshot); err != nil {
		return err
	}
	rest, hasSpans := bytes.CutSuffix(snapshot, []byte(spansTrailer))
	if !hasSpans {
		for ue, last := range h.LastTimes {
			h.spans[ue] = []span{{0, last}}
		}
		return nil
	}
	end := len(rest) - 8
	if end < 0 || binary.LittleEndian.Uint64(rest[end:]) > uint64(end) {
		return errors.New("the snapshot's trailer is damaged")
	}
	return gob.NewDecoder(bytes.NewReader(rest[binary.LittleEndian.Uint64(rest[end:]):end])).Decode(&h.spans)
}
