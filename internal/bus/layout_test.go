package bus_test

import (
	"slices"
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
	"eshop/processors/labels"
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

// One UE leaves all other partitions idle. They must move on all the same, or they would hold the reports back.
func TestIdlePartitionsStoreNoStateAndHoldNothingBack(t *testing.T) {
	r := newRigWith(t, bus.Config{Layout: wide})
	r.drives = fixture.Drives(t, 1, 10*time.Second)
	r.publish(r.drives.Records)
	r.drain()
	ue := r.drives.Records[0].UE
	ends, err := r.Ends(t.Context())
	require.NoError(t, err)
	stores, err := checkpoint.OpenAll(t.Context(), r.Bus, "processor")
	require.NoError(t, err)
	require.Len(t, stores, 48)
	for partition, store := range stores {
		require.Equal(t, partition == r.Layout.PartitionOf(ue), store.Snapshot != nil, "partition %d", partition)
		require.Equal(t, ends[r.Layout.Shard(partition)], store.SnapshotInput.Sequence, "partition %d", partition)
	}
}

func TestAStuckPartitionDoesNotHoldUpItsShard(t *testing.T) {
	r := newRigWith(t, bus.Config{Layout: wide})
	r.drives = fixture.Drives(t, 100, 5*time.Second)
	stuck := r.Layout.PartitionOf(r.drives.Records[0].UE)
	r.drives.Records = slices.DeleteFunc(r.drives.Records, func(record schemas.Record) bool { return r.Layout.ShardOf(record.UE) != r.Layout.Shard(stuck) })
	worker, released := r.predictor(), make(chan struct{})
	healthy := worker.Open
	blocked := hooked(worker, false, func(string) error {
		<-released
		return nil
	}).Open
	worker.Open = func(partition int) (stage.Stage[predictor.Output], stage.Sink[predictor.Output], error) {
		if partition == stuck {
			return blocked(partition)
		}
		return healthy(partition)
	}
	serving := launch(r, worker)
	r.awaitEvenShares(1)
	// These are more messages than a queue has room for.
	for _, batch := range fixture.Cut(r.drives, 1) {
		r.publish(batch.Records)
	}
	for range 1000 {
		r.publish([]schemas.Record{{Kind: schemas.KindClose, UE: r.drives.Records[0].UE, Time: 1}})
	}
	r.until(func(status *admin.Status) bool {
		behind := slices.DeleteFunc(status.Stages[0].Partitions, func(p admin.PartitionStatus) bool { return p.LagS == 0 })
		return len(behind) == 1
	})
	close(released)
	r.drain()
	r.requireExactlyOnce()
	require.NoError(t, serving.stop())
}

func TestANamespaceKeepsItsLayout(t *testing.T) {
	r := newRigWith(t, bus.Config{Layout: wide})
	require.Equal(t, r.Layout, r.connect(0, zerolog.Nop()).Layout)
	for asked, complaint := range map[schemas.Layout]string{
		{Partitions: 96}: "it has 48 partitions, not 96; leave --partitions out, or see 'eshop repartition'",
		{Partitions: 16}: "it has 48 partitions, not 16",
		{Streams: 2}:     "it was made with --streams 3, not 2",
		{Shards: 32}:     "a replay of 32 needs a multiple",
	} {
		_, err := bus.Connect(t.Context(), bus.Config{URL: r.broker.URL(), Namespace: "test", Layout: asked}, zerolog.Nop())
		require.ErrorContains(t, err, complaint)
	}
}

func divisible(name string) stage.Divisible {
	return map[string]stage.Divisible{"processor": labels.New(time.Minute), "predictor": predictor.NewStage(rule)}[name]
}

func TestRepartitioningInMidFeedChangesNoOutput(t *testing.T) {
	r := newRig(t)
	r.drives = fixture.Drives(t, 40, 6*time.Second)
	parts := fixture.Cut(r.drives, len(r.drives.Records)/4+1)
	r.publish(parts[0].Records)
	r.drain()
	// This part waits in the stream meanwhile.
	r.publish(parts[1].Records)
	old := r.Bus
	for i, partitions := range []int{32, 96} {
		require.NoError(t, admin.Repartition(t.Context(), r.Bus, partitions, divisible))
		r.Bus = r.connect(0, zerolog.Nop())
		require.Equal(t, schemas.Layout{Partitions: partitions, Shards: 16, Streams: 1}, r.Layout)
		// The producer is still the one of the first connection.
		r.publish(parts[2+i].Records)
		r.drain()
	}
	r.requireExactlyOnce()

	stores, err := checkpoint.OpenAll(t.Context(), old, "processor")
	require.NoError(t, err)
	require.Len(t, stores, 96, "an old connection must not purge what the new partitions need")
	_, err = runner.Run(t.Context(), old, r.predictor())
	require.ErrorContains(t, err, "has 96 partitions by now")
	require.ErrorContains(t, admin.Repartition(t.Context(), r.Bus, 128, divisible), "can go to a multiple of that")
}

// failing is a stage whose state cannot be divided.
type failing struct{ stage.Divisible }

func (failing) Restore([]byte) error { return bus.ErrFenced }

func TestARepartitioningThatWasCutShortCanBeFinished(t *testing.T) {
	r := newRig(t)
	half := len(r.drives.Records) / 2
	r.publish(r.drives.Records[:half])
	r.drain()
	err := admin.Repartition(t.Context(), r.Bus, 32, func(name string) stage.Divisible {
		if name == "processor" {
			return failing{}
		}
		return divisible(name)
	})
	require.ErrorContains(t, err, "run this again")
	_, err = runner.Run(t.Context(), r.Bus, r.predictor())
	require.ErrorContains(t, err, "was cut short")
	require.ErrorContains(t, admin.Repartition(t.Context(), r.Bus, 64, divisible), "finish that one first")
	require.NoError(t, admin.Repartition(t.Context(), r.Bus, 32, divisible))
	r.use(r.connect(0, zerolog.Nop()))
	r.publish(r.drives.Records[half:])
	r.drain()
	r.requireExactlyOnce()
}
