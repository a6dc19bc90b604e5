package feed

import (
	"bytes"
	"encoding/gob"

	"eshop/producers/feed/hints"
	"eshop/schemas"
)

// liveState is what a restart must not forget: whom to close, what is late, and how to label.
type liveState struct {
	UEs, Closed map[string]*liveUE
	Taken       uint64 // the last message
	Events      map[schemas.Kind]schemas.Labelling
	HasServing  bool
	Stated      hints.StatedSet // the first value of each setting
}

// Snapshot leaves out what is waiting, which is read again from Oldest.
func (l *Live) Snapshot() ([]byte, error) {
	var snapshot bytes.Buffer
	err := gob.NewEncoder(&snapshot).Encode(liveState{l.ues, l.closed, max(l.origin.Sequence, l.restored), l.evidence.Events, l.evidence.HasServing, l.evidence.First})
	return snapshot.Bytes(), err
}

// Restore is for a new Live. Each UE's silence is counted from the restart.
func (l *Live) Restore(snapshot []byte) error {
	state := liveState{UEs: l.ues, Closed: l.closed}
	err := gob.NewDecoder(bytes.NewReader(snapshot)).Decode(&state)
	l.restored, l.evidence.Events, l.evidence.HasServing = state.Taken, state.Events, state.HasServing
	l.evidence.First = state.Stated
	return err
}
