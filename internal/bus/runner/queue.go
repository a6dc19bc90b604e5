package runner

import (
	"eshop/internal/bus"
)

const (
	// queueBytes is some seconds of a partition's live reports, and a small part of a backlog.
	queueBytes = 128 << 10
	// partOverhead is about what a part takes in a queue beside its records.
	partOverhead = 128
)

// part is a message of a shard, as one of its partitions sees it.
type part struct {
	bus.Message
	// records is an encoded batch of those that concern the partition, or nil if none does.
	records []byte
	// isWhole means that the shard has no other partition.
	isWhole bool
}

// isForOthers holds for a message that only moves the partition's position.
func (p *part) isForOthers() bool { return p.records == nil && !p.isWhole }

// queue holds the parts that a partition has yet to handle. The fanout's lock guards it.
type queue struct {
	fanout *fanout
	// index is the partition's place among those of its shard.
	index int
	// filled is signalled when there is something to take, and room when that has been taken.
	filled, room chan struct{}

	reader      *reader
	isRestoring bool
	// after is the last message that has been added.
	after        bus.Offset
	parts, spare []part
	bytes        int
	err          error
	// merging is set once the queue has been ended for a merge.
	merging *merging
}

// newQueue is for a partition that is about to be restored. It must be closed.
func (f *fanout) newQueue(partition int) *queue {
	f.lock.Lock()
	defer f.lock.Unlock()
	f.restoring++
	return &queue{fanout: f, index: partition / f.layout.Shards, filled: make(chan struct{}, 1), room: make(chan struct{}, 1), isRestoring: true}
}

// begin fills the queue with the messages after that one.
func (q *queue) begin(after bus.Offset) {
	q.fanout.lock.Lock()
	defer q.fanout.lock.Unlock()
	q.after = after
	q.fanout.attach(q)
	q.endRestoring()
}

// close returns the merge that has ended the queue, if any has.
func (q *queue) close() *merging {
	q.fanout.lock.Lock()
	defer q.fanout.lock.Unlock()
	q.fanout.detach(q)
	q.endRestoring()
	return q.merging
}

func (q *queue) endRestoring() {
	if !q.isRestoring {
		return
	}
	q.isRestoring = false
	q.fanout.restoring--
	if q.fanout.restoring == 0 {
		bus.Offer(q.fanout.gathered, struct{}{})
	}
}

// take empties the queue. The parts are valid until the next call. They are the last if a merge has ended the queue.
func (q *queue) take() (parts []part, areLast bool, err error) {
	q.fanout.lock.Lock()
	defer q.fanout.lock.Unlock()
	if q.err != nil {
		return nil, false, q.err
	}
	if q.isFull() {
		bus.Offer(q.room, struct{}{})
	}
	clear(q.spare)
	q.parts, q.spare, q.bytes = q.spare[:0], q.parts, 0
	if q.reader == nil && q.merging == nil {
		q.fanout.attach(q)
	}
	return q.spare, q.merging != nil, nil
}

func (q *queue) isFull() bool { return q.bytes >= queueBytes }

// add takes the part that ends at that offset, unless the queue began later.
func (q *queue) add(next part, end bus.Offset) {
	if end.Sequence <= q.after.Sequence {
		// The reader checks its own place. This finds that a power cut has taken the queue's, which is further on.
		if q.after.Stored != 0 && end.Stored > q.after.Stored {
			q.fail(bus.ErrRewound)
		}
		return
	}
	if next.Removed != nil {
		removed := *next.Removed
		removed.First = max(removed.First, q.after.Sequence+1)
		next.Removed = &removed
	}
	next.Data = nil // It would keep the other partitions' records in memory.
	q.after, q.parts = end, append(q.parts, next)
	q.bytes += len(next.records) + partOverhead
	if !next.isForOthers() || next.Removed != nil || next.Awaited || q.isFull() {
		bus.Offer(q.filled, struct{}{})
	}
}

func (q *queue) fail(err error) {
	q.err = err
	q.fanout.detach(q)
	bus.Offer(q.filled, struct{}{})
}
