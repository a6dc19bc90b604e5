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
	Serial   Serial
	// Pending is how many messages are stored after this one.
	Pending uint64
	// Awaited means that the producer waits to hear that the message has been handled.
	Awaited bool
	// Expired marks a trigger that had run out before it was stored.
	Expired bool
	// IsParsed means that Data is what a helper's Parser has made of the message.
	IsParsed bool
	Removed  *Removed
}

// Offset is a place in a stream. Its time tells it from a message that has since been given the same sequence.
type Offset struct {
	Sequence uint64 `json:"sequence"`
	// Stored is when the message was stored, in nanoseconds, or 0 if that is unknown.
	Stored int64 `json:"stored,omitempty"`
}

func (m *Message) Offset() Offset { return Offset{m.Sequence, m.Stored.UnixNano()} }

// Removed is a stretch of a stream that was deleted before a reader got to it.
type Removed struct {
	Stream      string
	First, Last uint64
}

func (r *Removed) Error() string {
	return fmt.Sprintf("messages %d to %d of %s were removed before they were read", r.First, r.Last, r.Stream)
}

func RemovedAfter(info *jetstream.StreamInfo, read uint64) *Removed {
	if info.State.FirstSeq <= read+1 {
		return nil
	}
	return &Removed{info.Config.Name, read + 1, info.State.FirstSeq - 1}
}

// ErrRewound means that a stream has lost its end, as in a power cut, or has been made anew.
var ErrRewound = errors.New("the stream no longer has the last message that was read from it")

// leaderTimeout outlasts a leader that has been cut off from its replicas, and does not yet know it.
const leaderTimeout = 15 * time.Second

// Endless is a sequence that no stream reaches.
const Endless = ^uint64(0)

// Reader follows a subject in order, across lost connections and dead servers.
type Reader struct {
	Bus     *Bus
	Stream  jetstream.Stream
	Subject string
	After   Offset
	End     uint64
	// FromOldest begins with whatever the stream still has.
	FromOldest bool
	// Sharing, if set, has the messages parsed by helpers while there are any.
	Sharing *Sharing
}

// source gives one consumer's messages in order.
type source interface {
	pendingAtStart() uint64
	// next fails with errIdle if nothing is left to come, and with errInterrupted if a message may have been lost.
	next(ctx context.Context) (Message, error)
	close()
}

func (r *Reader) open(ctx context.Context, isShared bool) (source, error) {
	if isShared {
		return r.Sharing.collect(ctx, r.Stream, r.Subject, r.After.Sequence)
	}
	return r.Bus.awaitConsumer(ctx, r.Stream, r.Subject, r.After.Sequence)
}

