package runner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/bus/group"
	"eshop/internal/stage"
)

// mergeDelay is how long a worker has all of a divided shard before it merges that. Workers often come and go in quick succession.
const mergeDelay = 5 * time.Second

// formInterval is how often a waiting job looks whether its shard is whole. No heartbeat tells of a division or a merge by a worker that has been replaced.
const formInterval = time.Second

// merging is a request to a shard's partitions, each of which answers once.
type merging struct {
	answers chan mergedPart
	// done is closed when the partitions may go on, if the shard is still divided.
	done chan struct{}
}

// mergedPart is a partition's marked commit and its state there. It is empty if the partition has failed.
type mergedPart struct {
	store *checkpoint.Store
	state stage.Divisible
}

// awaitMerge is the whole shard's job while that is divided. It returns whenever the shard's commit should be read again.
func (s *shard[O]) awaitMerge(ctx context.Context, whole *checkpoint.Store) error {
	if !s.isAllMine() {
		s.allMineSince = time.Time{}
		return bus.Pause(ctx, formInterval)
	}
	s.allMineSince = cmp.Or(s.allMineSince, time.Now())
	isDue := s.Drain || time.Since(s.allMineSince) >= mergeDelay
	isServed := !slices.ContainsFunc(s.parts, func(p *partition[O]) bool { return !p.monitor.Serving.Load() || p.isReplaying.Load() })
	isAtEnd := !slices.ContainsFunc(s.parts, func(p *partition[O]) bool { return p.monitor.Waiting.Load() != 0 })
	request := &merging{answers: make(chan mergedPart, len(s.parts)), done: make(chan struct{})}
	if !isDue || !isServed || !s.parts[0].input.endQueues(request, isAtEnd) {
		return bus.Pause(ctx, group.HeartbeatInterval)
	}
	defer close(request.done)
	s.allMineSince = time.Time{}
	return s.merge(context.WithoutCancel(ctx), whole, request)
}

// merge takes the whole shard's commit as it was before any partition marked its own. Whoever takes a marked one changes that commit.
func (s *shard[O]) merge(ctx context.Context, whole *checkpoint.Store, request *merging) error {
	parts := make([]mergedPart, len(s.parts))
	for i := range parts {
		parts[i] = <-request.answers
	}
	if err := s.checkLevel(ctx, parts); err != nil {
		return err
	}
	last := slices.MaxFunc(parts, byInput)
	whole.Commit = last.store.Commit
	whole.IsMerged, whole.Division, whole.Delivered = false, 0, 0
	for _, part := range parts {
		whole.Receipts = max(whole.Receipts, part.store.Receipts)
		if part != last {
			last.state.Absorb(part.state)
		}
	}
	snapshot, err := last.state.Snapshot()
	if err != nil {
		return err
	}
	reach("merging")
	if err := whole.Checkpoint(ctx, last.store.Input, snapshot); err != nil {
		return err
	}
	s.setDivided(false)
	for _, part := range parts {
		go part.store.DeleteBlobsBefore(ctx, whole.Snapshot)
	}
	s.conn.Logger.Debug().Msgf("shard %d is merged after message %d", s.number, whole.Input.Sequence)
	return nil
}

func byInput(a, b mergedPart) int { return cmp.Compare(a.store.Input.Sequence, b.store.Input.Sequence) }

// checkLevel fails unless all partitions have stopped after the same message, with the same setting.
func (s *shard[O]) checkLevel(ctx context.Context, parts []mergedPart) error {
	for _, part := range parts {
		if part.store == nil || part.store.Setting != parts[0].store.Setting {
			return bus.ErrFenced
		}
	}
	// Positions can differ with no message between them, as where a purge has moved one on.
	first, last := slices.MinFunc(parts, byInput), slices.MaxFunc(parts, byInput)
	next, err := s.conn.NextReport(ctx, s.number, first.store.Input.Sequence)
	if err == nil && next.Sequence > 0 && next.Sequence <= last.store.Input.Sequence {
		return bus.ErrFenced
	}
	return err
}

// yield is a partition's answer to a merge. It commits all output, and marks the commit.
func (s *session[O]) yield(ctx context.Context) error {
	if !s.hasReplayed() {
		return bus.ErrFenced
	}
	if err := s.checkpointer.followSetting(ctx); err != nil {
		return err
	}
	if err := s.checkpointer.awaitUpload(ctx); err != nil {
		return err
	}
	if err := s.commit(ctx); err != nil {
		return err
	}
	err := s.store.Update(ctx, func(next *checkpoint.Commit) { next.IsMerged, next.Delivered = true, s.delivered })
	if err == nil {
		s.yielded = mergedPart{s.store, s.stage.(stage.Divisible)}
	}
	return err
}

// answerMerge ends every session of a partition. If a merge has asked for the partition, it waits for that to end.
func (s *session[O]) answerMerge() {
	request := s.queue.close()
	if request != nil {
		request.answers <- s.yielded
		<-request.done
	}
}
