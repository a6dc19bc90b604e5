package admin

import (
	"context"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/bus/group"
	"eshop/internal/stage"
	"eshop/schemas"
)

// Repartition divides each of a namespace's partitions into several, which go on from its last commit. The shards stay as they are,
// so no report moves and producers may go on. open returns an empty stage of that name, or nil if the stage works by shard.
//
// If it is cut short, it can be run again. A partition's own commit changes only once those of its new partitions are stored,
// and no worker of the old layout takes it after that.
func Repartition(ctx context.Context, conn *bus.Bus, partitions int, open func(name string) stage.Divisible) error {
	layout := conn.Layout
	layout.Partitions = partitions
	if partitions < conn.Layout.Partitions || partitions%conn.Layout.Partitions != 0 {
		return fmt.Errorf("namespace %s has %d partitions, so it can go to a multiple of that, and not to %d", conn.Namespace, conn.Layout.Partitions, partitions)
	}
	if err := layout.Validate(); err != nil {
		return err
	}
	if err := group.CheckUnused(ctx, conn, schemas.Heartbeats, func(m group.Member) bool { return open(m.Stage) != nil }); err != nil {
		return fmt.Errorf("%w; stop the processors and the predictors first", err)
	}
	divisions, err := planDivisions(ctx, conn, layout, open)
	if err != nil {
		return err
	}
	// Each division has a partition's whole state in memory.
	dividing, dividingCtx := errgroup.WithContext(ctx)
	dividing.SetLimit(runtime.GOMAXPROCS(0))
	for _, d := range divisions {
		dividing.Go(func() error { return d.run(dividingCtx, open(d.name)) })
	}
	if err := dividing.Wait(); err != nil {
		return fmt.Errorf("%w; run this again before you start the workers", err)
	}
	return conn.SetPartitions(ctx, partitions)
}

// division is the work on one partition of one stage.
type division struct {
	conn *bus.Bus
	// layout is the new one.
	layout    schemas.Layout
	name      string
	partition int
	parent    *checkpoint.Store
}

// planDivisions finds any obstacle before anything is changed.
func planDivisions(ctx context.Context, conn *bus.Bus, layout schemas.Layout, open func(string) stage.Divisible) (all []division, err error) {
	names, err := checkpoint.Stages(ctx, conn)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if open(name) == nil {
			continue
		}
		stores, err := checkpoint.OpenAll(ctx, conn, name)
		if err != nil {
			return nil, err
		}
		for partition, store := range stores[:min(len(stores), conn.Layout.Partitions)] {
			switch {
			case store.Revision == 0 || store.PartitionCount() == layout.Partitions:
			case store.PartitionCount() > conn.Layout.Partitions:
				return nil, fmt.Errorf("a change to %d partitions was cut short; finish that one first", store.PartitionCount())
			case store.Holds && store.HasReceipt():
				return nil, errUndelivered(name, partition)
			default:
				all = append(all, division{conn, layout, name, partition, store})
			}
		}
	}
	return all, nil
}

func (d division) run(ctx context.Context, state stage.Divisible) error {
	if d.parent.Snapshot != nil && d.parent.Snapshot.Size > 0 {
		snapshot, err := d.parent.Get(ctx, d.parent.Snapshot)
		if err == nil {
			err = state.Restore(snapshot)
		}
		if err != nil {
			return fmt.Errorf("partition %d of the %s: %w", d.partition, d.name, err)
		}
	} else {
		state = nil
	}
	step := d.parent.PartitionCount()
	for partition := d.partition + step; partition < d.layout.Partitions; partition += step {
		child, err := checkpoint.Open(ctx, d.conn, d.name, partition)
		if err != nil {
			return err
		}
		if err := d.commit(ctx, child, partition, state); err != nil {
			return err
		}
	}
	return d.commit(ctx, d.parent, d.partition, state)
}

// commit gives a partition the parent's place, and its own UEs of the state. That is nil if the parent has no snapshot.
func (d division) commit(ctx context.Context, store *checkpoint.Store, partition int, state stage.Divisible) error {
	inherited := d.parent.Commit
	inherited.Version, inherited.Partitions = schemas.Version, d.layout.Partitions
	inherited.Snapshot, inherited.Receipt, inherited.ReceiptBlob = nil, nil, nil
	if store != d.parent {
		// A new partition has had no output.
		inherited.Receipts, inherited.Delivered = 0, 0
	}
	if state != nil {
		snapshot, err := state.SnapshotOf(func(ue string) bool { return d.layout.PartitionOf(ue) == partition })
		if err != nil {
			return err
		}
		inherited.Snapshot, err = store.Put(ctx, snapshot)
		if err != nil {
			return err
		}
	}
	return store.Update(ctx, func(next *checkpoint.Commit) { *next = inherited })
}
