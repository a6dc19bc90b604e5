package feed

import (
	"bytes"
	"cmp"
	"encoding/gob"

	"eshop/internal/snapshot"
	"eshop/processors/events"
	"eshop/producers/feed/assemble"
	"eshop/producers/feed/hints"
	"eshop/schemas"
)

// Snapshot holds what a restart must not forget: whom to close, what is late, how to label, and the held levels. It leaves
// out what is waiting, which is read again from Oldest.
func (l *Live) Snapshot() ([]byte, error) {
	l.changed = map[string]*liveUE{}
	return l.write(l.ues, l.closed)
}

// Changes is a snapshot of only those UEs that have come, gone or changed their labelling since the last Snapshot.
// Where a report depends on its UE's last, that is every UE that has reported.
func (l *Live) Changes() ([]byte, error) { return l.write(l.changed, nil) }

func (l *Live) noteChange(id string, u *liveUE) {
	if l.changed != nil {
		l.changed[id] = u
	}
}

func (l *Live) write(open, closed map[string]*liveUE) ([]byte, error) {
	taken := max(l.origin.Sequence, l.restored)
	return snapshot.Write(0, func(c *snapshot.Codec) { l.fields(open, closed, &taken, c) })
}

// Restore gives a new Live its Snapshot, and then the Changes since. Either may be nil. Each UE's silence is counted from the restart.
func (l *Live) Restore(whole, changes []byte) (err error) {
	l.evidence.Events, l.changed = map[schemas.Kind]schemas.Labelling{}, map[string]*liveUE{}
	switch {
	case whole == nil:
	case snapshot.IsGob(whole):
		err = l.restoreVersion1(whole)
	default:
		err = snapshot.Read(whole, func(c *snapshot.Codec) { l.fields(l.ues, l.closed, &l.restored, c) })
	}
	if err == nil && changes != nil {
		err = snapshot.Read(changes, func(c *snapshot.Codec) { l.fields(l.changed, l.closed, &l.restored, c) })
	}
	if err != nil {
		return err
	}
	// One that had fallen idle does so again, and its second close is left out like any repeat.
	for id, u := range l.changed {
		l.ues[id] = u
		delete(l.closed, id)
	}
	l.resumeTimes()
	return nil
}

// resumeTimes gives the decoder the earlier times by which it reads the next ones.
func (l *Live) resumeTimes() {
	latest := schemas.Time(-1)
	for _, ues := range []map[string]*liveUE{l.ues, l.closed} {
		for _, u := range ues {
			u.isAsRestored, latest = u.Last >= 0, max(latest, u.Last)
		}
	}
	if l.reader == nil || latest < 0 {
		return
	}
	l.reader.Resume(latest, func(ue string) (schemas.Time, bool) {
		id := l.options.Key.Hash(ue)
		u := cmp.Or(l.ues[id], l.closed[id])
		if u == nil || !u.isAsRestored {
			return 0, false
		}
		return u.Last, true
	})
}

func (l *Live) fields(open, closed map[string]*liveUE, lastMessage *uint64, c *snapshot.Codec) {
	ue := func(u **liveUE, c *snapshot.Codec) { snapshot.Optional(c, u, (*liveUE).fields) }
	snapshot.Map(c, open, ue)
	snapshot.Map(c, closed, ue)
	snapshot.Int(c, lastMessage)
	snapshot.Map(c, l.evidence.Events, snapshot.Labelling)
	c.Bool(&l.evidence.HasServing)
	statedSet(c, &l.evidence.First)
	if c.HasEnding(l.hold > 0) {
		heldLevels(open, c)
	}
}

func heldLevels(ues map[string]*liveUE, c *snapshot.Codec) {
	held := map[string]assemble.Held{}
	for id, u := range ues {
		if len(u.held) > 0 {
			held[id] = u.held
		}
	}
	snapshot.Map(c, held, (*assemble.Held).Fields)
	for id, u := range ues {
		u.held = held[id]
	}
}

func statedSet(c *snapshot.Codec, all *hints.StatedSet) {
	snapshot.List(c, (*[]hints.Stated)(all), func(s *hints.Stated, c *snapshot.Codec) {
		snapshot.Text(c, &s.Event)
		snapshot.Int(c, &s.Setting)
		c.Double(&s.Value)
		snapshot.Int(c, &s.Time)
	})
}

func (u *liveUE) fields(c *snapshot.Codec) {
	snapshot.Int(c, &u.Last)
	c.Bool(&u.Reported)
	c.Bool(&u.Closed)
	snapshot.Int(c, &u.Evidence)
	snapshot.Int(c, &u.Trusted.Time)
	snapshot.Int(c, &u.Trusted.Arrived)
	if c.IsReading() {
		u.Overrides.Sent = map[hints.Setting]float64{}
	}
	statedSet(c, &u.Overrides.Seen)
	snapshot.MapByNumber(c, u.Overrides.Sent, func(value *float64, c *snapshot.Codec) { c.Double(value) })
}

func (l *Live) restoreVersion1(data []byte) error {
	var state struct {
		UEs, Closed map[string]*struct {
			Last             schemas.Time
			Reported, Closed bool
		}
		Taken      uint64
		Events     map[schemas.Kind]schemas.Labelling
		HasServing bool
	}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&state); err != nil {
		return err
	}
	l.restored, l.evidence.HasServing = state.Taken, state.HasServing
	// Version 1 labelled every UE from the best that the whole feed had shown. The open ones keep that, and so their countdowns.
	shown := events.LevelsOnly
	if state.HasServing {
		shown = events.ServingCells
	}
	for kind, labelling := range state.Events {
		l.evidence.Events[kind] = labelling
		shown.Observe(&schemas.Record{Kind: kind}, l.options.Choices.ChosenEvent())
	}
	for id, u := range state.UEs {
		l.ues[id] = &liveUE{Last: u.Last, Reported: u.Reported, Closed: u.Closed, Evidence: shown}
	}
	for id, u := range state.Closed {
		l.closed[id] = &liveUE{Last: u.Last, Reported: u.Reported, Closed: u.Closed}
	}
	return nil
}
