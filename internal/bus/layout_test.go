package bus_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"eshop/internal/bus"
	"eshop/internal/bus/admin"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/bus/runner"
	"eshop/internal/fixture"
	"eshop/internal/stage"
	"eshop/predictor"
	"eshop/schemas"
)

// wide has three partitions in each shard, and several streams.
var wide = schemas.Layout{Partitions: 48, Streams: 3}

func TestManyPartitionsOnSeveralStreamsGiveTheSameOutput(t *testing.T) {
	r := newRigWith(t, bus.Config{Layout: wide})
	r.drives = fixture.Drives(t, 60, 4*time.Second)
	for records := range slices.Chunk(r.drives.Records, len(r.drives.Records)/3+1) {
		r.publish(records)
		r.drain()
	}
	r.requireExactlyOnce()

	status, err := admin.GetStatus(t.Context(), r.Bus)
	require.NoError(t, err)
	require.Equal(t, schemas.Layout{Partitions: 48, Shards: 16, Streams: 3}, status.Layout)
	require.Len(t, status.Streams, len(bus.Topics))
	require.Len(t, status.Stages[0].Partitions, 48)
	for i, topic := range bus.Topics[:3] {
		var sum uint64
		for _, stream := range r.Streams[topic] {
			info, err := r.State(t.Context(), stream)
			require.NoError(t, err)
			require.Equal(t, topic != schemas.JSON, info.State.Msgs > 0)
			sum += info.State.Msgs
		}
		require.Equal(t, sum, status.Streams[i].Messages)
	}
	var last time.Time
	require.NoError(t, r.ReadAll(t.Context(), schemas.Triggers, func(message bus.Message) error {
		require.False(t, message.Stored.Before(last), "the streams are merged by time")
		last = message.Stored
		return nil
	}))

	require.NoError(t, admin.Delete(t.Context(), r.Bus, true))
	for name := range r.JetStream.StreamNames(t.Context()).Name() {
		require.Fail(t, "a stream is left", name)
	}
}

func TestTwentyFourPredictorsShareNinetySixPartitions(t *testing.T) {
	r := newRigWith(t, bus.Config{Layout: schemas.Layout{Partitions: 96}})
	r.drives = fixture.Drives(t, 100, 3*time.Second)
	parts := fixture.Cut(r.drives, len(r.drives.Records)/3+1)
	r.publish(parts[0].Records)
	workers := []running{launch(r, r.predictor())}
	r.awaitEvenShares(1)
	var joined [23]running
	for i := range joined {
		joined[i] = launch(r, r.predictor())
	}
	workers = append(workers, joined[:]...)
	r.publish(parts[1].Records)
	r.awaitEvenShares(24)
	r.publish(parts[2].Records)
	r.drain()
	r.requireExactlyOnce()
	require.NoError(t, bus.Each(len(workers), func(i int) error { return workers[i].stop() }))
}

// awaitEvenShares returns once that many workers of the first stage have as many partitions each, and no lag.
func (r *rig) awaitEvenShares(count int) {
	r.until(func(status *admin.Status) bool {
		if len(status.Stages) == 0 || len(status.Stages[0].Workers) != count || status.Stages[0].LagS > 0 {
			return false
		}
		isUneven := func(w admin.WorkerStatus) bool { return len(w.Partitions)*count != r.Layout.Partitions }
		return !slices.ContainsFunc(status.Stages[0].Workers, isUneven)
	})
}

