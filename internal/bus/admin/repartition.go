package admin

import (
	"context"
	"fmt"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/bus/group"
	"eshop/schemas"
)

// Repartition changes the number of a namespace's partitions. Its shards stay as they are, so no report moves and producers may
// go on. The state of a whole shard does not depend on that number, so nothing else need change.
func Repartition(ctx context.Context, conn *bus.Bus, partitions int) error {
	layout := conn.Layout
	layout.Partitions = partitions
	if err := layout.Validate(); err != nil {
		return err
	}
	hasPartitions := func(m group.Member) bool { return m.Values[group.PartitionsOption] != "" }
	if err := group.CheckUnused(ctx, conn, schemas.Heartbeats, hasPartitions); err != nil {
		return fmt.Errorf("%w; stop the processors and the predictors first", err)
	}
	names, err := checkpoint.Stages(ctx, conn)
	if err != nil {
		return err
	}
	for _, name := range names {
		stores, err := checkpoint.OpenAll(ctx, conn, name)
		if err != nil {
			return err
		}
		for _, store := range stores {
			// A stage that holds nothing back can begin anew.
			if store.IsPart() && store.Holds && store.Partitions != partitions {
				return fmt.Errorf("the %s has divided some shards between its workers; run one %[1]s alone with --drain, which merges them", name)
			}
		}
	}
	return conn.SetPartitions(ctx, partitions)
}
