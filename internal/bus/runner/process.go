package runner

import (
	"sync/atomic"
	"time"

	"eshop/internal/bus"
	"eshop/internal/bus/group"
	"eshop/schemas"
)

// process is what a worker's shards share.
type process[O any] struct {
	Worker[O]
	conn     *bus.Bus
	layout   schemas.Layout
	peers    *group.Group
	slots    slots
	upstream upstream
	// lastExpiry is when a message last expired, in nanoseconds.
	lastExpiry atomic.Int64
}

// warnOfExpiry speaks once for each spell of expired messages.
func (p *process[O]) warnOfExpiry() {
	now := time.Now()
	last := time.Unix(0, p.lastExpiry.Swap(now.UnixNano()))
	if now.Sub(last) > time.Minute {
		p.conn.Logger.Warn().Msgf("catching up; triggers that have expired meanwhile are stored, but not sent on %s", p.conn.Namespace.Wildcard(p.Topic))
	}
}
