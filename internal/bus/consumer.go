package bus

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

const (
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
	puller    *puller
	stop      context.CancelFunc
	delivered uint64
	ticker    *time.Ticker
	// waited is how many messages had come at the last tick.
	waited uint64
	// stalledAt is the puller's progress at the last check, if it had not caught up with the server then.
	stalledAt uint64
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
	ctx, stop := context.WithCancel(ctx)
	puller, err := b.pull(ctx, created.CachedInfo(), batchFor(created, ahead))
	if err != nil {
		stop()
		return nil, err
	}
	return &consumer{bus: b, info: created.CachedInfo(), puller: puller, stop: stop, ticker: time.NewTicker(heartbeat)}, nil
}

func (b *Bus) createConsumer(ctx context.Context, stream jetstream.Stream, subject string, after uint64) (jetstream.Consumer, error) {
	return stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		FilterSubject: subject, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: after + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: linger,
	})
}

// batchFor keeps the messages that are asked for at once within the server's limit.
func batchFor(consumer jetstream.Consumer, wanted int) int {
	return min(wanted, cmp.Or(consumer.CachedInfo().Config.MaxRequestBatch, wanted))
}

// withContent completes a message that a consumer has delivered.
func (m Message) withContent(header nats.Header, data []byte) Message {
	m.Data, m.Serial = data, serialOf(header.Get(jetstream.MsgIDHeader))
	m.Awaited, m.Expired = header.Get(AwaitedHeader) != "", header.Get(ExpiredHeader) != ""
	return m
}

func (c *consumer) pendingAtStart() uint64 { return c.info.NumPending }

// next waits one or two heartbeats for a message. Its ctx is that of consume; once that has ended it returns none, even if some are waiting.
func (c *consumer) next(ctx context.Context) (Message, error) {
	for ctx.Err() == nil {
		select {
		case message, isOpen := <-c.puller.messages:
			if ctx.Err() != nil {
				break
			} else if !isOpen {
				return Message{}, errInterrupted
			}
			return c.accept(message)
		case <-c.ticker.C:
			if c.waited != c.puller.received.Load() || len(c.puller.messages) > 0 {
				c.waited = c.puller.received.Load()
			} else if err := c.checkWhole(ctx); err != nil {
				return Message{}, err
			}
		}
	}
	return Message{}, context.Cause(ctx)
}

func (c *consumer) accept(message *nats.Msg) (Message, error) {
	if c.puller.hasRoom() {
		Offer(c.puller.room, struct{}{})
	}
	metadata, err := message.Metadata()
	c.delivered++
	if err != nil || metadata.Sequence.Consumer != c.delivered {
		return Message{}, errInterrupted
	}
	return Message{Sequence: metadata.Sequence.Stream, Stored: metadata.Timestamp, Pending: metadata.NumPending}.withContent(message.Header, message.Data), nil
}

// checkWhole asks the server what it has sent. A lost message shows as a gap only once another follows it,
// and none may. One that is still on its way has until the next check to arrive.
func (c *consumer) checkWhole(ctx context.Context) error {
	if c.puller.isQueued.Load() {
		return nil
	}
	server, err := c.bus.JetStream.Consumer(ctx, c.info.Stream, c.info.Name)
	defer c.ticker.Reset(heartbeat)
	isBehind := err != nil || server.CachedInfo().Delivered.Consumer != c.delivered || server.CachedInfo().NumPending > 0
	progress := c.puller.requests.Load() + c.puller.received.Load()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !isBehind:
		c.stalledAt = 0
		return errIdle
	case progress == c.stalledAt && !c.puller.isQueued.Load() || errors.Is(err, jetstream.ErrConsumerNotFound):
		return errInterrupted
	}
	c.stalledAt = progress
	return nil
}

func (c *consumer) close() {
	c.stop()
	c.ticker.Stop()
	go c.release(context.Background())
}

// deleteConsumer does not wait for the server, on which the consumer would expire anyway.
func (b *Bus) deleteConsumer(info *jetstream.ConsumerInfo) {
	go func() { _ = b.JetStream.DeleteConsumer(context.Background(), info.Stream, info.Name) }()
}
