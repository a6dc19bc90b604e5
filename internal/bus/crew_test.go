package bus_test

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"eshop/internal/bus"
	"eshop/internal/bus/admin"
	"eshop/internal/bus/group"
	"eshop/internal/bus/runner"
	"eshop/internal/fixture"
	"eshop/schemas"
)

// running is a worker on a connection of its own.
type running struct {
	*bus.Bus
	monitor *group.Monitor
	stop    func() error
}

func launch[O any](r *rig, worker runner.Worker[O]) running {
	return launchOn(r, r.connect(0, zerolog.Nop()), worker)
}

func launchOn[O any](r *rig, connection *bus.Bus, worker runner.Worker[O]) running {
	ended := make(chan error, 1)
	ctx, cancel := context.WithCancel(r.Context())
	worker.Drain, worker.Monitor = false, cmp.Or(worker.Monitor, new(group.Monitor))
	go func() {
		_, err := runner.Run(ctx, connection, worker)
		ended <- err
	}()
	return running{connection, worker.Monitor, func() error {
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			return err
		}
		return nil
	}}
}

// until asks for the status again and again; each answer takes a roll call's time.
func (r *rig) until(isDone func(*admin.Status) bool) {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	defer cancel()
	for {
		status, err := admin.GetStatus(ctx, r.Bus)
		require.NoError(r, err)
		if isDone(status) {
			return
		}
	}
}

// awaitShares returns once both stages' workers have these counts of partitions, and no lag.
func (r *rig) awaitShares(want ...int) {
	r.Helper()
	r.until(func(status *admin.Status) bool {
		return len(status.Stages) == 2 && !slices.ContainsFunc(status.Stages, func(stage admin.StageStatus) bool {
			var counts []int
			for _, worker := range stage.Workers {
				counts = append(counts, len(worker.Partitions))
			}
			slices.Sort(counts)
			return !slices.Equal(counts, want) || stage.LagS > 0
		})
	})
}

func TestWorkersShareHandOverAndTakeOver(t *testing.T) {
	r := newRig(t)
	r.drives = fixture.Drives(t, 40, 6*time.Second)
	parts := fixture.Cut(r.drives, len(r.drives.Records)/4+1)
	var pairs [][2]running
	for i, shares := range [][]int{{16}, {8, 8}, {5, 5, 6}} {
		pairs = append(pairs, [2]running{launch(r, r.processor()), launch(r, r.predictor())})
		r.publish(parts[i].Records)
		r.awaitShares(shares...)
	}
	for _, worker := range pairs[0] {
		require.NoError(t, worker.stop())
	}
	r.awaitShares(8, 8)
	r.publish(parts[3].Records)
	for _, worker := range pairs[1] {
		worker.Close() // as good as a kill
		require.Error(t, worker.stop())
	}
	r.awaitShares(16)
	r.drain() // the live ones commit for it
	r.requireExactlyOnce()
	for _, worker := range pairs[2] {
		require.Positive(t, worker.monitor.Vitals().Handled.Reports)
		require.NoError(t, worker.stop())
	}
}

func TestUEsThatNobodyClosesAreClosedForEveryStage(t *testing.T) {
	r := newRig(t)
	r.publish(slices.DeleteFunc(slices.Clone(r.drives.Records), func(record schemas.Record) bool { return record.Kind == schemas.KindClose }))
	before, err := r.Last(t.Context(), schemas.Reports)
	require.NoError(t, err)
	worker := r.predictor()
	worker.Idle = 50 * time.Millisecond
	closer, open, done := launch(r, worker), 10, errors.New("done")
	require.ErrorIs(t, r.Follow(t.Context(), schemas.Reports, before.Sequence, func(message bus.Message) error {
		batch, err := message.Batch()
		open -= len(batch.Records)
		if open <= 0 {
			return done
		}
		return err
	}), done)
	require.NoError(t, closer.stop())
	r.drain()
	r.requireExactlyOnce()
}

func TestOldSnapshotsAreDeleted(t *testing.T) {
	r := newRig(t)
	r.drives = fixture.Drives(t, 1, 10*time.Second)
	for _, part := range fixture.Cut(r.drives, 30) {
		r.publish(part.Records)
		_, err := runner.Run(t.Context(), r.Bus, r.predictor())
		require.NoError(t, err)
	}
	r.until(func(status *admin.Status) bool {
		return slices.ContainsFunc(status.Streams, func(s admin.StreamStatus) bool { return s.Topic == schemas.Snapshots && s.Messages == 1 && s.Last > 5 })
	})
}

func TestAWorkerThatHangsInACheckpointShowsIt(t *testing.T) {
	r := newRig(t)
	hung, thaw := make(chan struct{}), make(chan struct{})
	worker := hooked(r.processor(), false, nth(1, "sealed", func() error {
		close(hung)
		<-thaw
		return nil
	}))
	worker.Checkpoint = 50 * time.Millisecond
	r.publish(r.drives.Records)
	processor := launch(r, worker)
	<-hung
	r.until(func(*admin.Status) bool {
		vitals := processor.monitor.Vitals()
		return vitals.Stuck > 300*time.Millisecond && vitals.Lag >= vitals.Stuck
	})
	r.until(func(status *admin.Status) bool { // it has the only turn, and the others go on without
		return len(slices.DeleteFunc(status.Stages[0].Partitions, func(p admin.PartitionStatus) bool { return p.Committed == p.Handled })) == 1
	})
	close(thaw)
	require.NoError(t, processor.stop())
}
