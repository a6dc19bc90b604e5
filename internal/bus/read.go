package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

// Message is a stored message.
type Message struct {
	Sequence uint64
	Stored   time.Time
	Data     []byte
	serial   serial
	pending  uint64 // how many are stored after it
	awaited  bool   // its producer waits to hear that it has been handled
	removed  *Removed
}

// mark is a place in a stream. Its time tells it from a message that has since been given the same sequence.
type mark struct {
	Sequence uint64 `json:"sequence"`
	Stored   int64  `json:"stored,omitempty"` // in ns; 0 if unknown
}

func (m *Message) mark() mark { return mark{m.Sequence, m.Stored.UnixNano()} }

// Removed is a stretch of a stream that was deleted before a reader got to it.
type Removed struct {
	Stream      string
	First, Last uint64
}

func (r *Removed) Error() string {
	return fmt.Sprintf("messages %d to %d of %s were removed before they were read", r.First, r.Last, r.Stream)
}

func removedAfter(info *jetstream.StreamInfo, read uint64) *Removed {
	if info.State.FirstSeq <= read+1 {
		return nil
	}
	return &Removed{info.Config.Name, read + 1, info.State.FirstSeq - 1}
}

// errRewound means that a stream has lost its end, as in a power cut, or has been made anew.
var errRewound = errors.New("the stream no longer has the last message that was read from it")

// leaderPatience outlasts a leader that has been cut off from its replicas, and does not yet know it.
const leaderPatience = 15 * time.Second

// endless is a sequence that no stream reaches.
const endless = ^uint64(0)

// reading follows a subject in order, across lost connections and dead servers.
type reading struct {
	bus     *Bus
	stream  jetstream.Stream
	subject string
	after   mark
	end     uint64
	// fromOldest begins with whatever the stream still has.
	fromOldest bool
}

