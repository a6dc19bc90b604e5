package bus

import (
	"context"
	"slices"
	"sync"
	"time"

	"eshop/internal/stage"
	"eshop/schemas"
)

// markersPerMessage keeps a message small, even with the longest ids.
const markersPerMessage = 1000

// sweeper closes the UEs whose producer has gone without doing so. It puts markers into the stream, so every
// stage and every replay ends them at the same place. A marker does nothing to a UE that has spoken since.
type sweeper struct {
	bus        *Bus
	fullness   *fullness
	period     time.Duration
	partition  int
	closer     stage.Closer
	ticks      <-chan time.Time // nil if it has nothing to do
	stop       func()
	reconnects uint64
	wasFull    bool // the stream, at the last sweep
}

func (t *tenure[O]) newSweeper() *sweeper {
	closer, ok := t.stage.(stage.Closer)
	if !ok || t.Idle == 0 || t.Drain {
		return &sweeper{stop: func() {}}
	}
	ticker := time.NewTicker(t.Idle)
	return &sweeper{t.bus, t.fullness, t.Idle, t.number, closer, ticker.C, ticker.Stop, t.bus.conn.Stats().Reconnects, false}
}

// sweep leaves UEs alone whose silence may be that of the worker, the server, a full stream or the router. One that fails is made up for by the next.
func (s *sweeper) sweep(ctx context.Context, isBehind bool) {
	idle, reconnects, wasFull := s.closer.Idle(), s.reconnects, s.wasFull
	if s.reconnects = s.bus.conn.Stats().Reconnects; s.reconnects != reconnects || !s.bus.conn.IsConnected() {
		s.wasFull = true // for all that can be told
		return
	}
	if s.wasFull = s.fullness.isFull(ctx, s.bus, s.period/2); s.wasFull || wasFull || isBehind || len(idle) == 0 || s.isRouterBehind(ctx) {
		return
	}
	for _, batch := range idle {
		for markers := range slices.Chunk(batch.Records, markersPerMessage) {
			data, err := schemas.MarshalBatch(&schemas.Batch{Labelling: batch.Labelling, Records: markers})
			if err == nil {
				_, err = s.bus.js.Publish(ctx, s.bus.Namespace.Subject(schemas.Reports, s.partition), data)
			}
			if err != nil {
				s.bus.log.Debug().Msgf("partition %d: idle UEs stay open for now: %v", s.partition, err)
				return
			}
		}
	}
}

// fullness is shared by a worker's sweepers, as finding it out takes a request for every stage and partition.
type fullness struct {
	sync.Mutex
	checked time.Time
	answer  bool
}

// isFull reports whether producers may be waiting for room that cannot be made.
func (f *fullness) isFull(ctx context.Context, bus *Bus, maxAge time.Duration) bool {
	asked := time.Now()
	f.Lock()
	defer f.Unlock()
	if asked.Sub(f.checked) > maxAge {
		obstacle, err := bus.makeRoom(ctx)
		f.checked, f.answer = time.Now(), obstacle != "" || err != nil
	}
	return f.answer
}

func (s *sweeper) isRouterBehind(ctx context.Context) bool {
	router, err := s.bus.readFence(ctx, ownRouter, 0)
	if err != nil || router.revision == 0 {
		return err != nil
	}
	next, err := orNone(s.bus.streams[schemas.JSON].GetMsg(ctx, router.Input.Sequence+1))
	return err != nil || next.Sequence > 0 && time.Since(next.Time) > min(s.period, takeOver)
}
