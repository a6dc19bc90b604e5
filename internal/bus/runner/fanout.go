package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	"eshop/internal/bus"
	"eshop/schemas"
)

const (
	// gatherTimeout is how long a new reader waits for the shard's other partitions that are being restored, so that one reading serves all.
	gatherTimeout = 200 * time.Millisecond
	// A reader goes on without a partition whose queue stays full. At the stream's end it does so sooner, as the others' output is then urgent.
	livePatience, backlogPatience = 100 * time.Millisecond, 5 * time.Second
	// wakeInterval is how long a partition may leave messages in its queue that have no record for it.
	wakeInterval = 250 * time.Millisecond
)

// fanout reads one shard for all the partitions that the worker has in it, and gives each its own part of every message.
//
// A partition that begins further back gets a reader of its own, so that it holds up none of the others. Two readers become one when they meet.
type fanout struct {
	ctx    context.Context
	conn   *bus.Bus
	layout schemas.Layout
	shard  int

	lock    sync.Mutex
	readers []*reader
	// restoring counts the queues that are yet to say where they begin, and gathered is signalled when none is left.
	restoring int
	gathered  chan struct{}
	// isWakeDue means that a timer will wake the partitions.
	isWakeDue bool
}

// reader is one consumer of the shard.
type reader struct {
	queues []*queue
	// at is the last message that it has passed on. Until it has started, that can still be moved back.
	at         bus.Offset
	hasStarted bool
	// isAtEnd means that no message was stored after that one.
	isAtEnd bool
	stop    context.CancelFunc
}

func newFanout(ctx context.Context, conn *bus.Bus, layout schemas.Layout, shard int) *fanout {
	return &fanout{ctx: ctx, conn: conn, layout: layout, shard: shard, gathered: make(chan struct{}, 1)}
}

// attach gives the queue the nearest reader that has not passed it, or a new one. The lock is held.
func (f *fanout) attach(q *queue) {
	var nearest *reader
	for _, r := range f.readers {
		isUsable := !r.hasStarted || r.at.Sequence <= q.after.Sequence
		if isUsable && (nearest == nil || r.at.Sequence > nearest.at.Sequence) {
			nearest = r
		}
	}
	if nearest == nil {
		ctx, stop := context.WithCancel(f.ctx)
		nearest = &reader{at: q.after, stop: stop}
		f.readers = append(f.readers, nearest)
		go f.read(ctx, nearest)
	}
	if q.after.Sequence < nearest.at.Sequence {
		nearest.at = q.after
	}
	q.reader, nearest.queues = nearest, append(nearest.queues, q)
}

// detach stops the queue's reader, if that has no other. The lock is held.
func (f *fanout) detach(q *queue) {
	r := q.reader
	if r == nil {
		return
	}
	q.reader = nil
	r.queues = slices.DeleteFunc(r.queues, func(other *queue) bool { return other == q })
	bus.Offer(q.room, struct{}{})
	if len(r.queues) == 0 {
		r.stop()
		f.readers = slices.DeleteFunc(f.readers, func(other *reader) bool { return other == r })
	}
}

func (f *fanout) read(ctx context.Context, r *reader) {
	input := bus.Reader{Bus: f.conn, Stream: f.conn.Stream(schemas.Reports, f.shard), Subject: f.conn.ReportSubject(f.shard), After: f.start(ctx, r), End: bus.Endless}
	splitter := schemas.Splitter{Layout: f.layout}
	err := input.Each(ctx, func(message bus.Message) error {
		full := f.pass(r, message, splitter.Split(message.Data))
		for _, q := range full {
			f.awaitRoom(ctx, r, q)
		}
		return context.Cause(ctx)
	})
	f.lock.Lock()
	defer f.lock.Unlock()
	for _, q := range slices.Clone(r.queues) {
		q.fail(err)
	}
}

