package bus

import (
	"context"
	"slices"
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
	partition  int
	closer     stage.Closer
	ticks      <-chan time.Time // nil if it has nothing to do
	stop       func()
	reconnects uint64
}

func (t *tenure[O]) newSweeper() *sweeper {
	closer, ok := t.stage.(stage.Closer)
	if !ok || t.Idle == 0 || t.Drain {
		return &sweeper{stop: func() {}}
	}
	ticker := time.NewTicker(t.Idle)
	return &sweeper{t.bus, t.number, closer, ticker.C, ticker.Stop, t.bus.conn.Stats().Reconnects}
}

// sweep leaves UEs alone whose silence may be the worker's or the server's. One that fails is made up for by the next.
func (s *sweeper) sweep(ctx context.Context, isBehind bool) {
	idle, before := s.closer.Idle(), s.reconnects
	if s.reconnects = s.bus.conn.Stats().Reconnects; isBehind || s.reconnects != before || !s.bus.conn.IsConnected() {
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
