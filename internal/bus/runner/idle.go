package runner

import (
	"context"
	"sync"
	"time"

	"eshop/internal/bus"
	"eshop/internal/bus/inbox"
	"eshop/internal/bus/retention"
	"eshop/internal/stage"
	"eshop/schemas"
)

// sweeper closes the UEs whose producer has gone without doing so. It puts markers into the stream, so every
// stage and every replay ends them at the same place. A marker does nothing to a UE that has spoken since.
type sweeper struct {
	conn      *bus.Bus
	upstream  *upstream
	period    time.Duration
	partition int
	closer    stage.Closer
	// ticks is nil if the sweeper has nothing to do.
	ticks      <-chan time.Time
	stop       func()
	reconnects uint64
	// wasHeldUp means that input was held up at the last sweep.
	wasHeldUp bool
}

func (s *session[O]) newSweeper() *sweeper {
	closer, ok := s.stage.(stage.Closer)
	if !ok || s.Idle == 0 || s.Drain {
		return &sweeper{stop: func() {}}
	}
	ticker := time.NewTicker(s.Idle)
	return &sweeper{s.conn, &s.upstream, s.Idle, s.number, closer, ticker.C, ticker.Stop, s.conn.Conn.Stats().Reconnects, false}
}

// sweep leaves UEs alone whose silence may be that of the worker, the server, a full stream or a router. One that fails is made up for by the next.
func (s *sweeper) sweep(ctx context.Context, isBehind bool) {
	idle, reconnects, wasHeldUp := s.closer.Idle(), s.reconnects, s.wasHeldUp
	s.reconnects = s.conn.Conn.Stats().Reconnects
	if s.reconnects != reconnects || !s.conn.Conn.IsConnected() {
		// After a lost connection nothing shows whether input was held up, so assume that it was.
		s.wasHeldUp = true
		return
	}
	s.wasHeldUp = s.upstream.isHeldUp(ctx, s.conn, s.period)
	if s.wasHeldUp || wasHeldUp || isBehind {
		return
	}
	for _, batch := range idle {
		err := schemas.SendBatch(batch, s.conn.ChunkBytes(), func(data []byte) error {
			_, err := s.conn.JetStream.Publish(ctx, s.conn.ReportSubject(s.partition), data)
			return err
		})
		if err != nil {
			s.conn.Logger.Debug().Msgf("partition %d: idle UEs stay open for now: %v", s.partition, err)
			return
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
func (u *upstream) isHeldUp(ctx context.Context, conn *bus.Bus, period time.Duration) bool {
	asked := time.Now()
	u.Lock()
	defer u.Unlock()
	if asked.Sub(u.checked) > period/2 {
		u.answer = isAnyStreamFull(ctx, conn) || inbox.IsAnyRouterBehind(ctx, conn, min(period/4, 3*time.Second))
		u.checked = time.Now()
	}
	return u.answer
}

// isAnyStreamFull counts one that cannot be asked as full. A producer that waits for one stream soon sends to none.
func isAnyStreamFull(ctx context.Context, conn *bus.Bus) bool {
	for stream := range conn.Layout.Streams {
		obstacle, err := retention.MakeRoom(ctx, conn, stream)
		if obstacle != "" || err != nil {
			return true
		}
	}
	return false
}
