package bus

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"eshop/internal/snapshot"
)

const (
	// offerLifetime is how long a helper goes on for a reader that has fallen silent.
	offerLifetime = 10 * offerInterval
	// farthestHelper is how much longer than the reader's a helper's round trip may be. Every message waits for the slowest helper.
	farthestHelper = 25 * time.Millisecond
	// largestForward is small enough to leave a helper's window room for several.
	largestForward = helperWindow / 8
)

// Parser makes of a message what its reader would, or returns nil to leave that to the reader. It is given some of one
// consumer's messages, in order.
type Parser func(message Message) []byte

// Help parses for any reader that makes an offer, until ctx ends.
func (s *Sharing) Help(ctx context.Context, newParser func() Parser) error {
	offers := make(chan *nats.Msg, 256)
	subscription, err := s.Bus.Conn.ChanSubscribe(s.Subject, offers)
	if err != nil {
		return err
	}
	defer func() { _ = subscription.Unsubscribe() }() // It fails only if the connection is closed already.
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { s.measureRoundTrips(ctx) })
	// A reader that has been replaced may still make offers, so there can be several.
	helpers := map[string]*helper{}
	for {
		var offered offer
		select {
		case message := <-offers:
			if json.Unmarshal(message.Data, &offered) != nil || offered.Terms != s.Terms {
				continue
			}
		case <-ctx.Done():
			return nil
		}
		dropStopped(helpers)
		h := helpers[offered.Consumer]
		isWanted := !offered.HasEnded && time.Duration(s.roundTrip.Load()) <= offered.RoundTrip+farthestHelper
		switch {
		case h != nil && isWanted:
			h.renew(offered.Taken)
		case h != nil:
			h.stop()
		case isWanted:
			h = newHelper(ctx, s.Bus, offered, newParser())
			helpers[offered.Consumer] = h
			running.Go(h.run)
		}
	}
}

func dropStopped(helpers map[string]*helper) {
	for name, h := range helpers {
		if h.life.Err() != nil {
			delete(helpers, name)
		}
	}
}

// measureRoundTrips keeps the shortest of the last few, as a busy moment says nothing of the link.
func (s *Sharing) measureRoundTrips(ctx context.Context) {
	const kept = 5
	var recent []time.Duration
	for {
		began := time.Now()
		_ = s.Bus.Flush(ctx) // One that fails has taken long, which is all that matters here.
		recent = append(recent[max(len(recent)+1-kept, 0):], time.Since(began))
		s.roundTrip.Store(int64(slices.Min(recent)))
		if Pause(ctx, time.Second) != nil {
			return
		}
	}
}

// helper parses a share of one consumer's messages. It reports no failure, as the reader notices whatever is missing.
type helper struct {
	bus   *Bus
	offer offer
	parse Parser

	life   context.Context
	stop   context.CancelFunc
	expiry *time.Timer

	taken atomic.Uint64
	// renewed holds one signal.
	renewed chan struct{}
	// sent are the batches that the reader has not yet taken whole, and sentBytes is their size.
	sent      []sentBatch
	sentBytes int
}

type sentBatch struct {
	last uint64
	size int
}

func newHelper(ctx context.Context, b *Bus, offered offer, parse Parser) *helper {
	h := &helper{bus: b, offer: offered, parse: parse, renewed: make(chan struct{}, 1)}
	h.life, h.stop = context.WithCancel(ctx)
	h.expiry = time.AfterFunc(offerLifetime, h.stop)
	return h
}

func (h *helper) renew(taken uint64) {
	h.expiry.Reset(offerLifetime)
	h.taken.Store(taken)
	Offer(h.renewed, struct{}{})
}

