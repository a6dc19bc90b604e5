package bus

import (
	"context"
	"errors"

	"eshop/internal/stage"
	"eshop/schemas"
)

// Recall returns each partition's stage as all the reports stored now leave it. The stage has no output, and
// holds nothing back from being purged. Its state is committed under name, so the next call reads only what is new.
func Recall[S stage.Stage[struct{}]](ctx context.Context, bus *Bus, name string, open func() S) (stages [schemas.Partitions]S, err error) {
	ends, err := bus.ends(ctx)
	if err != nil {
		return stages, err
	}
	err = eachPartition(func(partition int) error {
		for {
			err := bus.persist(ctx, true, func() error {
				stages[partition] = open()
				return bus.recall(ctx, name, partition, ends[partition], stages[partition])
			})
			if !errors.Is(err, errFenced) {
				return err
			}
		}
	})
	return stages, err
}

func (b *Bus) recall(ctx context.Context, name string, partition int, end uint64, logic stage.Stage[struct{}]) error {
	f, err := b.readFence(ctx, name, partition)
	if err != nil || f.revision == 0 && end == 0 {
		return err
	}
	reports := b.streams[schemas.Reports]
	info, err := b.state(ctx, reports)
	if err == nil {
		err = b.checkMark(ctx, reports, info, f.Input)
	}
	var snapshot []byte
	if err == nil {
		snapshot, err = f.snapshot(ctx)
	}
	position := f.Input
	if errors.Is(err, errRewound) || errors.Is(err, errDamaged) { // it would remember reports that are gone
		position, err = mark{}, nil
	} else if err == nil && snapshot != nil {
		err = logic.Restore(snapshot)
	}
	if err != nil || position.Sequence >= end {
		return err
	}
	var decoder schemas.Decoder
	err = reading{b, reports, b.Namespace.Subject(schemas.Reports, partition), position, end, true}.each(ctx, func(message Message) error {
		if batch, err := message.decode(&decoder); err == nil { // the other stages tell of a broken one
			logic.Handle(batch)
			position = message.mark()
		}
		return nil
	})
	if err == nil {
		snapshot, err = logic.Snapshot()
	}
	if err == nil {
		err = f.checkpoint(ctx, position, snapshot)
	}
	if errors.Is(err, errFenced) { // another has stored as much
		return nil
	}
	return err
}