// Each calls each with every message. Where messages have been removed, it passes a Message with only Removed set.
func (r Reader) Each(ctx context.Context, each func(Message) error) error {
	if r.After.Sequence >= r.End {
		return nil
	}
	seen := Serials{Partial: true}
	isUnfiltered := strings.HasSuffix(r.Subject, ">") || slices.Equal(r.Stream.CachedInfo().Config.Subjects, []string{r.Subject})
	return r.Bus.Persist(ctx, r.End != Endless, func() error {
		isShared := r.Sharing.isOn()
		consumer, err := r.open(ctx, isShared)
		if err != nil {
			return err
		}
		defer consumer.close()
		// The check must follow the making of the consumer, or a purge could come between the two.
		if err := r.check(ctx, each); err != nil {
			return err
		}
		for expected := consumer.pendingAtStart(); r.After.Sequence < r.End; {
			if r.Sharing.isOn() != isShared {
				return errInterrupted
			}
			message, err := consumer.next(ctx)
			isIdle := errors.Is(err, errIdle)
			if err != nil && !isIdle {
				return err
			}
			// The server's count of what is pending may lag a purge, so each sign of one is looked into.
			hasJumped := isUnfiltered && message.Sequence > r.After.Sequence+1
			if seen.Observe(message.Serial) > 0 || hasJumped || isIdle && expected > 0 || message.Pending+1 < expected {
				if err := r.check(ctx, each); err != nil {
					return err
				}
			}
			expected = message.Pending
			if isIdle {
				if err := r.checkEnd(ctx); err != nil {
					return err
				}
			} else if message.Sequence > r.After.Sequence {
				if err := r.pass(message, each); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (r *Reader) pass(message Message, each func(Message) error) error {
	if message.Sequence > r.End {
		// The last message that was to be read has been removed.
		r.End = r.After.Sequence
		return nil
	} else if err := each(message); err != nil {
		return err
	}
	r.After, r.FromOldest = message.Offset(), false
	return nil
}

// check finds what the server would skip over without a word.
func (r *Reader) check(ctx context.Context, each func(Message) error) error {
	if r.FromOldest {
		return nil
	}
	info, err := r.Bus.State(ctx, r.Stream)
	if err != nil {
		return err
	} else if err := r.Bus.CheckOffset(ctx, r.Stream, info, r.After); err != nil {
		return err
	}
	removed := RemovedAfter(info, r.After.Sequence)
	if removed == nil {
		return nil
	} else if err := each(Message{Removed: removed}); err != nil {
		return err
	}
	r.After = Offset{Sequence: removed.Last}
	return nil
}

func (b *Bus) CheckOffset(ctx context.Context, stream jetstream.Stream, info *jetstream.StreamInfo, at Offset) error {
	if at.Stored == 0 {
		return nil
	}
	// A reader on a replica can be ahead of the leader, which is what answers. So a replicated stream that
	// is too short, and has nothing newer than the offset, is given time to catch up.
	for since := time.Now(); info.State.LastSeq < at.Sequence; {
		if info.Config.Replicas <= 1 || info.State.LastTime.UnixNano() > at.Stored || time.Since(since) > leaderTimeout {
			return ErrRewound
		}
		err := Pause(ctx, RetryPause/4)
		if err == nil {
			info, err = b.State(ctx, stream)
		}
		if err != nil {
			return err
		}
	}
	message, err := stream.GetMsg(ctx, at.Sequence)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	} else if err == nil && message.Time.UnixNano() != at.Stored {
		return ErrRewound
	}
	return err
}

// checkEnd stops the wait for a last message that has been removed.
func (r *Reader) checkEnd(ctx context.Context) error {
	if r.End == Endless {
		return nil
	}
	last, err := LastIn(ctx, r.Stream, r.Subject)
	if err == nil {
		r.End = min(r.End, last.Sequence)
	}
	return err
}

// LastIn returns a subject's newest message, which has sequence 0 if there is none.
// The streams allow no direct gets, so the leader answers, never a lagging replica.
func LastIn(ctx context.Context, stream jetstream.Stream, subject string) (*jetstream.RawStreamMsg, error) {
	return orNone(stream.GetLastMsgForSubject(ctx, subject))
}

// NextReport is NextIn for the shard that carries a partition.
func (b *Bus) NextReport(ctx context.Context, partition int, after uint64) (*jetstream.RawStreamMsg, error) {
	return NextIn(ctx, b.Stream(schemas.Reports, partition), b.ReportSubject(partition), after)
}

func orNone(message *jetstream.RawStreamMsg, err error) (*jetstream.RawStreamMsg, error) {
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return &jetstream.RawStreamMsg{}, nil
	}
	return message, err
}

// Last returns the newest message of the topic's first stream, which has sequence 0 if there is none.
func (b *Bus) Last(ctx context.Context, topic schemas.Topic) (Message, error) {
	return b.LastOn(ctx, b.Stream(topic, 0), b.Namespace.Wildcard(topic))
}

// LastOn is LastIn, and outlasts a passing fault.
func (b *Bus) LastOn(ctx context.Context, stream jetstream.Stream, subject string) (last Message, err error) {
	err = b.Retry(ctx, func(ctx context.Context) error {
		message, err := LastIn(ctx, stream, subject)
		if err == nil {
			last = Message{Sequence: message.Sequence, Stored: message.Time, Data: message.Data}
		}
		return err
	})
	return last, err
}

// ReadShard is ReadAll for one shard's reports, from and to those sequences. From 0, it begins with the oldest.
func (b *Bus) ReadShard(ctx context.Context, shard int, from, to uint64, each func(Message) error) error {
	return b.readStored(ctx, b.Stream(schemas.Reports, shard), b.ReportSubject(shard), from, to, each)
}

// ReadOutput is ReadAll for the stream that holds a partition's output of a stage.
func (b *Bus) ReadOutput(ctx context.Context, topic schemas.Topic, partition int, each func(Message) error) error {
	// A UE's output was in other partitions before a repartitioning, but never in another stream.
	return b.readStored(ctx, b.Stream(topic, partition), b.Namespace.Wildcard(topic), 0, Endless, each)
}

func (b *Bus) readStored(ctx context.Context, stream jetstream.Stream, subject string, from, to uint64, each func(Message) error) error {
	last, err := b.LastOn(ctx, stream, subject)
	if err != nil {
		return err
	}
	reader := Reader{Bus: b, Stream: stream, Subject: subject, After: Offset{Sequence: max(from, 1) - 1}, End: min(last.Sequence, to), FromOldest: from == 0}
	return reader.Each(ctx, func(message Message) error {
		if message.Removed != nil {
			return message.Removed
		}
		return each(message)
	})
}

// Batch decodes a message of the report stream.
func (m *Message) Batch() (*schemas.Batch, error) { return m.Decode(new(schemas.Decoder)) }

func (m *Message) Decode(decoder *schemas.Decoder) (*schemas.Batch, error) {
	batch, err := decoder.Decode(m.Data)
	if err == nil {
		batch.Sequence, batch.Stored = m.Sequence, schemas.TimeOf(m.Stored)
	}
	return batch, err
}

// Ends returns each shard's last report message.
func (b *Bus) Ends(ctx context.Context) ([]uint64, error) {
	ends := make([]uint64, b.Layout.Shards)
	err := Each(len(ends), func(shard int) error {
		last, err := b.LastOn(ctx, b.Stream(schemas.Reports, shard), b.ReportSubject(shard))
		ends[shard] = last.Sequence
		return err
	})
	return ends, err
}

// NextIn returns the subject's first message after that sequence, which has sequence 0 if there is none.
func NextIn(ctx context.Context, stream jetstream.Stream, subject string, after uint64) (*jetstream.RawStreamMsg, error) {
	return orNone(stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(subject)))
}

// Oldest is the first sequence that a shard's stream still has.
func (b *Bus) Oldest(ctx context.Context, shard int) (uint64, error) {
	info, err := b.State(ctx, b.Stream(schemas.Reports, shard))
	if err != nil {
		return 0, err
	}
	return info.State.FirstSeq, nil
}

// AwaitedHeader on a report message asks each stage to say when it has handled it.
const AwaitedHeader = "Eshop-Awaited"

// ExpiredHeader is on a trigger that had run out before it was stored.
const ExpiredHeader = "Eshop-Expired"
