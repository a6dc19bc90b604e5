package episodes

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"maps"
	"slices"

	"eshop/internal/snapshot"
	"eshop/processors/events"
)

// Snapshot encodes the table and every UE's state.
func (t *Table[S]) Snapshot() ([]byte, error) {
	data, err := snapshot.Write(t.snapshotBytes+t.snapshotBytes/16, t.Fields)
	t.snapshotBytes = len(data)
	return data, err
}

// SnapshotOf implements stage.Divisible.
func (t *Table[S]) SnapshotOf(isOwn func(ue string) bool) ([]byte, error) {
	part := NewStoredTable(t.stateFields)
	for _, record := range t.Settings() {
		if record.IsForAll() || isOwn(record.UE) {
			part.configure(&record)
		}
	}
	for id, ue := range t.Live {
		if isOwn(id) {
			part.Live[id] = ue
		}
	}
	for _, departure := range t.departures {
		if isOwn(departure.UE) {
			part.departures = append(part.departures, departure)
		}
	}
	return part.Snapshot()
}

// Absorb implements stage.Divisible. The other is a Table, or embeds one.
func (t *Table[S]) Absorb(other any) {
	part := other.(interface{ table() *Table[S] }).table()
	for _, record := range part.Settings() {
		// Both have had those that are for all.
		if !record.IsForAll() {
			t.configure(&record)
		}
	}
	maps.Copy(t.Live, part.Live)
	t.departures = append(t.departures, part.departures...)
	slices.SortStableFunc(t.departures, func(a, b Departure) int { return cmp.Compare(a.Last, b.Last) })
	t.departures = t.departures[max(len(t.departures)-t.Memory, 0):]
}

func (t *Table[S]) table() *Table[S] { return t } //nolint:unused // Absorb calls it through an interface.

// Restore fills an empty table from a snapshot.
func (t *Table[S]) Restore(data []byte) error {
	t.snapshotBytes = len(data)
	if snapshot.IsGob(data) {
		return t.restoreGob(data)
	}
	return snapshot.Read(data, t.Fields)
}

// Fields is the table's format.
func (t *Table[S]) Fields(c *snapshot.Codec) {
	snapshot.List(c, &t.departures, func(d *Departure, c *snapshot.Codec) {
		snapshot.Text(c, &d.UE)
		snapshot.Int(c, &d.Last)
	})
	settings := t.Settings()
	snapshot.Records(c, &settings)
	snapshot.Map(c, t.Live, func(ue **UE[S], c *snapshot.Codec) { snapshot.Optional(c, ue, t.ueFields) })
	if c.IsReading() {
		t.indexDepartures()
		for i := range settings {
			t.configure(&settings[i])
		}
	}
}

func (t *Table[S]) indexDepartures() {
	for _, departure := range t.departures {
		t.closed[departure.UE] = departure.Last
	}
}

func (t *Table[S]) ueFields(ue *UE[S], c *snapshot.Codec) {
	snapshot.Text(c, &ue.ID)
	ue.Tracker.fields(c)
	snapshot.Labelling(&ue.Labelling, c)
	snapshot.Optional(c, &ue.State, t.stateFields)
}

func (t *Tracker) fields(c *snapshot.Codec) {
	snapshot.Int(c, &t.Interval)
	snapshot.Int(c, &t.Latest)
	c.Bool(&t.Begun)
	snapshot.Text(c, &t.Serving)
	snapshot.Text(c, &t.Carrier)
	snapshot.Text(c, &t.Previous)
	snapshot.Int(c, &t.Last)
	snapshot.Int(c, &t.LastReport)
	snapshot.Int(c, &t.LastA3)
	snapshot.Int(c, &t.LastHandover)
	t.Awaited.Fields(c)
	t.Inferred.Fields(c)
	snapshot.Text(c, &t.Machine.Serving)
	snapshot.Int(c, &t.Machine.Repeat)
	snapshot.List(c, &t.Machine.Watches, func(w *events.Watch, c *snapshot.Codec) {
		snapshot.Text(c, &w.Cell)
		c.Float(&w.RSRP)
		c.Bool(&w.Triggered)
		c.Bool(&w.Timing)
		snapshot.Int(c, &w.Since)
		snapshot.Int(c, &w.Deadline)
	})
}

// Fields is its format in a snapshot.
func (h *Handover) Fields(c *snapshot.Codec) {
	snapshot.Handover(&h.Handover, c)
	snapshot.Text(c, &h.From)
}

// restoreGob reads version 1, which goes by the names of the fields. A test holds those names as they were.
func (t *Table[S]) restoreGob(data []byte) error {
	var head struct {
		Departures []Departure
		UEs        int
	}
	decoder := gob.NewDecoder(bytes.NewReader(data))
	err := decoder.Decode(&head)
	for ; head.UEs > 0 && err == nil; head.UEs-- {
		ue := new(UE[S])
		err = decoder.Decode(ue)
		t.Live[ue.ID] = ue
	}
	t.departures = head.Departures
	t.indexDepartures()
	return err
}