// start returns where the reader begins, once the other partitions have had time to join it.
func (f *fanout) start(ctx context.Context, r *reader) bus.Offset {
	ctx, cancel := context.WithTimeout(ctx, gatherTimeout)
	defer cancel()
	f.lock.Lock()
	defer f.lock.Unlock()
	for f.restoring > 0 && ctx.Err() == nil {
		f.lock.Unlock()
		select {
		case <-f.gathered:
		case <-ctx.Done():
		}
		f.lock.Lock()
	}
	r.hasStarted = true
	return r.at
}

// pass puts a message's parts into the reader's queues, and returns those that are now full.
func (f *fanout) pass(r *reader, message bus.Message, parts [][]byte) (full []*queue) {
	f.lock.Lock()
	defer f.lock.Unlock()
	r.at, r.isAtEnd = message.Offset(), message.Pending == 0
	if message.Removed != nil {
		r.at, r.isAtEnd = bus.Offset{Sequence: message.Removed.Last}, false
	}
	// A queue that fails leaves the list, so that is walked from its end.
	for _, q := range slices.Backward(r.queues) {
		q.add(part{Message: message, records: parts[q.index], isWhole: len(parts) == 1}, r.at)
		if q.isFull() {
			full = append(full, q)
		}
	}
	if len(parts) > 1 && !f.isWakeDue {
		f.isWakeDue = true
		time.AfterFunc(wakeInterval, f.wake)
	}
	f.merge(r)
	return full
}

// merge hands the reader's queues to another that is at the same place, or that will not keep them waiting. The lock is held.
func (f *fanout) merge(r *reader) {
	index := slices.IndexFunc(f.readers, func(other *reader) bool {
		isNear := other.at.Sequence == r.at.Sequence || other.isAtEnd && other.at.Sequence < r.at.Sequence
		return other != r && other.hasStarted && isNear
	})
	if index < 0 {
		return
	}
	other := f.readers[index]
	for _, q := range slices.Clone(r.queues) {
		f.detach(q)
		q.reader, other.queues = other, append(other.queues, q)
	}
}

// wake lets the idle partitions move past the messages that have nothing for them.
func (f *fanout) wake() {
	f.lock.Lock()
	defer f.lock.Unlock()
	f.isWakeDue = false
	for _, r := range f.readers {
		for _, q := range r.queues {
			if len(q.parts) > 0 {
				bus.Offer(q.filled, struct{}{})
			}
		}
	}
}

// awaitRoom returns once the queue has been emptied, or no longer has this reader. One that is left behind gets another when it is emptied.
func (f *fanout) awaitRoom(ctx context.Context, r *reader, q *queue) {
	for since := time.Now(); ctx.Err() == nil && f.isHeldUp(r, q, time.Since(since)); {
		select {
		case <-q.room:
		case <-time.After(livePatience):
		case <-ctx.Done():
		}
	}
}

func (f *fanout) isHeldUp(r *reader, q *queue, waited time.Duration) bool {
	f.lock.Lock()
	defer f.lock.Unlock()
	if q.reader != r || !q.isFull() {
		return false
	}
	isOutOfPatience := waited >= backlogPatience || r.isAtEnd && waited >= livePatience
	if isOutOfPatience && len(r.queues) > 1 {
		f.detach(q)
		return false
	}
	return true
}

// endQueues adds nothing more to any queue, and gives each the request. It does so only if every partition has one, and all are
// level with each other or known to be at the stream's end.
func (f *fanout) endQueues(request *merging, isAtEnd bool) bool {
	f.lock.Lock()
	defer f.lock.Unlock()
	var all []*queue
	for _, r := range f.readers {
		all = append(all, r.queues...)
	}
	isLevel := !slices.ContainsFunc(all, func(q *queue) bool { return q.after.Sequence != all[0].after.Sequence })
	if len(all) < f.layout.Partitions/f.layout.Shards || !isLevel && !isAtEnd {
		return false
	}
	for _, q := range all {
		q.merging = request
		f.detach(q)
		bus.Offer(q.filled, struct{}{})
	}
	return true
}
