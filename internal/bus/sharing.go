package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"eshop/internal/snapshot"
)

// Outsiders' messages cannot be partitioned before they are parsed, and a partition for each sender would split the history of
// a UE that moves. So the parsing is shared, and the order is kept in one place. The reader offers one consumer to its helpers.
// The server deals that consumer's messages out among them, and numbers them without gaps. The helpers forward what they make
// of each, and the reader puts those back in order. If a number fails to come, it begins again with a new consumer.
// Helpers store nothing and commit nothing, so their faults cost only time.

const (
	offerInterval = 200 * time.Millisecond
	// stallCheck is how often a reader that waits asks the server whether a message is missing. It gives up at the second time.
	stallCheck = 250 * time.Millisecond
	// helperWindow is how many bytes a helper may have forwarded that the reader has not yet taken.
	helperWindow = 1 << 20
	// aloneAfterStalls is how long a reader does without helpers once it has lost messages twice within that time.
	aloneAfterStalls = 5 * time.Second
)

// Sharing lets other processes parse a Reader's messages. Each process runs Help, the one that reads too.
type Sharing struct {
	Bus *Bus
	// Subject is where a reader makes its offers.
	Subject string
	// Terms are equal in processes that make the same of a message. No others help one another.
	Terms string
	// HasHelpers is asked at each message.
	HasHelpers func() bool

	// roundTrip is the time that this process takes to reach the server and back.
	roundTrip           atomic.Int64
	stalled, aloneUntil time.Time
}

func (s *Sharing) isOn() bool {
	return s != nil && s.HasHelpers() && time.Now().After(s.aloneUntil)
}

// noteStall keeps a helper that fails again and again from stopping the reader for good.
func (s *Sharing) noteStall() {
	if time.Since(s.stalled) < aloneAfterStalls {
		s.aloneUntil = time.Now().Add(aloneAfterStalls)
	}
	s.stalled = time.Now()
}

// offer is the whole state of a reader's consumer, so one that is lost does no harm.
type offer struct {
	Terms    string `json:"terms"`
	Stream   string `json:"stream"`
	Consumer string `json:"consumer"`
	ReplyTo  string `json:"reply_to"`
	// Taken is the number of the last message that the reader has taken.
	Taken     uint64        `json:"taken"`
	RoundTrip time.Duration `json:"round_trip_ns"`
	HasEnded  bool          `json:"ended,omitempty"`
}

// forwarded is a message on its way from a helper to the reader.
type forwarded struct {
	Message
	// number is its place among the consumer's messages.
	number uint64
	// isLeftOut means that the data is too large to forward, so the reader must fetch it.
	isLeftOut bool
}

// forwardedOverhead is more than all that is sent besides a message's data.
const forwardedOverhead = 64

func (f *forwarded) size() int { return len(f.Data) + forwardedOverhead }

func (f *forwarded) fields(c *snapshot.Codec) {
	snapshot.Int(c, &f.number)
	snapshot.Int(c, &f.Sequence)
	snapshot.Int(c, &f.Pending)
	stored := f.Stored.UnixNano()
	snapshot.Int(c, &stored)
	f.Stored = time.Unix(0, stored)
	c.Bool(&f.IsParsed)
	c.Bool(&f.isLeftOut)
	c.Bytes(&f.Data)
}

// collector is a consumer whose messages come by way of helpers.
type collector struct {
	sharing *Sharing
	stream  jetstream.Stream
	info    *jetstream.ConsumerInfo
	replies *nats.Subscription
	batches chan []forwarded
	// early holds the messages that have come before their turn, by their numbers.
	early map[uint64]forwarded
	taken atomic.Uint64
	// untold is how many bytes have been taken since the last offer that told of them.
	untold int

	checks *time.Ticker
	// checked is how many messages had been taken at the last check, and wasBehind says that the server then had more.
	checked   uint64
	wasBehind bool

	closed   chan struct{}
	offering sync.WaitGroup
}

