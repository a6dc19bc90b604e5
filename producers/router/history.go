package router

import (
	"maps"
	"slices"

	"eshop/internal/snapshot"
	"eshop/processors/episodes"
	"eshop/schemas"
)

// maxSpans bounds what is remembered of one UE. Past it, the oldest two spans become one.
const maxSpans = 32

// history is a stage that remembers where each UE stands, as every stage does, and also the times that its episodes covered.
type history struct {
	*episodes.Table[bool]
	spans map[string][]span
	// settings counts how often each lasting settings record has been stored, by its digest.
	settings map[string]int
}

// span runs from an episode's first report to its last. Its second, if it has one, shows up reports that fall between the stored ones.
type span struct{ First, Second, Last schemas.Time }

func newHistory(memory int) history {
	table := episodes.NewStoredTable(func(hasBegun *bool, c *snapshot.Codec) { c.Bool(hasBegun) })
	table.Memory = memory
	return history{table, map[string][]span{}, map[string]int{}}
}

// lacks reports whether the UE surely has no report at that time.
func (h history) lacks(ue string, at schemas.Time) bool {
	return !slices.ContainsFunc(h.spans[ue], func(s span) bool { return at == s.First || s.Second <= at && at <= s.Last })
}

// Handle leaves late records for the other stages to tell of.
func (h history) Handle(batch *schemas.Batch) (struct{}, []schemas.Record) {
	h.Walk(batch, h)
	for i := range batch.Records {
		if batch.Records[i].IsLasting() {
			h.settings[digest(batch.Records[i])]++
		}
	}
	return struct{}{}, nil
}

func (h history) Report(hasBegun *bool, report episodes.Report) {
	spans := h.spans[report.UE]
	if *hasBegun && len(spans) > 0 {
		open := &spans[len(spans)-1]
		if open.Second == open.First && open.First > 0 {
			open.Second = report.Time
		}
		open.Last = report.Time
		return
	}
	*hasBegun = true
	if len(spans) == maxSpans {
		spans[1].First, spans[1].Second = spans[0].First, spans[0].Second
		spans = spans[1:]
	}
	h.spans[report.UE] = append(spans, span{report.Time, report.Time, report.Time})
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

func (h history) fields(c *snapshot.Codec) {
	h.Fields(c)
	snapshot.Map(c, h.settings, func(count *int, c *snapshot.Codec) { snapshot.Int(c, count) })
	snapshot.Map(c, h.spans, func(spans *[]span, c *snapshot.Codec) {
		snapshot.List(c, spans, func(s *span, c *snapshot.Codec) {
			snapshot.Int(c, &s.First)
			snapshot.Int(c, &s.Second)
			snapshot.Int(c, &s.Last)
		})
	})
}

func (h history) Snapshot() ([]byte, error) {
	h.forgetDeparted()
	return snapshot.Write(0, h.fields)
}

func (h history) Restore(data []byte) error {
	if !snapshot.IsGob(data) {
		return snapshot.Read(data, h.fields)
	}
	err := h.Table.Restore(data)
	for ue, last := range h.LastTimes { // Version 1 has no spans, so any earlier time may be covered.
		h.spans[ue] = []span{{Last: last}}
	}
	return err
}
