// Package runner runs a stage on the bus, with its share of the partitions, recovery and exactly-once output.
// Of eshop it imports schemas, stage, bus and the packages under that.
package runner

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"eshop/internal/bus"
	"eshop/internal/bus/group"
	"eshop/internal/bus/retention"
	"eshop/internal/stage"
	"eshop/schemas"
)

// handOverTimeout is how long a worker that is stopping goes on serving, for its successors to get ready.
const handOverTimeout = 8 * time.Second

// Worker says how to run a stage on the bus.
type Worker[O any] struct {
	// Name is the stage's name. Workers of one name share the partitions.
	Name string
	// Topic is where the sink's messages go, if it has any.
	Topic   schemas.Topic
	Options group.Options
	// Open makes the stage and the sink of a partition or a whole shard, anew each time that is recovered.
	Open func(partition int) (stage.Stage[O], stage.Sink[O], error)
	// Setting, if set, says what a shard should run with now, such as a model's id, and Apply puts
	// that into effect. A change is committed at an input position, so that a replay changes there too.
	Setting func(shard int) string
	Apply   func(ctx context.Context, logic stage.Stage[O], setting string) error
	// IsByShard is for a stage that is not stage.Divisible. Each shard is then one partition.
	IsByShard bool
	// Checkpoint is about the longest that output stays uncommitted, and bounds the replay after a crash.
	Checkpoint time.Duration
	// MayPutOffCheckpoints lets a checkpoint wait while the replay would take less time than restoring the last snapshot does.
	// It suits a stage that commits its output at once.
	MayPutOffCheckpoints bool
	// Shadow builds a partition's state while its last worker still serves it, so that the hand-over leaves no pause.
	// It suits a stage that commits its output at once.
	Shadow bool
	// Idle, if set, is the silence after which a stage.Closer's UEs are closed, for every stage.
	Idle time.Duration
	// Drain ends the run once the input stored at its start is committed, by whichever worker.
	Drain bool
	// IsOptional is for a stage that nothing may wait for. It holds no reports back from being purged. Unless it drains, it first
	// begins at the stream's end.
	IsOptional bool
	// Lead, if set, is run by the worker that serves the first partition, unless that drains. For a moment, two workers may run it.
	Lead func(ctx context.Context) error
	// Model names what it runs for 'eshop status', and Monitor shows the rest. Both are optional.
	Model   func() string
	Monitor *group.Monitor
}

// Run serves this worker's share of the partitions until it has drained or ctx ends, and hands them
// over before it returns. It counts what this worker committed.
func Run[O any](ctx context.Context, conn *bus.Bus, worker Worker[O]) (total stage.Counts, err error) {
	worker.Monitor = cmp.Or(worker.Monitor, new(group.Monitor))
	layout := conn.Layout
	if worker.IsByShard {
		layout = layout.ByShard()
	} else {
		worker.Options = worker.Options.WithPartitions(layout.Partitions)
	}
	if err := conn.CheckPublish(ctx, worker.subjects(conn)...); err != nil {
		return total, err
	}
	shared := &process[O]{Worker: worker, conn: conn, layout: layout, slots: slots{count: max(runtime.GOMAXPROCS(0)/2, 1)}}
	var ends []uint64
	if worker.Drain {
		ends, err = conn.Ends(ctx)
		if err != nil {
			return total, err
		}
	}
	peers, err := group.Join(ctx, conn, worker.Name, layout, worker.Options, worker.Monitor)
	if err != nil {
		return total, err
	}
	defer peers.Leave()
	serverRepeats, err := conn.StopRepublishing(ctx, worker.Topic, peers.IsFirst)
	if err != nil {
		return total, err
	} else if serverRepeats {
		conn.Logger.Warn().Msgf("a stream of your own on %s can store nothing until all of this stage's workers have once been stopped together", conn.Namespace.Wildcard(worker.Topic))
	}

	// When staying ends the worker begins to leave, and when working does it stops at once.
	staying, leave := context.WithCancelCause(ctx)
	working, halt := context.WithCancel(context.WithoutCancel(ctx))
	defer leave(nil)
	defer halt()
	var helpers, serving errgroup.Group
	helpers.Go(func() error {
		<-staying.Done()
		peers.Update(func(self *group.Member) { self.Leaving = true })
		_ = bus.Pause(working, handOverTimeout)
		halt()
		return nil
	})
	helpers.Go(func() error {
		peers.SendHeartbeats(working, worker.Model, leave)
		return nil
	})
	helpers.Go(func() error { return keepRoom(working, conn, peers) })

	shared.peers = peers
	var draining errgroup.Group
	var jobs []*partition[O]
	for number := range layout.Shards {
		s := shared.newShard(working, number, serverRepeats)
		jobs = append(jobs, s.jobs()...)
		if worker.Drain {
			draining.Go(func() error { return s.awaitCommit(staying, ends[number]) })
		}
	}
	if worker.Lead != nil && !worker.Drain {
		// The job is not waited for, as it may be retrying a server that is gone.
		go lead(working, conn, jobs[0].servesFirstPartition, worker.Lead)
	}
	for _, job := range jobs {
		serving.Go(func() error {
			err := job.run(staying, working)
			if err != nil {
				leave(err)
			}
			return err
		})
	}
	if worker.Drain {
		peers.Update(func(self *group.Member) { self.Needs = endsByStream(ends, layout) })
		leave(cmp.Or(draining.Wait(), errDrained))
	}
	err = serving.Wait()
	halt()
	_ = helpers.Wait() // The helpers end only when their context does.
	for _, job := range jobs {
		total.Add(job.committed)
	}
	cause := context.Cause(staying)
	if (err == nil || errors.Is(err, errUncommitted) && ctx.Err() == nil) && !errors.Is(cause, errDrained) {
		err = cause
	}
	return total, err
}

// subjects has one of each kind that the worker might not publish to until long after its start.
func (w *Worker[O]) subjects(conn *bus.Bus) []string {
	space := conn.Namespace
	subjects := []string{space.StageSubject(schemas.Rejects, w.Name, 0), space.StageSubject(schemas.Snapshots, w.Name, 0) + ".0"}
	if w.Topic != "" {
		subjects = append(subjects, space.Subject(w.Topic, 0), space.Subject(bus.Outbox(w.Topic), 0))
	}
	return subjects
}

var errDrained = errors.New("drained")

func endsByStream(ends []uint64, layout schemas.Layout) map[int]uint64 {
	byStream := map[int]uint64{}
	for shard, end := range ends {
		stream := layout.Stream(shard)
		byStream[stream] = max(byStream[stream], end)
	}
	return byStream
}

// keepRoom purges each stream ahead of need, in the worker that serves its first partition, so that producers seldom wait.
func keepRoom(ctx context.Context, conn *bus.Bus, peers *group.Group) error {
	for bus.Pause(ctx, time.Second) == nil {
		for stream := range conn.Layout.Streams {
			if peers.Assignment(stream).Mine {
				_, _ = retention.MakeRoom(ctx, conn, stream) // A producer that is held up does the same, and reports any failure.
			}
		}
	}
	return nil
}
