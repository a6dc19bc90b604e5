package runner

import (
	"context"
	"errors"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/stage"
	"eshop/schemas"
)

// Materialise returns each partition's stage as all the reports stored now leave it. The stage has no output, and
// holds nothing back from being purged. Its state is committed under name, so the next call reads only what is new.
func Materialise[S stage.Stage[struct{}]](ctx context.Context, conn *bus.Bus, name string, open func() S) (*View[S], error) {
	ends, err := conn.Ends(ctx)
	if err != nil {
		return nil, err
	}
	r := &View[S]{conn: conn, name: name}
	err = bus.EachPartition(func(partition int) error {
		for {
			err := conn.Persist(ctx, true, func() (err error) {
				r.Stages[partition] = open()
				r.positions[partition], err = catchUp(ctx, conn, name, partition, ends[partition], r.Stages[partition])
				return err
			})
			if !errors.Is(err, bus.ErrFenced) {
				return err
			}
		}
	})
	return r, err
}

// View is what Materialise returns.
type View[S stage.Stage[struct{}]] struct {
	Stages    [schemas.Partitions]S
	conn      *bus.Bus
	name      string
	positions [schemas.Partitions]bus.Offset
}

// Save commits a stage that has since been given reports which are now stored, and may be purged before the next
// Materialise. That gives it the rest again, so it must take no harm from them.
func (r *View[S]) Save(ctx context.Context, partition int) error {
	snapshot, err := r.Stages[partition].Snapshot()
	if err != nil {
		return err
	}
	for err = bus.ErrFenced; errors.Is(err, bus.ErrFenced); {
		err = r.conn.Persist(ctx, true, func() error {
			f, err := checkpoint.Open(ctx, r.conn, r.name, partition)
			if err != nil {
				return err
			}
			return f.Checkpoint(ctx, r.positions[partition], snapshot)
		})
	}
	return err
}

func catchUp(ctx context.Context, conn *bus.Bus, name string, partition int, end uint64, logic stage.Stage[struct{}]) (position bus.Offset, err error) {
	f, err := checkpoint.Open(ctx, conn, name, partition)
	if err != nil || f.Revision == 0 && end == 0 {
		return position, err
	}
	reports := conn.Streams[schemas.Reports]
	recovered, err := f.Recover(ctx, reports)
	if err != nil {
		return position, err
	}
	// After a loss it begins anew, or it would remember reports that are gone.
	if !recovered.IsRewound && recovered.Damage == nil {
		position = f.Input
	}
	if !recovered.IsRewound && recovered.Snapshot != nil {
		err = logic.Restore(recovered.Snapshot)
	}
	if err != nil || position.Sequence >= end {
		return position, err
	}
	var snapshot []byte
	var decoder schemas.Decoder
	err = bus.Reader{Bus: conn, Stream: reports, Subject: conn.Namespace.Subject(schemas.Reports, partition), After: position, End: end, FromOldest: true}.Each(ctx, func(message bus.Message) error {
		// A broken message is skipped in silence, because the other stages report it.
		batch, err := message.Decode(&decoder)
		if err == nil {
			logic.Handle(batch)
			position = message.Offset()
		}
		return nil
	})
	if err == nil {
		snapshot, err = logic.Snapshot()
	}
	if err == nil {
		err = f.Checkpoint(ctx, position, snapshot)
	}
	if errors.Is(err, bus.ErrFenced) {
		// Another worker has stored as much already.
		return position, nil
	}
	return position, err
}