func (s *Sharing) collect(ctx context.Context, stream jetstream.Stream, subject string, after uint64) (*collector, error) {
	var created jetstream.Consumer
	err := s.Bus.withConsumer(ctx, stream.CachedInfo().Config.Name, func() (err error) {
		created, err = s.Bus.createConsumer(ctx, stream, subject, after)
		return err
	})
	if err != nil {
		return nil, err
	}
	c := &collector{
		sharing: s, stream: stream, info: created.CachedInfo(),
		batches: make(chan []forwarded, 64), early: map[uint64]forwarded{}, closed: make(chan struct{}),
	}
	c.replies, err = s.Bus.Conn.Subscribe(s.Bus.Conn.NewInbox(), c.receive)
	if err != nil {
		s.Bus.deleteConsumer(c.info)
		return nil, err
	}
	// The first message takes an offer, a helper's two requests and its reply.
	c.checks = time.NewTicker(stallCheck + 4*time.Duration(s.roundTrip.Load()))
	c.offering.Go(c.keepOffering)
	return c, nil
}

// receive drops what it cannot read, which then shows as a missing number.
func (c *collector) receive(reply *nats.Msg) {
	var batch []forwarded
	err := snapshot.Read(reply.Data, func(codec *snapshot.Codec) { snapshot.List(codec, &batch, (*forwarded).fields) })
	if err != nil {
		return
	}
	select {
	case c.batches <- batch:
	case <-c.closed:
	}
}

func (c *collector) keepOffering() {
	ticker := time.NewTicker(offerInterval)
	defer ticker.Stop()
	for {
		c.offer(false)
		select {
		case <-ticker.C:
		case <-c.closed:
			c.offer(true)
			return
		}
	}
}

func (c *collector) offer(hasEnded bool) {
	s := c.sharing
	data, err := json.Marshal(offer{
		Terms: s.Terms, Stream: c.info.Stream, Consumer: c.info.Name, ReplyTo: c.replies.Subject,
		Taken: c.taken.Load(), RoundTrip: time.Duration(s.roundTrip.Load()), HasEnded: hasEnded,
	})
	if err == nil && s.Bus.IsConnected() {
		_ = s.Bus.Conn.Publish(s.Subject, data) // The next offer makes up for this one.
	}
}

func (c *collector) pendingAtStart() uint64 { return c.info.NumPending }

func (c *collector) next(ctx context.Context) (Message, error) {
	for ctx.Err() == nil {
		message, hasCome := c.early[c.taken.Load()+1]
		if hasCome {
			return c.take(ctx, message)
		}
		select {
		case batch := <-c.batches:
			for _, message := range batch {
				c.early[message.number] = message
			}
		case <-c.checks.C:
			if err := c.checkWhole(ctx); err != nil {
				return Message{}, err
			}
		case <-ctx.Done():
		}
	}
	return Message{}, context.Cause(ctx)
}

func (c *collector) take(ctx context.Context, message forwarded) (Message, error) {
	delete(c.early, message.number)
	c.taken.Store(message.number)
	c.untold += message.size()
	if c.untold >= helperWindow/8 {
		c.untold = 0
		c.offer(false)
	}
	if !message.isLeftOut {
		return message.Message, nil
	}
	stored, err := c.stream.GetMsg(ctx, message.Sequence)
	if err != nil {
		return Message{}, fmt.Errorf("%w: %w", errInterrupted, err)
	}
	message.Data = stored.Data
	return message.Message, nil
}

// checkWhole asks the server what it has dealt out, as a message that is lost may be the last.
func (c *collector) checkWhole(ctx context.Context) error {
	taken, wasBehind := c.taken.Load(), c.wasBehind
	if taken != c.checked {
		c.checked, c.wasBehind = taken, false
		return nil
	}
	server, err := c.sharing.Bus.JetStream.Consumer(ctx, c.info.Stream, c.info.Name)
	c.wasBehind = err != nil || server.CachedInfo().Delivered.Consumer != taken || server.CachedInfo().NumPending > 0
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !c.wasBehind:
		return errIdle
	case wasBehind && len(c.batches) == 0 || errors.Is(err, jetstream.ErrConsumerNotFound):
		c.sharing.noteStall()
		return errInterrupted
	}
	return nil
}

func (c *collector) close() {
	close(c.closed)
	c.checks.Stop()
	c.offering.Wait()
	_ = c.replies.Unsubscribe() // It fails only if the connection is closed already.
	c.sharing.Bus.deleteConsumer(c.info)
}
