package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

const (
	// prefetchBytes caps a reader's buffer, which by default is 500 messages of any size. A worker's
	// partitions share a connection, which the server drops if 64 MiB wait to be sent on it.
	prefetchBytes = 2 << 20
	// readerLinger is how long the server keeps the consumer of a reader that has gone.
	readerLinger = 30 * time.Second
	heartbeat    = 2 * time.Second
)

// Message is a stored message.
type Message struct {
	Sequence uint64
	Data     []byte
	pending  bool // more are stored after it
	awaited  bool // its producer waits to hear that it has been handled
}

// errInterrupted means that a reader may have missed a message, and must be made again.
var errInterrupted = errors.New("the reader was interrupted")

// reader follows a subject in order. It acknowledges nothing: a stage's place is in its own commits.
// nats.go's ordered consumer is not used, because its repairs block, and in a cluster can stall for good.
type reader struct {
	bus       *Bus
	consumer  *jetstream.ConsumerInfo
	messages  jetstream.MessagesContext
	delivered uint64
	quiet     time.Time // since the last message, or the last check
	behind    bool      // of the server, at the last check
}

func (b *Bus) newReader(ctx context.Context, stream jetstream.Stream, subject string, after uint64) (*reader, error) {
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		FilterSubject: subject, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: readerLinger,
	})
	if err != nil {
		return nil, err
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(prefetchBytes), jetstream.PullExpiry(5*heartbeat), jetstream.PullHeartbeat(heartbeat))
	return &reader{bus: b, consumer: consumer.CachedInfo(), messages: messages, quiet: time.Now()}, err
}

// next waits for a message. Once ctx has ended it returns none, even if some are waiting.
func (r *reader) next(ctx context.Context) (Message, error) {
	for ctx.Err() == nil {
		wait, cancel := context.WithDeadline(ctx, r.quiet.Add(heartbeat))
		message, err := r.messages.Next(jetstream.NextContext(wait))
		idle := err != nil && wait.Err() != nil
		cancel()
		if idle && (ctx.Err() != nil || r.isWhole(ctx)) {
			continue
		}
		r.quiet, r.behind = time.Now(), false
		if err != nil {
			return Message{}, fmt.Errorf("%w: %w", errInterrupted, err)
		}
		metadata, err := message.Metadata()
		if r.delivered++; err != nil || metadata.Sequence.Consumer != r.delivered {
			return Message{}, errInterrupted
		}
		return Message{metadata.Sequence.Stream, message.Data(), metadata.NumPending > 0, message.Headers().Get(awaitedHeader) != ""}, nil
	}
	return Message{}, context.Cause(ctx)
}

// isWhole asks the server what it has sent. A lost message shows as a gap only once another follows it,
// and none may. One that is still on its way has until the next check to arrive.
func (r *reader) isWhole(ctx context.Context) bool {
	if !r.bus.conn.IsConnected() {
		return false
	}
	asking, cancel := context.WithTimeout(ctx, 2*heartbeat)
	defer cancel()
	consumer, err := r.bus.js.Consumer(asking, r.consumer.Stream, r.consumer.Name)
	if ctx.Err() != nil {
		return true
	}
	wasBehind := r.behind
	r.quiet, r.behind = time.Now(), err != nil || consumer.CachedInfo().Delivered.Consumer != r.delivered
	return !wasBehind || !r.behind
}

func (r *reader) close() {
	r.messages.Stop()
	ctx, cancel := context.WithTimeout(context.Background(), heartbeat)
	defer cancel()
	_ = r.bus.js.DeleteConsumer(ctx, r.consumer.Stream, r.consumer.Name) // else it expires
}

// last returns a subject's newest message, which has sequence 0 if there is none.
// The streams allow no direct gets, so the leader answers, never a lagging replica.
func (b *Bus) last(ctx context.Context, topic schemas.Topic, subject string) (*jetstream.RawStreamMsg, error) {
	return lastIn(ctx, b.streams[topic], subject)
}

func lastIn(ctx context.Context, stream jetstream.Stream, subject string) (*jetstream.RawStreamMsg, error) {
	message, err := stream.GetLastMsgForSubject(ctx, subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return &jetstream.RawStreamMsg{}, nil
	}
	return message, err
}

// ReadAll calls each for every message that the topic holds now.
func (b *Bus) ReadAll(ctx context.Context, topic schemas.Topic, each func(Message) error) error {
	end, err := b.Last(ctx, topic)
	if err != nil {
		return err
	}
	return b.read(ctx, topic, 0, end.Sequence, each)
}

// Last returns the topic's newest message, which has sequence 0 if there is none.
func (b *Bus) Last(ctx context.Context, topic schemas.Topic) (Message, error) {
	message, err := b.last(ctx, topic, b.Namespace.Wildcard(topic))
	if err != nil {
		return Message{}, err
	}
	return Message{Sequence: message.Sequence, Data: message.Data}, nil
}

// Follow calls each for every message of the topic after that sequence, as it comes, until ctx ends.
func (b *Bus) Follow(ctx context.Context, topic schemas.Topic, after uint64, each func(Message) error) error {
	return b.read(ctx, topic, after, endless, each)
}

// endless is a sequence that no stream reaches.
const endless = ^uint64(0)

func (b *Bus) read(ctx context.Context, topic schemas.Topic, position, end uint64, each func(Message) error) error {
	return b.persist(ctx, end != endless, func() error {
		reader, err := b.newReader(ctx, b.streams[topic], b.Namespace.Wildcard(topic), position)
		if err != nil {
			return err
		}
		defer reader.close()
		for position < end {
			message, err := reader.next(ctx)
			if err != nil {
				return err
			}
			if err := each(message); err != nil {
				return err
			}
			position = message.Sequence
		}
		return nil
	})
}

// persist repeats an attempt that a passing fault has ended: for ever, or if the job is finite,
// until the server has been silent for the bus's Patience.
func (b *Bus) persist(ctx context.Context, finite bool, attempt func() error) error {
	for {
		err := attempt()
		if !IsPassing(err) {
			return err
		}
		for since := time.Now(); ; {
			if err := pause(ctx, retryPause); err != nil {
				return err
			}
			probe, cancel := context.WithTimeout(ctx, min(requestTimeout, b.Patience))
			_, err := b.last(probe, schemas.Commits, b.Namespace.Wildcard(schemas.Commits))
			cancel()
			if !IsPassing(err) {
				break
			}
			if finite && time.Since(since) >= b.Patience {
				return b.silence()
			}
		}
	}
}
