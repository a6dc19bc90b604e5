package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/schemas"
)

// saveInterval bounds what a durable subscription repeats after a crash. Saving after each trigger would cost a round trip for each.
const saveInterval = 100 * time.Millisecond

// Gap is the error for triggers that the stream lost before they were read, to its retention or in a power cut.
type Gap = bus.Gap

// ErrTakenOver ends a durable subscription whose name a later SubscribeDurable has taken.
var ErrTakenOver = checkpoint.ErrTakenOver

// ErrBroken is in the error for a message that is no trigger.
var ErrBroken = errors.New("a broken message was left out")

// Subscription is a place in the triggers. It is for one goroutine.
type Subscription struct {
	// SkipsExpired leaves out the triggers that plain subscribers were spared: those that had run out
	// before a predictor that was behind could store them. It may be set between calls of Each.
	SkipsExpired bool

	streams []*streamPlace
}

// streamPlace is a subscription's place in one of the namespace's streams of triggers.
type streamPlace struct {
	subscription *Subscription
	cursor       *bus.Cursor
	// bookmark is nil unless the subscription is durable.
	bookmark *checkpoint.Bookmark
}

// Subscribe begins with the first trigger that is published after it returns. Its place ends with the program.
func (c *Client) Subscribe(ctx context.Context) (*Subscription, error) {
	ends, err := c.bus.End(ctx, schemas.Triggers)
	if err != nil {
		return nil, err
	}
	subscription := new(Subscription)
	for stream, end := range ends {
		subscription.streams = append(subscription.streams, &streamPlace{subscription: subscription, cursor: c.bus.NewCursor(schemas.Triggers, stream, end)})
	}
	return subscription, nil
}

// SubscribeDurable goes on where the last subscription of that name stopped, in whatever program. A new name begins as
// Subscribe does. A name is 1 to 64 letters, digits, '-' or '_', and belongs to the program that subscribed with it last.
//
// The server is told the place every 100 ms, and when Each returns. If the program dies, or cannot reach the
// server as Each returns, the triggers that it has handled since the last telling come again, in order.
func (c *Client) SubscribeDurable(ctx context.Context, name string) (*Subscription, error) {
	subscription, err := c.Subscribe(ctx)
	if err != nil {
		return nil, err
	}
	for stream, own := range subscription.streams {
		bookmark, place, err := checkpoint.TakeBookmark(ctx, c.bus, name, stream, own.cursor.Place())
		if err != nil {
			return nil, fmt.Errorf("subscribing: %w", err)
		}
		own.cursor, own.bookmark = c.bus.NewCursor(schemas.Triggers, stream, place), bookmark
	}
	return subscription, nil
}

// Each calls handle with one trigger at a time, each UE's in order, until ctx ends or handle fails. It waits for a lost server and
// then catches up, so a trigger may be late: judge it by Expires.
//
// A trigger is handled once handle has returned nil for it, so the next call begins with one for which handle failed.
// After a *Gap or ErrBroken, the next call goes on with the trigger that follows. ErrTakenOver is final.
func (s *Subscription) Each(ctx context.Context, handle func(schemas.Trigger) error) error {
	if len(s.streams) == 1 {
		return s.streams[0].each(ctx, handle)
	}
	reading, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var handling sync.Mutex
	inTurn := func(trigger schemas.Trigger) error {
		handling.Lock()
		defer handling.Unlock()
		if reading.Err() != nil {
			return context.Cause(reading)
		}
		err := handle(trigger)
		if err != nil {
			stop(errOtherStream)
		}
		return err
	}
	// Each stream's own error is kept, as it has moved past any gap that it tells of.
	failures := make([]error, len(s.streams))
	var readers sync.WaitGroup
	for i, stream := range s.streams {
		readers.Go(func() {
			failures[i] = stream.each(reading, inTurn)
			stop(errOtherStream)
		})
	}
	readers.Wait()
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == context.Cause(reading) }) //nolint:errorlint // A joined error has more to say.
	switch len(failures) {
	case 0:
		return context.Cause(ctx)
	case 1:
		return failures[0]
	}
	return errors.Join(failures...)
}

// errOtherStream ends the reading of the other streams when that of one has ended.
var errOtherStream = errors.New("another stream's reading has ended")

func (s *streamPlace) each(ctx context.Context, handle func(schemas.Trigger) error) error {
	if s.bookmark == nil {
		return s.read(ctx, handle)
	}
	// A subscription that has lost its name must not begin again.
	if err := s.bookmark.Save(ctx, s.cursor.Place()); err != nil {
		// Each knows a reading that another stream has ended by its cause.
		return cmp.Or(context.Cause(ctx), err)
	}
	reading, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	saver := make(chan struct{})
	go func() {
		defer close(saver)
		stop(s.keepSaving(reading))
	}()
	err := s.read(reading, handle)
	stop(nil)
	<-saver
	if errors.Is(err, ErrTakenOver) {
		return err
	}
	unsaved := s.saveAtEnd(ctx)
	switch {
	case unsaved == nil:
		return err
	case errors.Is(err, context.Cause(ctx)):
		// A caller takes the end of its own context for a clean stop.
		return unsaved
	}
	return errors.Join(err, unsaved)
}

func (s *streamPlace) saveAtEnd(ctx context.Context) error {
	saving, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), closeTimeout, errors.New("the NATS server did not answer"))
	defer cancel()
	if err := s.bookmark.Save(saving, s.cursor.Place()); err != nil {
		return fmt.Errorf("the subscription's place was not saved: %w", err)
	}
	return nil
}

func (s *streamPlace) read(ctx context.Context, handle func(schemas.Trigger) error) error {
	reading, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	return s.cursor.Read(reading, bus.Endless, func(message bus.Message) error {
		if message.Expired && s.subscription.SkipsExpired {
			return nil
		}
		trigger, err := schemas.UnmarshalTrigger(message.Data)
		if err != nil {
			// The message counts as handled, or it would stop the subscription for good.
			stop(fmt.Errorf("%w: number %d: %w", ErrBroken, message.Sequence, err))
			return nil
		}
		return handle(trigger)
	})
}

// keepSaving returns only an error.
func (s *streamPlace) keepSaving(ctx context.Context) error {
	var saved bus.Offset
	for {
		if err := bus.Pause(ctx, saveInterval); err != nil {
			return err
		}
		place := s.cursor.Place()
		if place == saved {
			continue
		}
		if err := s.bookmark.Save(ctx, place); err != nil {
			return err
		}
		saved = place
	}
}
