// Package stage is the contract between a stage's logic and whatever runs it: the bus runner, or
// Run, which needs no server. Of eshop it imports only schemas.
package stage

import (
	"context"

	"eshop/schemas"
)

// Source is anything that yields records: a simulator, a file, a live feed.
type Source interface {
	// Produce calls emit with each batch, from one goroutine, keeping each UE's records in time order.
	// It returns nil at the source's end, having closed its UEs, and otherwise the first error, emit's
	// and ctx's included. It does not touch a batch after emitting it.
	Produce(ctx context.Context, emit func(*schemas.Batch) error) error
}

// Lender is a Source that can use a batch's memory again, which saves it a quarter of its time.
type Lender interface {
	// Lend is Produce for a caller that may give each batch back, from any goroutine, and then keeps nothing of it but ids.
	Lend(ctx context.Context, emit Borrower) error
}

// Borrower takes a Lender's batch.
type Borrower func(batch *schemas.Batch, giveBack func()) error

// Keeping is a Borrower that gives nothing back.
func Keeping(emit func(*schemas.Batch) error) Borrower {
	return func(batch *schemas.Batch, _ func()) error { return emit(batch) }
}

// lend treats any source as a Lender.
func lend(ctx context.Context, source Source, emit Borrower) error {
	lender, isLender := source.(Lender)
	if isLender {
		return lender.Lend(ctx, emit)
	}
	return source.Produce(ctx, func(batch *schemas.Batch) error { return emit(batch, func() {}) })
}

// Stage is a function of one partition's ordered records. Its output O for a UE depends on that
// UE's records alone: not on the clock, on other UEs, or on where batches begin and end. That is
// what lets a runner replay input after a crash, and makes a file and the bus agree.
// A runner calls it from one goroutine.
type Stage[O any] interface {
	// Handle takes the next valid batch. It keeps no reference into it but for ids. The output is the
	// caller's to keep, for as long as the batch is.
	// Late holds the records that it left out for being no newer than their UE's last.
	Handle(batch *schemas.Batch) (output O, late []schemas.Record)
	// Snapshot encodes all that the stage remembers.
	Snapshot() ([]byte, error)
	// Restore makes a new stage go on from a snapshot.
	Restore(snapshot []byte) error
}

// Sink makes a stage's output visible exactly once. The bus runner calls Add for each input
// message; then Seal, commits the receipt together with its place in the input, and calls Reveal.
type Sink[O any] interface {
	// Add keeps the output where nobody sees it yet.
	Add(output O) error
	// Due reports whether what has been added should be committed now, ahead of the next checkpoint.
	Due() bool
	// Seal makes all that was added durable, still unseen, and returns what Reveal needs to find it.
	// The receipt is nil if there is nothing.
	Seal() (receipt []byte, err error)
	// Reveal makes committed output visible, and returns the messages to publish about it. After a
	// crash another sink is given the same receipt, and must return the same messages.
	Reveal(receipt []byte) (messages [][]byte, err error)
	// Claimed says that no worker that began before this sink was made can commit any more.
	Claimed()
	// Discard drops what has been added and not sealed; and if its commit was refused, what was sealed last.
	Discard(isRefused bool)
}

// Journal is a Sink whose output outlives the server's memory of it, as files do. After a power cut has taken
// the last commits, it is the only witness of what they revealed.
type Journal interface {
	// Record notes a committed receipt under its number, before it is revealed. Doing so twice is harmless.
	Record(number uint64, receipt []byte) error
	// Recover comes before the first Add. It returns the recorded receipts after that number, and the highest number.
	Recover(after uint64) (receipts [][]byte, last uint64, err error)
	// Adopt reveals such receipts, and makes this sink and every later one leave out the output that they hold.
	// It returns the messages to publish about them, and names the output that it could not find.
	Adopt(receipts [][]byte) (messages [][]byte, missing []string, err error)
}

// Expiring is a Sink whose messages are of use only for a while.
type Expiring interface {
	// Unsealed counts the messages that have been added since the last Seal.
	Unsealed() int
	// HasExpired is asked of revealed messages in their order, with the time at which each one's input was stored.
	HasExpired(message []byte, stored, now schemas.Time) bool
}

// Closer is a stage that can tell which of its UEs have fallen silent.
type Closer interface {
	// Idle returns close markers for those that have had no record since the call before.
	Idle() []*schemas.Batch
}

// Divisible is a stage whose state can be divided between partitions, and merged again.
type Divisible interface {
	Snapshot() ([]byte, error)
	// SnapshotOf is the snapshot that the stage would give if it had seen only those UEs.
	SnapshotOf(isOwn func(ue string) bool) ([]byte, error)
	// Absorb takes the UEs of another stage of its type, which has stopped at the same place. Only a snapshot may follow.
	Absorb(other any)
}

// Counts is what a run has handled.
type Counts struct {
	// Reports does not include late ones.
	Reports int
	// Late counts the records that were no newer than their UE's last.
	Late int
	// Broken counts the messages that could not be decoded.
	Broken int
	// Gaps counts the places where input was lost.
	Gaps int
	// Published counts the messages that were put on the bus.
	Published int
	// Expired counts those of them that were stored too late to be of use, and so were not sent to plain subscribers.
	Expired int
}

// Count adds one handled batch.
func (c *Counts) Count(batch *schemas.Batch, late []schemas.Record) {
	c.Reports += batch.Reports() - (&schemas.Batch{Records: late}).Reports()
	c.Late += len(late)
}

// Add adds other's counts.
func (c *Counts) Add(other Counts) {
	c.Reports, c.Late, c.Broken = c.Reports+other.Reports, c.Late+other.Late, c.Broken+other.Broken
	c.Gaps, c.Published, c.Expired = c.Gaps+other.Gaps, c.Published+other.Published, c.Expired+other.Expired
}

// Send puts value on the channel unless ctx ends first.
func Send[T any](ctx context.Context, to chan<- T, value T) error {
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
