package runner

import (
	"context"
	"errors"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/stage"
	"eshop/schemas"
)

// Materialise returns each shard's stage as all the reports stored now leave it. The stage has no output, and
// holds nothing back from being purged. Its state is committed under name, so the next call reads only what is new.
func Materialise[S stage.Stage[struct{}]](ctx context.Context, conn *bus.Bus, name string, open func() S) (*View[S], error) {
	ends, err := conn.Ends(ctx)
	if err != nil {
		return nil, err
	}
	r := &View[S]{conn: conn, name: name, Stages: make([]S, len(ends)), positions: make([]bus.Offset, len(ends))}
	err = bus.Each(len(ends), func(shard int) error {
		for {
			err := conn.Persist(ctx, true, func() (err error) {
				r.Stages[shard] = open()
				r.positions[shard], err = catchUp(ctx, conn, name, shard, ends[shard], r.Stages[shard])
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
	Stages    []S
	conn      *bus.Bus
	name      string
	positions []bus.Offset
}

// Save commits a stage that has since been given reports which are now stored, and may be purged before the next
// Materialise. That gives it the rest again, so it must take no harm from them.
func (r *View[S]) Save(ctx context.Context, shard int) error {
	snapshot, err := r.Stages[shard].Snapshot()
	if err != nil {
		return err
	}
	for err = bus.ErrFenced; errors.Is(err, bus.ErrFenced); {
		err = r.conn.Persist(ctx, true, func() error {
			f, err := checkpoint.Open(ctx, r.conn, r.name, shard)
			if err != nil {
				return err
			}
			return f.Checkpoint(ctx, r.positions[shard], snapshot)
		})
	}
	return err
}

func catchUp(ctx context.Context, conn *bus.Bus, name string, shard int, end uint64, logic stage.Stage[struct{}]) (position bus.Offset, err error) {
	f, err := checkpoint.Open(ctx, conn, name, shard)
	if err != nil || f.Revision == 0 && end == 0 {
		return position, err
	}
	reports := conn.Stream(schemas.Reports, shard)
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
	err = bus.Reader{Bus: conn, Stream: reports, Subject: conn.ReportSubject(shard), After: position, End: end, FromOldest: true}.Each(ctx, func(message bus.Message) error {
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