// each is also told of removed messages, by one that has nothing else.
func (r reading) each(ctx context.Context, each func(Message) error) error {
	if r.after.Sequence >= r.end {
		return nil
	}
	seen := serials{Partial: true}
	isUnfiltered := strings.HasSuffix(r.subject, ">") || slices.Contains(r.stream.CachedInfo().Config.Subjects, r.subject)
	return r.bus.persist(ctx, r.end != endless, func() error {
		consumer, err := r.bus.consume(ctx, r.stream, r.subject, r.after.Sequence)
		if err != nil {
			return err
		}
		defer consumer.close()
		if err := r.check(ctx, each); err != nil { // only now, or a purge could come between
			return err
		}
		for expected := consumer.info.NumPending; r.after.Sequence < r.end; {
			message, err := consumer.next(ctx)
			isIdle := errors.Is(err, errIdle)
			if err != nil && !isIdle {
				return err
			}
			// The server's count of what is pending may lag a purge, so each sign of one is looked into.
			hasJumped := isUnfiltered && message.Sequence > r.after.Sequence+1
			if seen.observe(message.serial) > 0 || hasJumped || isIdle && expected > 0 || message.pending+1 < expected {
				if err := r.check(ctx, each); err != nil {
					return err
				}
			}
			if expected = message.pending; isIdle {
				if err := r.checkEnd(ctx); err != nil {
					return err
				}
			} else if message.Sequence > r.after.Sequence {
				if err := r.pass(message, each); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (r *reading) pass(message Message, each func(Message) error) error {
	if message.Sequence > r.end { // the last was removed
		r.end = r.after.Sequence
		return nil
	} else if err := each(message); err != nil {
		return err
	}
	r.after, r.fromOldest = message.mark(), false
	return nil
}

// check finds what the server would skip over without a word.
func (r *reading) check(ctx context.Context, each func(Message) error) error {
	if r.fromOldest {
		return nil
	}
	info, err := r.bus.state(ctx, r.stream)
	if err != nil {
		return err
	} else if err := r.bus.checkMark(ctx, r.stream, info, r.after); err != nil {
		return err
	}
	removed := removedAfter(info, r.after.Sequence)
	if removed == nil {
		return nil
	} else if err := each(Message{removed: removed}); err != nil {
		return err
	}
	r.after = mark{Sequence: removed.Last}
	return nil
}

func (b *Bus) checkMark(ctx context.Context, stream jetstream.Stream, info *jetstream.StreamInfo, at mark) error {
	if at.Stored == 0 {
		return nil
	}
	// A reader on a replica can be ahead of the leader, which is what answers. So a replicated stream that
	// is too short, and has nothing newer than the mark, is given time to catch up.
	for since := time.Now(); info.State.LastSeq < at.Sequence; {
		if info.Config.Replicas <= 1 || info.State.LastTime.UnixNano() > at.Stored || time.Since(since) > leaderPatience {
			return errRewound
		}
		err := pause(ctx, retryPause/4)
		if err == nil {
			info, err = b.state(ctx, stream)
		}
		if err != nil {
			return err
		}
	}
	message, err := stream.GetMsg(ctx, at.Sequence)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	} else if err == nil && message.Time.UnixNano() != at.Stored {
		return errRewound
	}
	return err
}

// checkEnd stops the wait for a last message that has been removed.
func (r *reading) checkEnd(ctx context.Context) error {
	if r.end == endless {
		return nil
	}
	last, err := lastIn(ctx, r.stream, r.subject)
	if err == nil {
		r.end = min(r.end, last.Sequence)
	}
	return err
}

// last returns a subject's newest message, which has sequence 0 if there is none.
// The streams allow no direct gets, so the leader answers, never a lagging replica.
func (b *Bus) last(ctx context.Context, topic schemas.Topic, subject string) (*jetstream.RawStreamMsg, error) {
	return lastIn(ctx, b.streams[topic], subject)
}

func lastIn(ctx context.Context, stream jetstream.Stream, subject string) (*jetstream.RawStreamMsg, error) {
	return orNone(stream.GetLastMsgForSubject(ctx, subject))
}

// firstAfter is like last, for a partition's next report message.
func (b *Bus) firstAfter(ctx context.Context, partition int, sequence uint64) (*jetstream.RawStreamMsg, error) {
	return nextIn(ctx, b.streams[schemas.Reports], b.Namespace.Subject(schemas.Reports, partition), sequence)
}

func orNone(message *jetstream.RawStreamMsg, err error) (*jetstream.RawStreamMsg, error) {
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return &jetstream.RawStreamMsg{}, nil
	}
	return message, err
}

// Last returns the topic's newest message, which has sequence 0 if there is none.
func (b *Bus) Last(ctx context.Context, topic schemas.Topic) (Message, error) {
	return b.lastOn(ctx, topic, b.Namespace.Wildcard(topic))
}

func (b *Bus) lastOn(ctx context.Context, topic schemas.Topic, subject string) (last Message, err error) {
	err = b.retry(ctx, func(ctx context.Context) error {
		message, err := b.last(ctx, topic, subject)
		if err == nil {
			last = Message{Sequence: message.Sequence, Stored: message.Time, Data: message.Data}
		}
		return err
	})
	return last, err
}

// ReadAll calls each for every message that the topic holds now. It fails with a Removed if retention overtakes it.
func (b *Bus) ReadAll(ctx context.Context, topic schemas.Topic, each func(Message) error) error {
	return b.readStored(ctx, topic, b.Namespace.Wildcard(topic), 0, endless, each)
}

// ReadPartition is ReadAll for one partition's reports, from and to those sequences. From 0, it begins with the oldest.
func (b *Bus) ReadPartition(ctx context.Context, partition int, from, to uint64, each func(Message) error) error {
	return b.readStored(ctx, schemas.Reports, b.Namespace.Subject(schemas.Reports, partition), from, to, each)
}

func (b *Bus) readStored(ctx context.Context, topic schemas.Topic, subject string, from, to uint64, each func(Message) error) error {
	last, err := b.lastOn(ctx, topic, subject)
	if err != nil {
		return err
	}
	return reading{b, b.streams[topic], subject, mark{Sequence: max(from, 1) - 1}, min(last.Sequence, to), from == 0}.each(ctx, func(message Message) error {
		if message.removed != nil {
			return message.removed
		}
		return each(message)
	})
}

// Follow calls each for every message of the topic after that sequence, as it comes, until ctx ends.
// It logs an error if retention overtakes it.
func (b *Bus) Follow(ctx context.Context, topic schemas.Topic, after uint64, each func(Message) error) error {
	return reading{b, b.streams[topic], b.Namespace.Wildcard(topic), mark{Sequence: after}, endless, after == 0}.each(ctx, func(message Message) error {
		if message.removed == nil {
			return each(message)
		}
		b.log.Error().Msg(message.removed.Error())
		return nil
	})
}

// Batch decodes a message of the report stream.
func (m *Message) Batch() (*schemas.Batch, error) { return m.decode(new(schemas.Decoder)) }

func (m *Message) decode(decoder *schemas.Decoder) (*schemas.Batch, error) {
	batch, err := decoder.Decode(m.Data)
	if err == nil {
		batch.Sequence, batch.Stored = m.Sequence, schemas.TimeOf(m.Stored)
	}
	return batch, err
}
