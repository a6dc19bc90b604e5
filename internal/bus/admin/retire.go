package admin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/bus/group"
	"eshop/internal/bus/inbox"
	"eshop/internal/bus/retention"
	"eshop/schemas"
)

// Retire lets a stage's unread reports be purged. It keeps its place, and holds reports back again once it runs.
// A retired router no longer keeps idle UEs from being closed.
func Retire(ctx context.Context, conn *bus.Bus, stage string) error {
	if err := group.CheckUnused(ctx, conn, schemas.Heartbeats, func(m group.Member) bool { return m.Stage == stage }); err != nil {
		return err
	}
	routers, err := inbox.Routers(ctx, conn)
	if err != nil {
		return err
	}
	if r, isRouter := routers[stage]; isRouter {
		if err := r.CheckStopped(ctx, conn, stage); err != nil {
			return err
		}
		return r.Update(ctx, func(next *checkpoint.Commit) { next.IsRetired = true })
	}
	holders, err := retention.Holders(ctx, conn)
	if err != nil {
		return err
	} else if holders[stage] == nil {
		return fmt.Errorf("no stage %q holds reports back; those that do are %q", stage, slices.Sorted(maps.Keys(holders)))
	}
	return bus.Each(len(holders[stage]), func(i int) error {
		f := holders[stage][i]
		if f.HasReceipt() {
			return f.FencedOr(ctx, fmt.Errorf("partition %d has output that was committed and may not be delivered; run the %s once more, and stop it cleanly", f.Partition(), stage))
		} else if !f.Holds {
			return nil
		}
		return f.Update(ctx, func(next *checkpoint.Commit) { next.Holds = false })
	})
}
