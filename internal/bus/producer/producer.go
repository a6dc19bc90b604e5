// Package producer appends to the report stream. Of eshop it imports schemas, bus, checkpoint, group and retention.
package producer

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"eshop/internal/bus"
	"eshop/internal/bus/group"
	"eshop/internal/bus/retention"
	"eshop/schemas"
)

// Producer appends to a namespace's report stream. It is a producers.Log, and is safe for concurrent use.
type Producer struct {
	conn *bus.Bus
	// life is the caller's. When it ends, nothing waits for room any longer.
	life       context.Context
	isPrepared atomic.Bool
	attend     sync.Once
	shards     []shardState
	room       struct {
		sync.Mutex
		warned time.Time
	}
}

// shardState is locked while one of the shard's messages is on its way.
type shardState struct {
	sync.Mutex
	// last numbers this producer's messages, so that a stage can tell when one is missing.
	// The stream's own sequence cannot show that to a reader of one shard.
	last bus.Serial
}

// New returns a producer of live reports. Once ctx has ended, it no longer waits for room in a full stream.
func New(ctx context.Context, conn *bus.Bus) *Producer {
	return &Producer{conn: conn, life: ctx, shards: make([]shardState, conn.Layout.Shards)}
}

// Layout is that of its namespace.
func (p *Producer) Layout() schemas.Layout { return p.conn.Layout }

// MessageBytes is the size at which a batch is to be divided.
func (p *Producer) MessageBytes() int { return p.conn.MessageBytes() }

// Bus is the connection that it appends through.
func (p *Producer) Bus() *bus.Bus { return p.conn }

// Append stores one encoded batch at the end of a shard's reports. It retries until the server
// acknowledges it, under one message id, so a retry stores nothing twice. It waits while the stream is full.
func (p *Producer) Append(ctx context.Context, shard int, batch []byte) error {
	_, err := p.append(ctx, shard, batch, nil)
	return err
}

func (p *Producer) append(ctx context.Context, shard int, batch []byte, header nats.Header) (sequence uint64, err error) {
	if err := p.prepare(ctx); err != nil {
		return 0, err
	}
	own := &p.shards[shard]
	own.Lock()
	defer own.Unlock()
	own.last.Number++
	if own.last.Number == 1 {
		own.last.Producer = rand.Text()[:bus.ProducerIDLength]
	}
	message := &nats.Msg{Subject: p.conn.ReportSubject(shard), Header: header, Data: batch}
	for err == nil {
		sequence, err = p.conn.PublishOnce(ctx, message, own.last.String())
		if err == nil {
			return sequence, nil
		} else if bus.IsFull(err) {
			err = p.awaitRoom(ctx, p.conn.Layout.Stream(shard))
		}
	}
	// It may have been stored, so its number can be neither used again nor skipped.
	own.last.Number = 0
	return 0, err
}

// prepare comes before the first report.
func (p *Producer) prepare(ctx context.Context) error {
	p.attend.Do(func() { group.Attend(p.conn, "producer") })
	if p.isPrepared.Load() {
		return nil
	}
	err := recordLiveInput(ctx, p.conn)
	p.isPrepared.Store(err == nil)
	return err
}

// awaitRoom follows a refusal by the full report stream of that number.
func (p *Producer) awaitRoom(ctx context.Context, stream int) error {
	p.room.Lock()
	defer p.room.Unlock()
	var obstacle string
	err := p.conn.Retry(ctx, func(ctx context.Context) (err error) {
		obstacle, err = retention.MakeRoom(ctx, p.conn, stream)
		return err
	})
	switch {
	case err != nil:
		return err
	case obstacle == "":
		return bus.Pause(ctx, time.Millisecond)
	case p.life.Err() != nil:
		return fmt.Errorf("stopped with reports unsent, as the stream is full: %s", obstacle)
	case time.Since(p.room.warned) >= 10*time.Second:
		p.room.warned = time.Now()
		p.conn.Logger.Warn().Msgf("waiting, as the report stream is full: %s", obstacle)
	}
	return bus.Pause(ctx, bus.RetryPause/2)
}
