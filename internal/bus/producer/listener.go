package producer

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"eshop/internal/bus"
	"eshop/schemas"
)

// Listener hears triggers as a gNB does, as a plain subscriber. It is also a log for a producer
// that wants to wait for one stage. It must be closed.
type Listener struct {
	producer      *Producer
	subscriptions []*nats.Subscription
	stop          chan struct{}

	lock  sync.Mutex
	heard []Heard
	// sent is by shard, and handled by partition.
	sent, handled []uint64
	answered      time.Time
	// progressed holds at most one signal.
	progressed chan struct{}
}

// Heard is a trigger's message, and when it came.
type Heard struct {
	Data []byte
	At   time.Time
}

// Listen begins with the triggers that are published after it returns.
func Listen(ctx context.Context, conn *bus.Bus, stage string) (*Listener, error) {
	l := &Listener{producer: New(ctx, conn), answered: time.Now(), stop: make(chan struct{}), progressed: make(chan struct{}, 1)}
	l.sent, l.handled = make([]uint64, conn.Layout.Shards), make([]uint64, conn.Layout.Partitions)
	// Both subjects share one channel, which keeps their messages in order.
	messages := make(chan *nats.Msg, 1<<16)
	progress := strings.TrimSuffix(conn.Namespace.StageSubject(schemas.Progress, stage, 0), "0")
	for _, subject := range []string{conn.Namespace.Wildcard(schemas.Triggers), progress + "*"} {
		subscription, err := conn.Conn.ChanSubscribe(subject, messages)
		if err != nil {
			l.Close()
			return nil, err
		}
		l.subscriptions = append(l.subscriptions, subscription)
	}
	go func() {
		for {
			select {
			case message := <-messages:
				l.hear(message, progress)
			case <-l.stop:
				return
			}
		}
	}()
	if err := conn.Flush(ctx); err != nil {
		l.Close()
		return nil, fmt.Errorf("subscribing to triggers: %w", err)
	}
	return l, nil
}

func (l *Listener) hear(message *nats.Msg, progress string) {
	l.lock.Lock()
	defer l.lock.Unlock()
	number, isProgress := strings.CutPrefix(message.Subject, progress)
	if !isProgress {
		l.heard = append(l.heard, Heard{message.Data, time.Now()})
		return
	}
	sequence, _ := strconv.ParseUint(string(message.Data), 10, 64)
	partition, err := strconv.ParseUint(number, 10, 16)
	if err == nil && int(partition) < len(l.handled) {
		l.handled[partition], l.answered = max(l.handled[partition], sequence), time.Now()
	}
	bus.Offer(l.progressed, struct{}{})
}

// Layout is that of its namespace.
func (l *Listener) Layout() schemas.Layout { return l.producer.Layout() }

// MessageBytes is its producer's.
func (l *Listener) MessageBytes() int { return l.producer.MessageBytes() }

// Append is Producer.Append, for a batch that CatchUp is to wait for.
func (l *Listener) Append(ctx context.Context, shard int, batch []byte) error {
	sequence, err := l.producer.append(ctx, shard, batch, nats.Header{bus.AwaitedHeader: {"true"}})
	l.lock.Lock()
	defer l.lock.Unlock()
	l.sent[shard] = max(l.sent[shard], sequence)
	return err
}

// CatchUp waits until the stage has handled all that Append has stored. It returns false if ctx ends,
// or once the stage has been silent for that long.
func (l *Listener) CatchUp(ctx context.Context, silence time.Duration) bool {
	for l.isBehind() {
		select {
		case <-l.progressed:
		case <-time.After(silence):
			return false
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// HasProgressed reports whether the stage has made progress that no CatchUp has waited for.
func (l *Listener) HasProgressed() bool { return len(l.progressed) > 0 }

// IsSilent reports whether the stage owes an answer, and has given none for that long.
func (l *Listener) IsSilent(silence time.Duration) bool {
	behind := l.isBehind()
	l.lock.Lock()
	defer l.lock.Unlock()
	return behind && time.Since(l.answered) >= silence
}

func (l *Listener) isBehind() bool {
	l.lock.Lock()
	defer l.lock.Unlock()
	for partition, sequence := range l.handled {
		if sequence < l.sent[l.Layout().Shard(partition)] {
			return true
		}
	}
	return false
}

// Take returns the triggers heard since the last call.
func (l *Listener) Take() []Heard {
	l.lock.Lock()
	defer l.lock.Unlock()
	heard := l.heard
	l.heard = nil
	return heard
}

// Close ends the subscriptions.
func (l *Listener) Close() {
	for _, subscription := range l.subscriptions {
		_ = subscription.Unsubscribe() // It fails only if the connection is closed already.
	}
	close(l.stop)
}
