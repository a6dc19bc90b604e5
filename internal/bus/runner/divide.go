package runner

import (
	"context"
	"time"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/stage"
	"eshop/schemas"
)

// A whole shard is divided in two steps. First each partition is given a commit with its own UEs' state, from which its next worker
// gets ready while the whole shard is still served. Then those commits are moved to the shard's last position, and put in force.

// divisionPatience is how long timed checkpoints wait for a division, as each makes the next workers begin again.
const divisionPatience = time.Minute

// division is the first step's result.
type division struct {
	parts []*checkpoint.Store
	// input and setting are those of the partitions' snapshots.
	input   uint64
	setting string
}

// hasReplayed is also false while the sink leaves out output that only it knows to be there already. Until it holds, the shard keeps its form.
func (s *session[O]) hasReplayed() bool {
	return s.position.Sequence >= max(s.store.Input.Sequence, s.store.Adopted)
}

// isDivisionCurrent is false after a checkpoint, which lets the reports be purged that the partitions would have to replay.
func (s *session[O]) isDivisionCurrent() bool {
	d := s.division
	return d != nil && d.input >= s.store.SnapshotInput.Sequence && d.setting == s.store.Setting
}

func (s *session[O]) prepareDivision(ctx context.Context) error {
	if err := s.commit(ctx); err != nil {
		return err
	}
	parts, err := checkpoint.OpenParts(ctx, s.conn, s.Name, s.number, s.layout.Partitions)
	if err != nil {
		return err
	}
	// This shows that the shard was still whole when those were read, so that none of them was in force.
	if err := s.store.Update(ctx, func(next *checkpoint.Commit) { next.Delivered = s.delivered }); err != nil {
		return err
	}
	snapshots := make([][]byte, len(parts))
	for i, part := range parts {
		snapshots[i], err = s.stage.(stage.Divisible).SnapshotOf(func(ue string) bool { return s.layout.PartitionOf(ue) == part.Partition() })
		if err != nil {
			return err
		}
	}
	err = bus.Each(len(parts), func(i int) error {
		parts[i].Commit = s.store.Commit
		parts[i].Division, parts[i].Delivered = s.store.Revision, 0
		return parts[i].Checkpoint(ctx, s.position, snapshots[i])
	})
	s.division = &division{parts, s.position.Sequence, s.store.Setting}
	return err
}

// divide ends the session.
func (s *session[O]) divide(ctx context.Context) error {
	if err := s.commit(ctx); err != nil {
		return err
	}
	parts := s.division.parts
	err := bus.Each(len(parts), func(i int) error {
		return parts[i].Update(ctx, func(next *checkpoint.Commit) {
			next.Input, next.Serials, next.Receipts = s.store.Input, s.store.Serials, s.store.Receipts
		})
	})
	if err != nil {
		return err
	}
	reach("dividing")
	err = s.store.Update(ctx, func(next *checkpoint.Commit) { next.IsDivided, next.Snapshot = true, nil })
	if err != nil {
		return err
	}
	go s.store.DeleteBlobsBefore(ctx, parts[0].Snapshot)
	s.conn.Logger.Debug().Msgf("shard %d is divided after message %d", s.number, s.store.Input.Sequence)
	return nil
}

// isPrepared reports whether a partition's commit is one from which it may be served, now or once the shard is divided.
func isPrepared(part *checkpoint.Store, layout schemas.Layout) bool {
	return part.Revision > 0 && part.Partitions == layout.Partitions
}

// checkInForce fails unless the shard is divided. It follows the reading of the partition's commit: a merge marks that commit first,
// so the compare-and-set of a claim then fails too.
func (p *partition[O]) checkInForce(ctx context.Context, part *checkpoint.Store) error {
	whole, err := p.openWhole(ctx)
	switch {
	case err != nil:
		return err
	case !whole.IsDivided:
		return bus.ErrFenced
	case part.IsMerged:
		// A merge was begun and not finished. This fences out its worker.
		return whole.Update(ctx, func(*checkpoint.Commit) {})
	}
	return nil
}
