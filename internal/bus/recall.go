package bus

import (
	"context"
	"errors"

	"eshop/internal/stage"
	"eshop/schemas"
)

// Recall returns each partition's stage as all the reports stored now leave it. The stage has no output, and
// holds nothing back from being purged. Its state is committed under name, so the next call reads only what is new.
func Recall[S stage.Stage[struct{}]](ctx context.Context, bus *Bus, name string, open func() S) (*Recalled[S], error) {
	ends, err := bus.ends(ctx)
	if err != nil {
		return nil, err
	}
	r := &Recalled[S]{bus: bus, name: name}
	err = eachPartition(func(partition int) error {
		for {
			err := bus.persist(ctx, true, func() (err error) {
				r.Stages[partition] = open()
				r.positions[partition], err = bus.recall(ctx, name, partition, ends[partition], r.Stages[partition])
				return err
			})
			if !errors.Is(err, errFenced) {
				return err
			}
		}
	})
	return r, err
}

// Recalled is what Recall returns.
type Recalled[S stage.Stage[struct{}]] struct {
	Stages    [schemas.Partitions]S
	bus       *Bus
	name      string
	positions [schemas.Partitions]mark
}

// Save commits a stage that has since been given reports which are now stored, and may be purged before the next
// Recall. That gives it the rest again, so it must take no harm from them.
func (r *Recalled[S]) Save(ctx context.Context, partition int) error {
	snapshot, err := r.Stages[partition].Snapshot()
	if err != nil {
		return err
	}
	for err = errFenced; errors.Is(err, errFenced); {
		err = r.bus.persist(ctx, true, func() error {
			f, err := r.bus.readFence(ctx, r.name, partition)
			if err != nil {
				return err
			}
			return f.checkpoint(ctx, r.positions[partition], snapshot)
		})
	}
	return err
}

func (b *Bus) recall(ctx context.Context, name string, partition int, end uint64, logic stage.Stage[struct{}]) (position mark, err error) {
	f, err := b.readFence(ctx, name, partition)
	if err != nil || f.revision == 0 && end == 0 {
		return position, err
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
	position = f.Input
	if errors.Is(err, errRewound) || errors.Is(err, errDamaged) { // it would remember reports that are gone
		position, err = mark{}, nil
	} else if err == nil && snapshot != nil {
		err = logic.Restore(snapshot)
	}
	if err != nil || position.Sequence >= end {
		return position, err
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
		return position, nil
	}
	return position, err
}
