package runner

import (
	"context"
	"fmt"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/bus/group"
	"eshop/schemas"
)

// process is what a worker's partitions share.
type process[O any] struct {
	Worker[O]
	conn     *bus.Bus
	layout   schemas.Layout
	peers    *group.Group
	fanouts  []*fanout
	slots    slots
	upstream upstream
}

// checkLayout fails for a commit that was made with another number of partitions. Its state has other UEs than the partition has here.
func (p *process[O]) checkLayout(store *checkpoint.Store) error {
	switch {
	case store.Revision == 0 || store.PartitionCount() == p.layout.Partitions:
		return nil
	case store.PartitionCount() > p.layout.Partitions:
		return fmt.Errorf("the %s has %d partitions by now; start this worker again, or if 'eshop repartition %[2]d' was cut short, run that again", p.Name, store.PartitionCount())
	}
	return fmt.Errorf("the %s still has %d partitions; run 'eshop repartition %d' again", p.Name, store.PartitionCount(), p.layout.Partitions)
}

// checkShards keeps a worker from beginning a new partition afresh, where an old one has yet to be divided.
func (p *process[O]) checkShards(ctx context.Context) error {
	return bus.Each(p.layout.Shards, func(partition int) error {
		return p.conn.Persist(ctx, p.Drain, func() error {
			store, err := checkpoint.Open(ctx, p.conn, p.Name, partition)
			if err != nil {
				return err
			}
			return p.checkLayout(store)
		})
	})
}
