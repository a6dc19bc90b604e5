package bus

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// A worker's shards share a connection, which the server drops if 64 MiB wait to be sent on it, or if a write takes 10 s.
	leastPullBytes, mostPullBytes = 8 << 10, 3 << 19
	pullExpiry                    = 10 * time.Second
)

// puller keeps a consumer's buffer filled. nats.go's own asks for a fixed amount, which floods a slow link. This one asks
// for as much as it has lately got in queueTime, so all of a connection's together ask for about what the link carries in that time.
// A message that is larger than that takes its turn in the link's window.
type puller struct {
	bus *Bus
	// subject takes the requests. Each has a reply subject of its own under inbox, as a status may follow its last message.
	subject, inbox string
	replies        chan *nats.Msg
	// messages is closed after a failure. room is signalled when it is half empty.
	messages chan *nats.Msg
	room     chan struct{}
	// requests and received count what has gone and come. isQueued means that it waits for its turn.
	requests, received atomic.Uint64
	isQueued           atomic.Bool

	// allowance is the most bytes that the next request may ask for, and nextBytes a guess at the next message's size.
	allowance, nextBytes int
}

// pull begins to fetch up to that many messages ahead, until ctx ends or the connection is lost.
func (b *Bus) pull(ctx context.Context, info *jetstream.ConsumerInfo, ahead int) (*puller, error) {
	p := &puller{
		bus: b, subject: b.apiPrefix() + "CONSUMER.MSG.NEXT." + info.Stream + "." + info.Name, inbox: b.Conn.NewInbox() + ".",
		replies: make(chan *nats.Msg, ahead+2), messages: make(chan *nats.Msg, ahead), room: make(chan struct{}, 1), allowance: leastPullBytes,
	}
	subscription, err := b.Conn.ChanSubscribe(p.inbox+"*", p.replies)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(b.link.socket.Load().ctx, cancel)
	go func() {
		for p.awaitRoom(ctx) == nil && p.fetch(ctx) == nil {
		}
		stop()
		cancel()
		close(p.messages)
		_ = subscription.Unsubscribe() // It fails only if the connection is closed already.
	}()
	return p, nil
}

func (p *puller) hasRoom() bool { return len(p.messages) <= cap(p.messages)/2 }

func (p *puller) awaitRoom(ctx context.Context) error {
	for !p.hasRoom() && ctx.Err() == nil {
		select {
		case <-p.room:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// fetch makes one request. Its time includes the wait for room, so that a slow reader asks for no more than it needs.
func (p *puller) fetch(ctx context.Context) (err error) {
	began := time.Now()
	var got pulled
	if p.nextBytes > p.allowance {
		got, err = p.fetchLarge(ctx)
	} else {
		got, err = p.request(ctx, cap(p.messages)-len(p.messages), p.allowance, pullExpiry)
	}
	if err == nil {
		err = p.awaitRoom(ctx)
	}
	p.allowance = nextAllowance(got.bytes, time.Since(began), p.bus.link.latency())
	switch {
	case got.isCutShort && got.count == 0:
		p.nextBytes = max(p.allowance+1, guessedLargeBytes)
	case got.hasMore:
		p.nextBytes = got.lastBytes
	default:
		p.nextBytes = 0
	}
	return err
}

// guessedLargeBytes is about the size of a full message of reports, or of a snapshot's chunk.
const guessedLargeBytes = 128 << 10

// nextAllowance follows a request that brought so many bytes in that time. It grows by steps, as one quick request proves little.
func nextAllowance(bytes int, took, latency time.Duration) int {
	const mostGrowth = 4
	growth := min((queueTime+2*latency).Seconds()/took.Seconds(), mostGrowth)
	return min(max(int(float64(bytes)*growth), leastPullBytes), mostPullBytes)
}

// fetchLarge asks for one message of any size, which is known to be there.
func (p *puller) fetchLarge(ctx context.Context) (pulled, error) {
	p.isQueued.Store(true)
	queued, endQueued := context.WithCancel(ctx)
	go p.keepAlive(queued)
	arrived, err := p.bus.link.downloads.enter(ctx, func() int { return p.nextBytes })
	endQueued()
	if err != nil {
		return pulled{}, err
	}
	defer arrived()
	return p.request(ctx, 1, 0, heartbeat)
}

// keepAlive makes requests that no message fits, until ctx ends, so that the server does not take the consumer for abandoned.
func (p *puller) keepAlive(ctx context.Context) {
	for Pause(ctx, linger/3) == nil {
		_ = p.send(p.inbox+"none", 1, 1, heartbeat) // If it is lost, the consumer is made again.
	}
}

func (p *puller) send(reply string, count, maxBytes int, expiry time.Duration) error {
	return p.bus.Conn.PublishRequest(p.subject, reply, fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"expires":%d}`, count, maxBytes, expiry))
}

// pulled is what one request has brought.
type pulled struct {
	count, bytes, lastBytes int
	// isCutShort means that the next message would have passed the limit in bytes, and hasMore that any is stored after the last.
	isCutShort, hasMore bool
}

// request returns once the server has sent all that it will. With maxBytes 0 there is no such limit.
func (p *puller) request(ctx context.Context, count, maxBytes int, expiry time.Duration) (got pulled, err error) {
	reply := p.inbox + strconv.FormatUint(p.requests.Add(1), 10)
	p.isQueued.Store(false)
	err = p.send(reply, count, maxBytes, expiry)
	for err == nil && got.count < count {
		var message *nats.Msg
		select {
		case message = <-p.replies:
		case <-ctx.Done():
			return got, ctx.Err()
		}
		if message.Reply == "" && message.Subject == reply {
			return got, got.noteStatus(message.Header)
		} else if message.Reply == "" {
			continue
		}
		got.count, got.bytes, got.lastBytes = got.count+1, got.bytes+message.Size(), message.Size()
		got.hasMore = !strings.HasSuffix(message.Reply, ".0")
		p.received.Add(1)
		p.messages <- message
		if got.bytes == maxBytes {
			// The server ends a request that is filled to the byte without a word.
			break
		}
	}
	return got, err
}

// noteStatus fails unless the request has simply run out.
func (p *pulled) noteStatus(header nats.Header) error {
	const expired = "408"
	p.isCutShort = strings.Contains(header.Get("Description"), "MaxBytes")
	if p.isCutShort || header.Get("Status") == expired {
		return nil
	}
	return errInterrupted
}