func TestAStuckPartitionDoesNotHoldUpItsShard(t *testing.T) {
	r := newRigWith(t, bus.Config{Layout: wide})
	r.drives = fixture.Drives(t, 300, 2*time.Second)
	var stuck atomic.Int64
	worker, released := r.predictor(), make(chan struct{})
	plain := worker
	worker.Open = func(partition int) (stage.Stage[predictor.Output], stage.Sink[predictor.Output], error) {
		return hooked(plain, false, func(step string) error {
			if step == "added" && int64(partition) == stuck.Load() {
				<-released
			}
			return nil
		}).Open(partition)
	}
	// Three workers divide some shard. The stuck partition is one that shares its worker with another of that shard.
	workers := []running{launch(r, worker), launch(r, worker), launch(r, worker)}
	r.awaitEvenShares(3)
	stores, err := checkpoint.OpenAll(t.Context(), r.Bus, "predictor")
	require.NoError(t, err)
	status, err := admin.GetStatus(t.Context(), r.Bus)
	require.NoError(t, err)
	owners := status.Stages[0].Partitions
	stores = slices.DeleteFunc(stores, func(s *checkpoint.Store) bool {
		return !s.IsPart() || owners[s.Partition()].Owner != owners[(s.Partition()+16)%48].Owner
	})
	stuck.Store(int64(stores[0].Partition()))
	shard := r.Layout.Shard(stores[0].Partition())
	r.drives.Records = slices.DeleteFunc(r.drives.Records, func(record schemas.Record) bool { return r.Layout.ShardOf(record.UE) != shard })
	ue := r.drives.Records[slices.IndexFunc(r.drives.Records, func(record schemas.Record) bool { return r.Layout.PartitionOf(record.UE) == stores[0].Partition() })].UE
	r.publish(r.drives.Records)
	// These are more messages than a queue has room for.
	for range 1000 {
		r.publish([]schemas.Record{{Kind: schemas.KindClose, UE: ue, Time: 1}})
	}
	r.until(func(status *admin.Status) bool {
		behind := slices.DeleteFunc(status.Stages[0].Partitions, func(p admin.PartitionStatus) bool { return p.LagS == 0 })
		return len(behind) == 1
	})
	close(released)
	r.drain()
	r.requireExactlyOnce()
	require.NoError(t, bus.Each(len(workers), func(i int) error { return workers[i].stop() }))
}

func TestANamespaceKeepsItsLayout(t *testing.T) {
	r := newRigWith(t, bus.Config{Layout: wide})
	require.Equal(t, r.Layout, r.connect(0, zerolog.Nop()).Layout)
	for asked, complaint := range map[schemas.Layout]string{
		{Partitions: 96}: "it has 48 partitions, not 96; leave out --partitions and ESHOP_PARTITIONS, or see 'eshop repartition'",
		{Streams: 2}:     "it was made with --streams 3, not 2",
		{Shards: 32}:     "a replay of 32 needs a multiple",
	} {
		_, err := bus.Connect(t.Context(), bus.Config{URL: r.broker.URL(), Namespace: "test", Layout: asked}, zerolog.Nop())
		require.ErrorContains(t, err, complaint)
	}
}

// isDivided reports whether any shard of the stage is.
func (r *rig) isDivided(stage string) bool {
	stores, err := checkpoint.OpenAll(r.Context(), r.Bus, stage)
	require.NoError(r, err)
	return slices.ContainsFunc(stores, (*checkpoint.Store).IsPart)
}

// launchPairs starts that many workers of both stages, and returns once they share the partitions.
func (r *rig) launchPairs(shares ...int) (workers []running) {
	for range shares {
		workers = append(workers, launch(r, r.processor()), launch(r, r.predictor()))
	}
	r.awaitShares(shares...)
	return workers
}

func TestShardsAreDividedOnlyWhileWorkersShareThem(t *testing.T) {
	r := newRigWith(t, bus.Config{Layout: wide})
	r.drives = fixture.Drives(t, 100, 4*time.Second)
	parts := fixture.Cut(r.drives, len(r.drives.Records)/4+1)
	r.publish(parts[0].Records)
	first := r.launchPairs(48)
	require.False(t, r.isDivided("processor"))

	var others []running
	for range 4 {
		others = append(others, launch(r, r.processor()), launch(r, r.predictor()))
	}
	r.publish(parts[1].Records)
	r.awaitShares(9, 9, 10, 10, 10)
	require.True(t, r.isDivided("processor") && r.isDivided("predictor"))
	r.publish(parts[2].Records)
	for _, worker := range others {
		worker.Close() // This is as good as a kill.
	}
	require.Error(t, bus.Each(len(others), func(i int) error { return others[i].stop() }))
	r.until(func(*admin.Status) bool { return !r.isDivided("processor") && !r.isDivided("predictor") })
	r.publish(parts[3].Records)
	r.drain()
	r.requireExactlyOnce()
	require.NoError(t, bus.Each(len(first), func(i int) error { return first[i].stop() }))
}

