package bus

import (
	"context"
	"sync"
	"time"
)

const (
	// A message of up to smallBytes takes no turn, so that no commit or trigger waits here for a snapshot.
	smallBytes                = 2 << 10
	firstWindow, mostInFlight = 256 << 10, 32 << 20
	// queueTime is about the longest that a message should wait on the link behind others.
	queueTime = 2 * time.Second
)

// window is a congestion window: it limits the bytes that are on their way in one direction. It doubles in each round trip
// while messages arrive promptly, and halves while they queue. One message is always let through, whatever its size.
type window struct {
	latency func() time.Duration
	// head is held by the first in line, and freed is signalled whenever a message has arrived.
	head, freed chan struct{}

	lock           sync.Mutex
	size, inFlight int
	// largest is the largest message since none was in flight.
	largest int
}

func newWindow(latency func() time.Duration) *window {
	return &window{latency: latency, head: make(chan struct{}, 1), freed: make(chan struct{}, 1), size: firstWindow}
}

// enter waits for a message's turn. Its size may be an estimate that changes meanwhile. The caller must call arrived, and may do so twice.
func (w *window) enter(ctx context.Context, size func() int) (arrived func(), err error) {
	if size() <= smallBytes {
		return func() {}, nil
	}
	select {
	case w.head <- struct{}{}:
		defer func() { <-w.head }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for hasWaited := false; ; hasWaited = true {
		bytes := size()
		if w.reserve(bytes) {
			began := time.Now()
			return sync.OnceFunc(func() { w.release(bytes, time.Since(began), hasWaited) }), nil
		}
		select {
		case <-w.freed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (w *window) reserve(bytes int) bool {
	w.lock.Lock()
	defer w.lock.Unlock()
	if w.inFlight > 0 && w.inFlight+bytes > w.size {
		return false
	}
	w.inFlight += bytes
	w.largest = max(w.largest, bytes)
	return true
}

// release lets the window grow only if it is what holds messages up. Otherwise a trickle would open it wide for the next burst.
func (w *window) release(bytes int, took time.Duration, hasWaited bool) {
	w.lock.Lock()
	defer w.lock.Unlock()
	queued := took - w.latency()
	isLimiting := hasWaited || len(w.head) > 0
	if queued > queueTime {
		w.size = max(w.size-bytes/2, smallBytes)
	} else if queued < queueTime/4 && isLimiting {
		w.size = min(w.size+bytes, mostInFlight)
	}
	w.inFlight -= bytes
	if w.inFlight == 0 {
		w.largest = 0
	}
	Offer(w.freed, struct{}{})
}

func (w *window) largestInFlight() int {
	w.lock.Lock()
	defer w.lock.Unlock()
	return w.largest
}