func (h *helper) run() {
	defer h.stop()
	consumer, err := h.bus.JetStream.Consumer(h.life, h.offer.Stream, h.offer.Consumer)
	if err != nil {
		return
	}
	// A helper is near the server, so it can ask for a fixed amount. A message larger than that would never come.
	limit := jetstream.PullMaxMessagesWithBytesLimit(batchFor(consumer, smallMessagesAhead), max(mostPullBytes, int(h.bus.Conn.MaxPayload())+headerRoom))
	messages, err := consumer.Messages(limit, jetstream.PullExpiry(pullExpiry), jetstream.PullHeartbeat(2*heartbeat))
	if err != nil {
		return
	}
	defer messages.Stop()
	// A helper that leaves finishes what it has been dealt, so that the reader need not begin again.
	context.AfterFunc(h.life, messages.Drain)
	pulled := make(chan jetstream.Msg, 64)
	go h.receive(messages, pulled)
	h.forwardAll(pulled)
}

func (h *helper) receive(messages jetstream.MessagesContext, pulled chan<- jetstream.Msg) {
	defer close(pulled)
	// Draining waits for the server, which may be gone.
	draining, end := context.WithCancel(context.WithoutCancel(h.life))
	defer end()
	context.AfterFunc(h.life, func() { time.AfterFunc(heartbeat, end) })
	for {
		message, err := messages.Next(jetstream.NextContext(draining))
		if err != nil {
			return
		}
		pulled <- message
	}
}

// forwardAll never waits for more to fill a batch, so a slow feed loses no time and a fast one gets large batches.
func (h *helper) forwardAll(pulled <-chan jetstream.Msg) {
	limit := min(largestForward, int(h.bus.Conn.MaxPayload())-forwardedOverhead)
	var batch []forwarded
	size := 0
	for delivered := range pulled {
		next, err := h.prepare(delivered, limit)
		if err != nil {
			continue
		}
		if size+next.size() > limit {
			h.forward(batch, size)
			batch, size = batch[:0], 0
		}
		batch, size = append(batch, next), size+next.size()
		if len(pulled) == 0 {
			h.forward(batch, size)
			batch, size = batch[:0], 0
		}
	}
}

func (h *helper) prepare(delivered jetstream.Msg, limit int) (forwarded, error) {
	metadata, err := delivered.Metadata()
	if err != nil {
		return forwarded{}, err
	}
	message := Message{Sequence: metadata.Sequence.Stream, Stored: metadata.Timestamp, Pending: metadata.NumPending}.withContent(delivered.Headers(), delivered.Data())
	next := forwarded{Message: message, number: metadata.Sequence.Consumer}
	parsed := h.parse(message)
	if parsed != nil {
		next.Data, next.IsParsed = parsed, true
	}
	// One that is larger than a batch travels alone, if the server lets it.
	if next.size() > max(limit, int(h.bus.Conn.MaxPayload())-forwardedOverhead) {
		next.Data, next.IsParsed, next.isLeftOut = nil, false, true
	}
	return next, nil
}

func (h *helper) forward(batch []forwarded, size int) {
	if len(batch) == 0 {
		return
	}
	h.awaitRoom()
	data, err := snapshot.Write(size, func(c *snapshot.Codec) { snapshot.List(c, &batch, (*forwarded).fields) })
	if err == nil && h.bus.IsConnected() {
		_ = h.bus.Conn.Publish(h.offer.ReplyTo, data)
	}
	h.sent, h.sentBytes = append(h.sent, sentBatch{batch[len(batch)-1].number, size}), h.sentBytes+size
}

// awaitRoom cannot wait in a circle: the helper that has the reader's next message has had all of its earlier ones taken.
func (h *helper) awaitRoom() {
	for h.life.Err() == nil {
		for len(h.sent) > 0 && h.sent[0].last <= h.taken.Load() {
			h.sent, h.sentBytes = h.sent[1:], h.sentBytes-h.sent[0].size
		}
		if h.sentBytes < helperWindow {
			return
		}
		select {
		case <-h.renewed:
		case <-h.life.Done():
		}
	}
}
