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
	upstream   *upstream
	period     time.Duration
	partition  int
	closer     stage.Closer
	ticks      <-chan time.Time // nil if it has nothing to do
	stop       func()
	reconnects uint64
	wasHeldUp  bool // at the last sweep
}

func (t *tenure[O]) newSweeper() *sweeper {
	closer, ok := t.stage.(stage.Closer)
	if !ok || t.Idle == 0 || t.Drain {
		return &sweeper{stop: func() {}}
	}
	ticker := time.NewTicker(t.Idle)
	return &sweeper{t.bus, t.upstream, t.Idle, t.number, closer, ticker.C, ticker.Stop, t.bus.conn.Stats().Reconnects, false}
}

// sweep leaves UEs alone whose silence may be that of the worker, the server, a full stream or a router. One that fails is made up for by the next.
func (s *sweeper) sweep(ctx context.Context, isBehind bool) {
	idle, reconnects, wasHeldUp := s.closer.Idle(), s.reconnects, s.wasHeldUp
	if s.reconnects = s.bus.conn.Stats().Reconnects; s.reconnects != reconnects || !s.bus.conn.IsConnected() {
		s.wasHeldUp = true // for all that can be told
		return
	}
	s.wasHeldUp = s.upstream.isHeldUp(ctx, s.bus, s.period)
	if s.wasHeldUp || wasHeldUp || isBehind {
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

// upstream is shared by a worker's sweepers, as finding out its state takes a request for every stage and partition.
type upstream struct {
	sync.Mutex
	checked time.Time
	answer  bool
}

// isHeldUp reports whether reports may be waiting to get in: for room that cannot be made, or for a router.
func (u *upstream) isHeldUp(ctx context.Context, bus *Bus, period time.Duration) bool {
	asked := time.Now()
	u.Lock()
	defer u.Unlock()
	if asked.Sub(u.checked) > period/2 {
		obstacle, err := bus.makeRoom(ctx)
		u.answer = obstacle != "" || err != nil || bus.isAnyRouterBehind(ctx, min(period/4, takeOver))
		u.checked = time.Now()
	}
	return u.answer
}
