package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"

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
	var divided []string
	for _, name := range names {
		stores, err := checkpoint.OpenAll(ctx, conn, name)
		if err != nil {
			return err
		}
		// A stage that holds nothing back can begin anew.
		if slices.ContainsFunc(stores, func(s *checkpoint.Store) bool { return s.IsPart() && s.Holds && s.Partitions != partitions }) {
			divided = append(divided, name)
		}
	}
	if len(divided) > 0 {
		return fmt.Errorf("some shards are divided between the workers of the %s; run one worker of each such stage alone with --drain, which merges them", strings.Join(divided, " and the "))
	}
	return conn.SetPartitions(ctx, partitions)
}
