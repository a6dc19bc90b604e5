package runner

import (
	"slices"
	"sync"
)

// slots are for work that can wait: building a shadow, and a timed checkpoint. All shards at once would take every core from the
// partitions that are being served, and memory for a second copy of all state. A shard's partitions share a slot, and so their reading.
type slots struct {
	count int

	lock sync.Mutex
	// line has the shards that hold a slot at its head.
	line []*turn
}

// turn is a shard's place in the line.
type turn struct {
	shard, users int
	// granted is closed once the shard holds a slot.
	granted   chan struct{}
	isGranted bool
}

// request must be followed by a release, whether or not the turn has come.
func (s *slots) request(shard int) *turn {
	s.lock.Lock()
	defer s.lock.Unlock()
	index := slices.IndexFunc(s.line, func(t *turn) bool { return t.shard == shard })
	if index < 0 {
		index = len(s.line)
		s.line = append(s.line, &turn{shard: shard, granted: make(chan struct{})})
	}
	s.line[index].users++
	s.grant()
	return s.line[index]
}

func (s *slots) release(own *turn) {
	s.lock.Lock()
	defer s.lock.Unlock()
	own.users--
	s.line = slices.DeleteFunc(s.line, func(t *turn) bool { return t.users == 0 })
	s.grant()
}

func (s *slots) grant() {
	for _, t := range s.line[:min(s.count, len(s.line))] {
		if !t.isGranted {
			t.isGranted = true
			close(t.granted)
		}
	}
}
