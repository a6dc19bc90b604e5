package bus

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

// The report stream keeps its history until it is nearly full. Then its oldest part is purged, but only
// as far as every stage has a checkpoint. If that frees too little, producers wait.

// purgeRecord is the commit that says how far eshop itself has purged.
const purgeRecord = "purged"

// isNearlyFull leaves room for the largest message at least.
func isNearlyFull(info *jetstream.StreamInfo) bool {
	size, count := info.Config.MaxBytes, info.Config.MaxMsgs
	return size > 0 && size-int64(info.State.Bytes) < max(size/8, 5<<18) || count > 0 && count-int64(info.State.Msgs) <= count/8
}

// purgeStep returns the first sequence to keep. A small step keeps the server's pause short.
func purgeStep(info *jetstream.StreamInfo) uint64 {
	return info.State.FirstSeq + (info.State.LastSeq-info.State.FirstSeq)/16 + 1
}

// stages lists those that have ever committed.
func (b *Bus) stages(ctx context.Context) ([]string, error) {
	all := b.Namespace.Wildcard(schemas.Commits)
	info, err := b.state(ctx, b.streams[schemas.Commits], jetstream.WithSubjectFilter(all))
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for subject := range info.State.Subjects {
		name, _, _ := strings.Cut(strings.TrimPrefix(subject, strings.TrimSuffix(all, ">")), ".")
		names[name] = true
	}
	return slices.Sorted(maps.Keys(names)), nil
}

// holders returns the commits of each stage that holds reports back.
func (b *Bus) holders(ctx context.Context) (map[string][]*fence, error) {
	names, err := b.stages(ctx)
	if err != nil {
		return nil, err
	}
	holders := map[string][]*fence{}
	for _, name := range names {
		fences := make([]*fence, schemas.Partitions)
		err := eachPartition(func(partition int) (err error) {
			fences[partition], err = b.readFence(ctx, name, partition)
			return err
		})
		if err != nil {
			return nil, err
		} else if slices.ContainsFunc(fences, func(f *fence) bool { return f.Holds }) {
			holders[name] = fences
		}
	}
	return holders, nil
}

// makeRoom takes one step, if one is due. Where it can purge nothing, it says why.
func (b *Bus) makeRoom(ctx context.Context) (obstacle string, err error) {
	reports := b.streams[schemas.Reports]
	info, err := b.state(ctx, reports)
	if err != nil || !isNearlyFull(info) {
		return "", err
	} else if grown, err := b.grow(ctx, info.Config); grown {
		return "", err
	}
	holders, err := b.holders(ctx)
	if err != nil || len(holders) == 0 {
		return "no stage has read it; start 'eshop process' or 'eshop predict', or raise --retention", err
	}
	var lock sync.Mutex
	keep, laggard := purgeStep(info), ""
	for name, fences := range holders {
		err := eachPartition(func(partition int) error {
			needed, err := b.firstAfter(ctx, partition, fences[partition].SnapshotInput.Sequence)
			lock.Lock()
			defer lock.Unlock()
			if err == nil && needed.Sequence > 0 && needed.Sequence < keep {
				keep, laggard = needed.Sequence, name
			}
			return err
		})
		if err != nil {
			return "", err
		}
	}
	if laggard != "" { // half the stream, so that this is seldom asked
		b.announce(b.Namespace.Wildcard(schemas.Crew), &Member{Needs: (info.State.FirstSeq + info.State.LastSeq + 1) / 2})
	}
	if keep <= info.State.FirstSeq {
		return fmt.Sprintf("the %s lags; start more of it, raise --retention, or if it is no longer wanted run 'eshop retire %[1]s'", laggard), nil
	}
	record, err := b.readFence(ctx, purgeRecord, 0)
	if err == nil && record.Input.Sequence < keep-1 {
		err = record.advance(ctx, func(next *commit) { next.Input.Sequence = keep - 1 })
	}
	if errors.Is(err, errFenced) { // somebody else is at it
		return "", nil
	} else if err != nil {
		return "", err
	}
	return "", reports.Purge(ctx, jetstream.WithPurgeSequence(keep))
}

// keepRoom purges ahead of need, in the worker that serves the first partition, so that producers seldom wait.
func (b *Bus) keepRoom(ctx context.Context, crew *crew) error {
	for pause(ctx, time.Second) == nil {
		if crew.order(0).mine {
			_, _ = b.makeRoom(ctx) // a producer that is held up does the same, and tells of any failure
		}
	}
	return nil
}

// awaitRoom follows a refusal by the full report stream.
func (b *Bus) awaitRoom(ctx context.Context) error {
	b.room.Lock()
	defer b.room.Unlock()
	var obstacle string
	err := b.retry(ctx, func(ctx context.Context) (err error) {
		obstacle, err = b.makeRoom(ctx)
		return err
	})
	switch {
	case err != nil:
		return err
	case obstacle == "":
		return pause(ctx, time.Millisecond)
	case b.life.Err() != nil:
		return fmt.Errorf("stopped with reports unsent, as the stream is full: %s", obstacle)
	case time.Since(b.room.told) >= 10*time.Second:
		b.room.told = time.Now()
		b.log.Warn().Msgf("waiting, as the report stream is full: %s", obstacle)
	}
	return pause(ctx, retryPause/2)
}

// Retire lets a stage's unread reports be purged. It keeps its place, and holds reports back again once it runs.
// A retired router no longer keeps idle UEs from being closed.
func (b *Bus) Retire(ctx context.Context, stage string) error {
	if err := b.checkUnused(ctx, schemas.Crew, func(m Member) bool { return m.Stage == stage }); err != nil {
		return err
	}
	routers, err := b.routers(ctx)
	if err != nil {
		return err
	}
	if r, isRouter := routers[stage]; isRouter {
		return r.advance(ctx, func(next *commit) { next.IsRetired = true })
	}
	holders, err := b.holders(ctx)
	if err != nil {
		return err
	} else if holders[stage] == nil {
		return fmt.Errorf("no stage %q holds reports back; those that do are %q", stage, slices.Sorted(maps.Keys(holders)))
	}
	return eachPartition(func(partition int) error {
		f := holders[stage][partition]
		if f.hasReceipt() {
			return f.blame(ctx, fmt.Errorf("partition %d has output that was committed and may not be delivered; run the %s once more, and stop it cleanly", partition, stage))
		} else if !f.Holds {
			return nil
		}
		return f.advance(ctx, func(next *commit) { next.Holds = false })
	})
}
