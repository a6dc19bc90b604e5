// Package retention purges the report stream, as far as every stage has read it. Of eshop it imports schemas, bus, checkpoint and group.
package retention

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/bus/group"
	"eshop/schemas"
)

// The report stream keeps its history until it is nearly full. Then its oldest part is purged, but only
// as far as every stage has a checkpoint. If that frees too little, producers wait.

// PurgeRecord is the commit that says how far eshop itself has purged. Each stream has one, under its own number.
const PurgeRecord = "purged"

// isNearlyFull leaves room for the largest message at least.
func isNearlyFull(info *jetstream.StreamInfo) bool {
	size, count := info.Config.MaxBytes, info.Config.MaxMsgs
	return size > 0 && size-int64(info.State.Bytes) < max(size/8, 5<<18) || count > 0 && count-int64(info.State.Msgs) <= count/8
}

// purgeStep returns the first sequence to keep. A small step keeps the server's pause short.
func purgeStep(info *jetstream.StreamInfo) uint64 {
	return info.State.FirstSeq + (info.State.LastSeq-info.State.FirstSeq)/16 + 1
}

// Holders returns the commits of each stage that holds reports back.
func Holders(ctx context.Context, conn *bus.Bus) (map[string][]*checkpoint.Store, error) {
	return holdersOf(ctx, conn, func(int) bool { return true })
}

func holdersOf(ctx context.Context, conn *bus.Bus, isWanted func(shard int) bool) (map[string][]*checkpoint.Store, error) {
	names, err := checkpoint.Stages(ctx, conn)
	if err != nil {
		return nil, err
	}
	holders := map[string][]*checkpoint.Store{}
	for _, name := range names {
		stores, err := checkpoint.OpenWhere(ctx, conn, name, isWanted)
		if err != nil {
			return nil, err
		} else if slices.ContainsFunc(stores, func(f *checkpoint.Store) bool { return f.Holds }) {
			holders[name] = stores
		}
	}
	return holders, nil
}

// MakeRoom takes one step in the report stream of that number, if one is due. Where it can purge nothing, it says why.
func MakeRoom(ctx context.Context, conn *bus.Bus, stream int) (obstacle string, err error) {
	reports := conn.Streams[schemas.Reports][stream]
	info, err := conn.State(ctx, reports)
	if err != nil || !isNearlyFull(info) {
		return "", err
	}
	grown, err := conn.Grow(ctx, info.Config)
	if grown {
		return "", err
	}
	// The first shard shows a stage that has begun, and has yet to reach this stream.
	holders, err := holdersOf(ctx, conn, func(shard int) bool { return shard == 0 || conn.Layout.Stream(shard) == stream })
	if err != nil || len(holders) == 0 {
		return "no stage has read it; start 'eshop process' or 'eshop predict', or raise --retention", err
	}
	var lock sync.Mutex
	keep, laggard := purgeStep(info), ""
	for name, stores := range holders {
		err := bus.Each(len(stores), func(i int) error {
			partition := stores[i].Partition()
			if conn.Layout.Stream(partition) != stream {
				return nil
			}
			needed, err := conn.NextReport(ctx, partition, stores[i].SnapshotInput.Sequence)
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
	// The request covers half of the stream, so that it is seldom needed.
	if laggard != "" {
		needs := map[int]uint64{stream: (info.State.FirstSeq + info.State.LastSeq + 1) / 2}
		group.Announce(conn, conn.Namespace.Wildcard(schemas.Heartbeats), &group.Member{Needs: needs})
	}
	if keep <= info.State.FirstSeq {
		return fmt.Sprintf("the %s lags; start more of it, raise --retention, or if it is no longer wanted run 'eshop retire %[1]s'", laggard), nil
	}
	record, err := checkpoint.Open(ctx, conn, PurgeRecord, stream)
	if err == nil && record.Input.Sequence < keep-1 {
		err = record.Update(ctx, func(next *checkpoint.Commit) { next.Input.Sequence = keep - 1 })
	}
	if errors.Is(err, bus.ErrFenced) {
		// Another worker is purging already.
		return "", nil
	} else if err != nil {
		return "", err
	}
	return "", reports.Purge(ctx, jetstream.WithPurgeSequence(keep))
}
