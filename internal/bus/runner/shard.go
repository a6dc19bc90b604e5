package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/bus/group"
	"eshop/schemas"
)

// A worker that has all of a shard's partitions serves them as one, with one state, one sink and one commit. Small batches would
// cost it twice the CPU. Only while workers share a shard is it divided, and each of its partitions served by itself.
//
// The whole shard's commit says which of the two is in force, so one compare-and-set changes it. divide.go and merge.go make those changes.

// shard is one worker's jobs on one shard.
type shard[O any] struct {
	*process[O]
	number int
	whole  *partition[O]
	// parts is empty if the shard has only one partition.
	parts []*partition[O]
	// isDivided is what the whole shard's job has last seen.
	isDivided atomic.Bool
	// allMineSince is when that job found all of the divided shard assigned to this worker.
	allMineSince time.Time
	// checkpointed is signalled after each claim and each checkpoint.
	checkpointed chan struct{}
}

func (p *process[O]) newShard(working context.Context, number int, serverRepeats bool) *shard[O] {
	s := &shard[O]{process: p, number: number, checkpointed: make(chan struct{}, 1)}
	newJob := func(number, unit int, input *fanout) *partition[O] {
		return &partition[O]{shard: s, number: number, unit: unit, input: input, monitor: p.Monitor.Partition(unit), serverRepeats: serverRepeats}
	}
	s.whole = newJob(number, group.WholeUnit(p.layout, number), newFanout(working, p.conn, p.layout.ByShard(), number))
	if p.layout.Partitions == p.layout.Shards {
		return s
	}
	input := newFanout(working, p.conn, p.layout, number)
	for partition := number; partition < p.layout.Partitions; partition += p.layout.Shards {
		s.parts = append(s.parts, newJob(partition, partition, input))
	}
	return s
}

func (s *shard[O]) jobs() []*partition[O] { return append([]*partition[O]{s.whole}, s.parts...) }

// servesFirstPartition reports whether this worker does so now, by itself or in the whole shard.
func (s *shard[O]) servesFirstPartition() bool {
	return s.whole.monitor.Serving.Load() || len(s.parts) > 0 && s.parts[0].monitor.Serving.Load()
}

// setDivided wakes the partitions' jobs, which wait for that.
func (s *shard[O]) setDivided(isDivided bool) {
	if s.isDivided.Swap(isDivided) == isDivided {
		return
	}
	for _, part := range s.parts {
		bus.Offer(s.peers.Changed[part.unit], struct{}{})
	}
}

// openWhole fails if the shard is divided in another way than this worker would divide it.
func (s *shard[O]) openWhole(ctx context.Context) (*checkpoint.Store, error) {
	whole, err := checkpoint.Open(ctx, s.conn, s.Name, s.number)
	if err != nil || !whole.IsDivided || whole.Partitions == s.layout.Partitions {
		return whole, err
	}
	if s.IsOptional {
		return whole, s.beginAnew(ctx, whole)
	}
	return nil, fmt.Errorf("the %s's state is in %d partitions, and not in %d; start this worker again, or else run 'eshop repartition %[2]d'", s.Name, whole.Partitions, s.layout.Partitions)
}

// beginAnew drops an optional stage's state, and moves it to the stream's end.
func (s *shard[O]) beginAnew(ctx context.Context, whole *checkpoint.Store) error {
	last, err := s.conn.LastOn(ctx, s.conn.Stream(schemas.Reports, s.number), s.conn.ReportSubject(s.number))
	if err != nil {
		return err
	}
	end := bus.Offset{Sequence: last.Sequence}
	return whole.Update(ctx, func(next *checkpoint.Commit) {
		*next = checkpoint.Commit{Version: next.Version, Input: end, SnapshotInput: end, Serials: bus.Serials{Partial: true}}
	})
}

// awaitCommit returns once the output up to end is committed and delivered. A commit follows its predecessor's delivery.
func (s *shard[O]) awaitCommit(ctx context.Context, end uint64) error {
	// reached has the first revision of each job's commit that was seen at the end.
	reached := map[*partition[O]]uint64{}
	for {
		// While this worker has a backlog here, it need not ask the server.
		if !slices.ContainsFunc(s.jobs(), func(p *partition[O]) bool { return p.hasBacklog(end) }) {
			err := s.conn.Retry(ctx, func(ctx context.Context) error { return s.checkCommitted(ctx, end, reached) })
			if !errors.Is(err, errNotYet) {
				return err
			}
		}
		select {
		case <-s.checkpointed:
		case <-time.After(group.HeartbeatInterval):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

var errNotYet = errors.New("not all is committed")

func (s *shard[O]) checkCommitted(ctx context.Context, end uint64, reached map[*partition[O]]uint64) error {
	stores, err := checkpoint.OpenShard(ctx, s.conn, s.Name, s.number)
	if err != nil {
		return err
	}
	jobs := []*partition[O]{s.whole}
	if stores[0].IsPart() {
		jobs = s.parts
	}
	// A worker that drains alone leaves the shard merged, which a repartitioning needs.
	if len(stores) != len(jobs) || stores[0].IsPart() && s.isAllMine() {
		return errNotYet
	}
	for i, job := range jobs {
		store := stores[i]
		if err := job.checkReached(ctx, store, end); err != nil {
			return err
		}
		if reached[job] == 0 {
			reached[job] = store.Revision
		}
		if store.MayOweOutput(end) && reached[job] == store.Revision {
			return errNotYet
		}
	}
	return nil
}

// isAllMine reports whether all of the shard's partitions are assigned to this worker.
func (s *shard[O]) isAllMine() bool {
	assigned := s.peers.Assignment(s.whole.unit)
	return assigned.Mine && !assigned.Shared
}
