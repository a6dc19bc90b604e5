package runner

import (
	"context"

	"eshop/internal/bus"
	"eshop/internal/bus/group"
)

// lead runs a job for as long as this worker serves the first partition, and starts it again if it fails. It returns when ctx ends.
func lead(ctx context.Context, conn *bus.Bus, isLeader func() bool, job func(context.Context) error) {
	for bus.Pause(ctx, group.HeartbeatInterval) == nil {
		if !isLeader() {
			continue
		}
		term, end := context.WithCancel(ctx)
		go func() {
			defer end()
			for isLeader() && bus.Pause(term, group.HeartbeatInterval) == nil {
			}
		}()
		err := job(term)
		if term.Err() == nil {
			conn.Logger.Warn().Msgf("%v; trying again", err)
			_ = bus.Pause(ctx, retryLead)
		}
		end()
	}
}

// retryLead keeps a lasting failure from flooding the log.
const retryLead = 25 * group.HeartbeatInterval
