package bus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

const (
	// pullBytes caps what a consumer asks for at once. A worker's partitions share a connection, which the server
	// drops if 64 MiB wait to be sent on it. Its buffer is capped by count: for a cap in bytes, nats.go makes a
	// channel with a million places.
	pullBytes                              = 3 << 19
	largeMessagesAhead, smallMessagesAhead = 32, 512
	// linger is how long the server keeps a consumer whose reader has gone.
	linger    = 30 * time.Second
	heartbeat = time.Second
)

var (
	// errInterrupted means that a consumer may have missed a message, and must be made again.
	errInterrupted = errors.New("the reader was interrupted")
	errIdle        = errors.New("no message came")
)

// consumer acknowledges nothing: a stage's place is in its own commits. nats.go's ordered
// consumer is not used, because its repairs block, and in a cluster can stall for good.
type consumer struct {
	bus       *Bus
	info      *jetstream.ConsumerInfo
	messages  jetstream.MessagesContext
	delivered uint64
	wait      context.Context
	endWait   context.CancelFunc
	// waited is how many messages had been delivered when the last wait ended.
	waited uint64
	// behind means that the consumer had not caught up with the server at the last check.
	behind bool
}

func (b *Bus) consume(ctx context.Context, stream jetstream.Stream, subject string, after uint64) (*consumer, error) {
	created, err := b.createConsumer(ctx, stream, subject, after)
	if err != nil {
		return nil, err
	}
	ahead := smallMessagesAhead
	if slices.Contains(b.Streams[schemas.Reports], stream) || slices.Contains(b.Streams[schemas.Snapshots], stream) {
		ahead = largeMessagesAhead
	}
	messages, err := b.pull(created, ahead)
	return &consumer{bus: b, info: created.CachedInfo(), messages: messages}, err
}

// createConsumer gives up soon: a cluster may place the consumer on a server that has just died.
func (b *Bus) createConsumer(ctx context.Context, stream jetstream.Stream, subject string, after uint64) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*heartbeat)
	defer cancel()
	return stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		FilterSubject: subject, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: linger,
	})
}

func (b *Bus) pull(from jetstream.Consumer, ahead int) (jetstream.MessagesContext, error) {
	most := from.CachedInfo().Config.MaxRequestBatch
	if most > 0 {
		ahead = min(ahead, most)
	}
	// A message larger than a pull would never come.
	return from.Messages(jetstream.PullMaxMessagesWithBytesLimit(ahead, max(pullBytes, int(b.Conn.MaxPayload())+headerRoom)), jetstream.PullExpiry(10*heartbeat), jetstream.PullHeartbeat(2*heartbeat))
}

// messageOf also returns the message's place among those of its consumer.
func messageOf(delivered jetstream.Msg) (message Message, number uint64, err error) {
	metadata, err := delivered.Metadata()
	if err != nil {
		return message, 0, err
	}
	header := delivered.Headers()
	return Message{
		Sequence: metadata.Sequence.Stream, Stored: metadata.Timestamp, Data: delivered.Data(),
		Serial: serialOf(header.Get(jetstream.MsgIDHeader)), Pending: metadata.NumPending, Awaited: header.Get(AwaitedHeader) != "",
	}, metadata.Sequence.Consumer, nil
}

func (c *consumer) pendingAtStart() uint64 { return c.info.NumPending }

// next waits one or two heartbeats for a message. Every call has the same ctx; once ctx has ended it returns none, even if some are waiting.
func (c *consumer) next(ctx context.Context) (Message, error) {
	for ctx.Err() == nil {
		// One timeout serves many messages, because a new one for each would cost a timer.
		if c.wait == nil {
			c.wait, c.endWait = context.WithTimeout(ctx, heartbeat)
		}
		message, err := c.messages.Next(jetstream.NextContext(c.wait))
		if err != nil && c.wait.Err() != nil {
			c.endWait()
			c.wait = nil
			if c.waited != c.delivered {
				c.waited = c.delivered
				continue
			}
			if err := c.checkWhole(ctx); err != nil {
				return Message{}, err
			}
			continue
		}
		c.behind = false
		if err != nil {
			return Message{}, fmt.Errorf("%w: %w", errInterrupted, err)
		}
		next, number, err := messageOf(message)
		c.delivered++
		if err != nil || number != c.delivered {
			return Message{}, errInterrupted
		}
		return next, nil
	}
	return Message{}, context.Cause(ctx)
}

// checkWhole asks the server what it has sent. A lost message shows as a gap only once another follows it,
// and none may. One that is still on its way has until the next check to arrive.
func (c *consumer) checkWhole(ctx context.Context) error {
	asking, cancel := context.WithTimeout(ctx, heartbeat)
	defer cancel()
	server, err := c.bus.JetStream.Consumer(asking, c.info.Stream, c.info.Name)
	wasBehind := c.behind
	c.behind = err != nil || server.CachedInfo().Delivered.Consumer != c.delivered || server.CachedInfo().NumPending > 0
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !c.behind:
		return errIdle
	case wasBehind || errors.Is(err, jetstream.ErrConsumerNotFound):
		return errInterrupted
	}
	return nil
}

func (c *consumer) close() {
	c.messages.Stop()
	if c.wait != nil {
		c.endWait()
	}
	go c.release(context.Background())
}

// deleteConsumer does not wait for the server, on which the consumer would expire anyway.
func (b *Bus) deleteConsumer(info *jetstream.ConsumerInfo) {
	go func() { _ = b.JetStream.DeleteConsumer(context.Background(), info.Stream, info.Name) }()
}
