package bus

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

// Gap is a stretch of a stream that a Cursor could not read.
type Gap struct {
	Stream string
	// First and Last are the sequences of the messages that were removed.
	First, Last uint64
	// IsRewound means that the stream has lost its end from First on. Nobody knows how long that was, so Last is 0.
	IsRewound bool
}

func (g *Gap) Error() string {
	if g.IsRewound {
		return fmt.Sprintf("%s has lost what followed its message %d, as in a power cut", g.Stream, g.First-1)
	}
	return (&Removed{g.Stream, g.First, g.Last}).Error()
}

// Cursor reads one of a topic's streams in order, and passes over nothing without saying so.
// One goroutine reads, and any may ask for the place.
type Cursor struct {
	bus    *Bus
	topic  schemas.Topic
	stream jetstream.Stream
	place  atomic.Pointer[Offset]
}

// NewCursor reads the stream of that number, and begins with the message after that one.
func (b *Bus) NewCursor(topic schemas.Topic, number int, after Offset) *Cursor {
	cursor := &Cursor{bus: b, topic: topic, stream: b.Streams[topic][number]}
	cursor.place.Store(&after)
	return cursor
}

// Place is the last message that has been handled, or reported as lost.
func (c *Cursor) Place() Offset { return *c.place.Load() }

// errStopped stands in for a handler's error, which a Reader would swallow if it looked like a passing fault of the server.
var errStopped = errors.New("the reading was stopped")

// Read calls each for the messages up to end, which may be Endless. The place moves past a message only once each has
// returned nil for it. After a *Gap the place is past that gap, so that the next Read goes on with what the stream has.
func (c *Cursor) Read(ctx context.Context, end uint64, each func(Message) error) error {
	var failure error
	reader := Reader{Bus: c.bus, Stream: c.stream, Subject: c.bus.Namespace.Wildcard(c.topic), After: c.Place(), End: end}
	err := reader.Each(ctx, func(message Message) error {
		failure = c.pass(message, each)
		if failure != nil {
			return errStopped
		}
		return nil
	})
	switch {
	case failure != nil:
		return failure
	case errors.Is(err, ErrRewound):
		return c.rewind(ctx)
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return err
}

// Check returns a *Gap if the stream has lost the cursor's place. Read does so too, but only if it has something to read.
func (c *Cursor) Check(ctx context.Context) error {
	info, err := c.bus.State(ctx, c.stream)
	if err != nil {
		return err
	}
	err = c.bus.CheckOffset(ctx, c.stream, info, c.Place())
	if errors.Is(err, ErrRewound) {
		return c.rewind(ctx)
	}
	return err
}

func (c *Cursor) pass(message Message, each func(Message) error) error {
	if message.Removed != nil {
		return c.skipTo(message.Removed.Last)
	}
	if message.Sequence > c.Place().Sequence+1 {
		return c.skipTo(message.Sequence - 1)
	}
	if err := each(message); err != nil {
		return err
	}
	c.place.Store(new(message.Offset()))
	return nil
}

func (c *Cursor) skipTo(last uint64) *Gap {
	gap := &Gap{Stream: c.stream.CachedInfo().Config.Name, First: c.Place().Sequence + 1, Last: last}
	c.place.Store(&Offset{Sequence: last})
	return gap
}

// rewind goes back by time, because the server gives the lost sequences to new messages.
func (c *Cursor) rewind(ctx context.Context) error {
	var kept uint64
	err := c.bus.Retry(ctx, func(ctx context.Context) (err error) {
		kept, err = LastStoredBy(ctx, c.stream, c.Place().Stored)
		return err
	})
	if err != nil {
		return err
	}
	c.place.Store(&Offset{Sequence: kept})
	return &Gap{Stream: c.stream.CachedInfo().Config.Name, First: kept + 1, IsRewound: true}
}

// LastStoredBy returns the sequence after which the stream has only messages that were stored later than that time, in nanoseconds.
func LastStoredBy(ctx context.Context, stream jetstream.Stream, stored int64) (uint64, error) {
	newer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartTimePolicy, OptStartTime: new(time.Unix(0, stored+1)),
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: time.Second,
	})
	if err != nil {
		return 0, err
	}
	return newer.CachedInfo().Delivered.Stream, nil
}
