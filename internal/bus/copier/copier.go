// Package copier copies a whole stream into files, each message exactly once, however many workers run and wherever they die.
// Of eshop it imports schemas, stage, bus and checkpoint.
//
// It needs no leader. A worker seals the messages that follow the last commit into hidden files, commits their receipt by
// compare-and-set, reveals them, and clears the receipt. Of two that try at once, one is refused and drops its files.
// Whoever finds a receipt reveals its files.
package copier

import (
	"context"
	"errors"
	"time"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/stage"
	"eshop/schemas"
)

const (
	// lookInterval is how often a worker looks whether the stream is filling up.
	lookInterval = time.Second
	// stopTimeout is how long a worker that is stopping goes on copying. The next one copies what it leaves.
	stopTimeout = 8 * time.Second
)

// ErrOtherFolder means that the topic is being copied to another folder than this worker's.
var ErrOtherFolder = errors.New("the namespace's archive is in another folder")

// Sink is where the messages go.
type Sink[T any] interface {
	stage.Sink[[]T]
	stage.Journal
}

// Copier says how to copy a stream whose messages are each a T.
type Copier[T any] struct {
	Bus   *bus.Bus
	Topic schemas.Topic
	// Stream is the number of the one that it copies.
	Stream int
	// Name is that of the commit. The commit holds no reports back, so nothing takes it for a stage's.
	Name string
	// FolderID is the same for workers that share a folder.
	FolderID string
	Decode   func(data []byte) (T, error)
	// Open makes a sink, anew for each commit.
	Open func() (Sink[T], error)
	// Lost is told of each gap and each broken message, once the stream of rejects has it.
	Lost func(stage.Counts)
	// Checkpoint is the time between files, unless the stream fills faster.
	Checkpoint time.Duration
	// Drain ends the run once the messages that are stored at its start are in files.
	Drain bool
}

// Join comes before Run. The first worker chooses the folder, and begins with the oldest message that the stream has.
// A later one with another folder gets ErrOtherFolder, unless it may move the archive there.
func (c Copier[T]) Join(ctx context.Context, mayMove bool) error {
	return c.persist(ctx, func() error {
		store, err := checkpoint.Open(ctx, c.Bus, c.Name, c.Stream)
		switch {
		case err != nil:
			return err
		case store.Revision == 0:
			return c.begin(ctx, store)
		case store.Setting == c.FolderID:
			return nil
		case !mayMove:
			return ErrOtherFolder
		}
		if store.HasReceipt() {
			if err := c.reportGap(ctx, store, "the last files of the old folder may still have their hidden names"); err != nil {
				return err
			}
		}
		return store.Update(ctx, func(next *checkpoint.Commit) { next.Setting = c.FolderID })
	})
}

func (c Copier[T]) begin(ctx context.Context, store *checkpoint.Store) error {
	info, err := c.Bus.State(ctx, c.Bus.Streams[c.Topic][c.Stream])
	if err != nil {
		return err
	}
	start := bus.Offset{Sequence: max(info.State.FirstSeq, 1) - 1}
	return store.Update(ctx, func(next *checkpoint.Commit) { next.Input, next.Setting = start, c.FolderID })
}

// Run copies at its start, at each checkpoint and when ctx ends.
func (c Copier[T]) Run(ctx context.Context) error {
	working, halt := context.WithCancelCause(context.WithoutCancel(ctx))
	defer halt(nil)
	go func() {
		select {
		case <-ctx.Done():
			_ = bus.Pause(working, stopTimeout)
			halt(context.Cause(ctx))
		case <-working.Done():
		}
	}()
	for {
		isStopping := ctx.Err() != nil
		copied, err := c.catchUp(working)
		if err != nil || c.Drain {
			return err
		}
		if isStopping {
			return context.Cause(ctx)
		}
		c.awaitCheckpoint(ctx, copied)
	}
}

// awaitCheckpoint returns early once a quarter of what the stream can hold has come, so that retention does not overtake a busy archive.
func (c Copier[T]) awaitCheckpoint(ctx context.Context, copied uint64) {
	ctx, cancel := context.WithTimeout(ctx, c.Checkpoint)
	defer cancel()
	for bus.Pause(ctx, lookInterval) == nil {
		info, err := c.Bus.State(ctx, c.Bus.Streams[c.Topic][c.Stream])
		// A failure that lasts is met again at the checkpoint.
		if err == nil && info.Config.MaxMsgs > 0 && info.State.LastSeq > copied+uint64(info.Config.MaxMsgs)/4 {
			return
		}
	}
}

// catchUp returns once all that is stored now is in files, by whichever worker, and gives the last sequence of that.
func (c Copier[T]) catchUp(ctx context.Context) (end uint64, err error) {
	end = bus.Endless
	for isDone := false; !isDone && err == nil; {
		err = c.persist(ctx, func() error {
			info, err := c.Bus.State(ctx, c.Bus.Streams[c.Topic][c.Stream])
			if err != nil {
				return err
			}
			// A power cut can shorten the stream at any time.
			end = min(end, info.State.LastSeq)
			isDone, err = c.step(ctx, end)
			return err
		})
	}
	return end, err
}

// persist repeats an attempt that another worker's commit or a passing fault has ended.
func (c Copier[T]) persist(ctx context.Context, attempt func() error) error {
	for {
		err := c.Bus.Persist(ctx, c.Drain, attempt)
		if !errors.Is(err, bus.ErrFenced) {
			return err
		}
	}
}

// reportGap comes before the commit that passes over the gap, so that a crash cannot hide it.
func (c Copier[T]) reportGap(ctx context.Context, store *checkpoint.Store, what string) error {
	letter := schemas.Reject{Origin: schemas.Origin{Sequence: store.Input.Sequence}, Reason: "gap", Detail: what}
	return c.report(ctx, letter, stage.Counts{Gaps: 1})
}

func (c Copier[T]) report(ctx context.Context, letter schemas.Reject, lost stage.Counts) error {
	letter.Version, letter.Stage, letter.Subject = schemas.Version, c.Name, c.Bus.Namespace.Wildcard(c.Topic)
	letter.Partition = c.Stream
	c.Bus.Logger.Error().Msgf("the archive of %s: %s", c.Topic, letter.Detail)
	if err := c.Bus.Reject(ctx, letter); err != nil {
		return err
	}
	c.Lost(lost)
	return nil
}