func TestRepartitioningInMidFeedChangesNoOutput(t *testing.T) {
	r := newRig(t)
	r.drives = fixture.Drives(t, 40, 6*time.Second)
	parts := fixture.Cut(r.drives, len(r.drives.Records)/3+1)
	r.publish(parts[0].Records)
	r.drain()
	repartition := func(partitions int) {
		require.NoError(t, admin.Repartition(t.Context(), r.Bus, partitions))
		// The producer stays that of the first connection.
		r.Bus = r.connect(0, zerolog.Nop())
		require.Equal(t, schemas.Layout{Partitions: partitions, Shards: 16, Streams: 1}, r.Layout)
	}
	repartition(48)
	r.publish(parts[1].Records)
	workers := r.launchPairs(16, 16, 16)
	require.ErrorContains(t, admin.Repartition(t.Context(), r.Bus, 96), "stop the processors and the predictors first")
	require.NoError(t, bus.Each(len(workers), func(i int) error { return workers[i].stop() }))
	require.ErrorContains(t, admin.Repartition(t.Context(), r.Bus, 96), "alone with --drain")
	r.drain()
	repartition(96)
	r.publish(parts[2].Records)
	r.drain()
	r.requireExactlyOnce()
	require.ErrorContains(t, admin.Repartition(t.Context(), r.Bus, 100), "must be a multiple")
}

// gatedStage counts each batch that it is given, and then waits for the gate to open.
type gatedStage struct {
	*predictor.Stage
	handled *atomic.Int64
	gate    <-chan struct{}
}

func (s gatedStage) Handle(batch *schemas.Batch) (predictor.Output, []schemas.Record) {
	s.handled.Add(1)
	<-s.gate
	return s.Stage.Handle(batch)
}

func TestAMergeWaitsForTheReplay(t *testing.T) {
	r := newRigWith(t, bus.Config{Layout: wide})
	r.drives = fixture.Drives(t, 100, 20*time.Second)
	workers := []running{launch(r, r.predictor()), launch(r, r.predictor()), launch(r, r.predictor())}
	r.awaitEvenShares(3)
	stores, err := checkpoint.OpenAll(t.Context(), r.Bus, "predictor")
	require.NoError(t, err)
	shard := r.Layout.Shard(stores[slices.IndexFunc(stores, (*checkpoint.Store).IsPart)].Partition())
	r.drives.Records = slices.DeleteFunc(r.drives.Records, func(record schemas.Record) bool { return r.Layout.ShardOf(record.UE) != shard })
	r.publish(r.drives.Records)
	r.awaitEvenShares(3)
	for _, worker := range workers {
		worker.Close() // This is as good as a kill.
	}
	require.Error(t, bus.Each(len(workers), func(i int) error { return workers[i].stop() }))

	// The replay is held up for as long as a few roll calls take, in which a drain would try to merge.
	var opened, handled atomic.Int64
	worker, gate := r.predictor(), make(chan struct{})
	worker.Open = func(partition int) (stage.Stage[predictor.Output], stage.Sink[predictor.Output], error) {
		if partition == shard+r.Layout.Shards {
			opened.Add(1)
		}
		return gatedStage{predictor.NewStage(rule), &handled, gate}, &predictor.TriggerSink{}, nil
	}
	go func() {
		defer close(gate)
		rounds := 0
		r.until(func(*admin.Status) bool {
			rounds += int(min(handled.Load(), 1))
			return rounds == 4
		})
	}()
	_, err = runner.Run(t.Context(), r.Bus, worker)
	require.NoError(t, err)
	require.EqualValues(t, 1, opened.Load(), "the replay began once")
	require.False(t, r.isDivided("predictor"))
	r.drain()
	r.requireExactlyOnce()
}

func TestASharedShardIsDividedAgainAfterAReplacedWorkersMerge(t *testing.T) {
	r := newRigWith(t, bus.Config{Layout: wide})
	r.drives = fixture.Drives(t, 100, 3*time.Second)
	// A partition finds that it has been fenced out at its next commit.
	worker := r.predictor()
	worker.Checkpoint = time.Second
	workers := []running{launch(r, worker), launch(r, worker), launch(r, worker)}
	r.awaitEvenShares(3)
	stores, err := checkpoint.OpenAll(t.Context(), r.Bus, "predictor")
	require.NoError(t, err)
	merged := map[int]bool{}
	for _, part := range slices.DeleteFunc(stores, func(s *checkpoint.Store) bool { return !s.IsPart() }) {
		require.NoError(t, part.Update(t.Context(), func(next *checkpoint.Commit) { next.IsMerged = true }))
		merged[r.Layout.Shard(part.Partition())] = true
	}
	require.NotEmpty(t, merged)
	for shard := range merged {
		whole, err := checkpoint.Open(t.Context(), r.Bus, "predictor", shard)
		require.NoError(t, err)
		require.NoError(t, whole.Update(t.Context(), func(next *checkpoint.Commit) { next.IsDivided = false }))
	}
	r.publish(r.drives.Records)
	r.awaitEvenShares(3)
	r.drain()
	r.requireExactlyOnce()
	require.NoError(t, bus.Each(len(workers), func(i int) error { return workers[i].stop() }))
}
