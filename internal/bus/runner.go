package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"eshop/internal/stage"
	"eshop/schemas"
)

// handOverPatience is how long a worker that is stopping goes on serving, for its successors to get ready.
const handOverPatience = 8 * time.Second

// Worker says how to run a stage on the bus.
type Worker[O any] struct {
	Name    string        // workers of one name share the partitions
	Topic   schemas.Topic // where its sink's messages go, if it has any
	Options Options
	// Open makes a partition's stage and sink, anew each time the partition is recovered.
	Open func(partition int) (stage.Stage[O], stage.Sink[O], error)
	// Setting, if set, says what a partition should run with now, such as a model's id, and Apply puts
	// that into effect. A change is committed at an input position, so that a replay changes there too.
	Setting func(partition int) string
	Apply   func(ctx context.Context, logic stage.Stage[O], setting string) error
	// Checkpoint is about the longest that output stays uncommitted, and bounds the replay after a crash.
	Checkpoint time.Duration
	// Shadow builds a partition's state while its last worker still serves it, so that the hand-over leaves no pause.
	// It suits a stage that commits its output at once.
	Shadow bool
	// Idle, if set, is the silence after which a stage.Closer's UEs are closed, for every stage.
	Idle time.Duration
	// Drain ends the run once the input stored at its start is committed, by whichever worker.
	Drain bool
	// Model names what it runs for 'eshop status', and Monitor shows the rest. Both are optional.
	Model   func() string
	Monitor *Monitor
}

// Run serves this worker's share of the partitions until it has drained or ctx ends, and hands them
// over before it returns. It counts what this worker committed.
func Run[O any](ctx context.Context, bus *Bus, worker Worker[O]) (total stage.Counts, err error) {
	worker.Monitor = cmp.Or(worker.Monitor, new(Monitor))
	var ends [schemas.Partitions]uint64
	if worker.Drain {
		if ends, err = bus.ends(ctx); err != nil {
			return total, err
		}
	}
	crew, err := bus.join(ctx, worker.Name, worker.Options, worker.Monitor)
	if err != nil {
		return total, err
	}
	defer crew.leave()
	serverRepeats, err := bus.stopRepublishing(ctx, worker.Topic, crew.isFirst)
	if err != nil {
		return total, err
	}

	// When staying ends the worker begins to leave, and when working does it stops at once.
	staying, leave := context.WithCancelCause(ctx)
	working, halt := context.WithCancel(context.WithoutCancel(ctx))
	defer leave(nil)
	defer halt()
	var helpers, group errgroup.Group
	helpers.Go(func() error {
		<-staying.Done()
		crew.update(func(self *Member) { self.Leaving = true })
		_ = pause(working, handOverPatience)
		halt()
		return nil
	})
	helpers.Go(func() error {
		crew.sendHeartbeats(working, worker.Model, leave)
		return nil
	})
	helpers.Go(func() error { return bus.keepRoom(working, crew) })

	var partitions [schemas.Partitions]partition[O]
	var draining errgroup.Group
	turns, upstream := make(chan struct{}, max(runtime.GOMAXPROCS(0)/2, 1)), new(upstream)
	for number := range partitions {
		p := &partitions[number]
		*p = partition[O]{Worker: worker, bus: bus, crew: crew, turns: turns, upstream: upstream, serverRepeats: serverRepeats, number: number, news: make(chan struct{}, 1)}
		group.Go(func() error {
			err := p.run(staying, working)
			if err != nil {
				leave(err)
			}
			return err
		})
		if worker.Drain {
			draining.Go(func() error { return p.awaitCommit(staying, ends[number]) })
		}
	}
	if worker.Drain {
		crew.update(func(self *Member) { self.Needs = slices.Max(ends[:]) })
		leave(cmp.Or(draining.Wait(), errDrained))
	}
	err = group.Wait()
	halt()
	_ = helpers.Wait() // they end only with their context
	for i := range partitions {
		total.Add(partitions[i].committed)
	}
	if cause := context.Cause(staying); (err == nil || errors.Is(err, errUncommitted) && ctx.Err() == nil) && !errors.Is(cause, errDrained) {
		err = cause
	}
	return total, err
}

var errDrained = errors.New("drained")

// ends returns each partition's last report message.
func (b *Bus) ends(ctx context.Context) (ends [schemas.Partitions]uint64, err error) {
	err = eachPartition(func(partition int) error {
		last, err := b.lastOn(ctx, schemas.Reports, b.Namespace.Subject(schemas.Reports, partition))
		ends[partition] = last.Sequence
		return err
	})
	return ends, err
}

func eachPartition(do func(partition int) error) error {
	var group errgroup.Group
	for partition := range schemas.Partitions {
		group.Go(func() error { return do(partition) })
	}
	return group.Wait()
}

// partition is one worker's job on one partition.
type partition[O any] struct {
	Worker[O]
	bus  *Bus
	crew *crew
	// turns are for work that can wait: building a shadow, and a timed checkpoint. All partitions at once would
	// take every core from those that are serving, and memory for a second copy of all state.
	turns         chan struct{}
	upstream      *upstream
	number        int
	committed     stage.Counts
	delivered     uint64        // the sequence of the partition's last output
	serverRepeats bool          // its output in public, so that the worker must not
	warned        bool          // of late records
	news          chan struct{} // of a checkpoint
}

func (p *partition[O]) run(staying, working context.Context) error {
	for staying.Err() == nil {
		err := p.bus.persist(staying, p.Drain, func() error { return p.attempt(staying, working) })
		switch {
		case errors.Is(err, errFenced), errors.Is(err, errRewound):
			p.bus.log.Debug().Msgf("partition %d: %v", p.number, err)
			_ = pause(staying, retryPause) // for the heartbeat of whoever has it
		case err != nil && !errors.Is(err, staying.Err()) && !errors.Is(err, context.Cause(staying)):
			return fmt.Errorf("partition %d: %w", p.number, err)
		}
	}
	return nil
}

// await returns nil once the partition's order is as wanted.
func (p *partition[O]) await(ctx context.Context, isWanted func(order) bool) error {
	for !isWanted(p.crew.order(p.number)) {
		select {
		case <-p.crew.changed[p.number]:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (p *partition[O]) say(claim uint64, isReady bool) {
	p.Monitor.partitions[p.number].serving.Store(claim > 0)
	p.crew.update(func(self *Member) { self.Claims[p.number], self.Ready[p.number] = claim, isReady })
}

// awaitCommit returns once the output up to end is committed and delivered. A commit follows its predecessor's delivery.
func (p *partition[O]) awaitCommit(ctx context.Context, end uint64) error {
	for reached := uint64(0); ; {
		var f *fence
		var unread *jetstream.RawStreamMsg
		err := p.bus.retry(ctx, func(ctx context.Context) (err error) {
			if f, err = p.bus.readFence(ctx, p.Name, p.number); err == nil && p.Monitor.partitions[p.number].waiting.Load() == 0 {
				unread, err = p.bus.firstAfter(ctx, p.number, f.Input.Sequence)
			}
			return err
		})
		if err != nil {
			return err
		}
		// Until a worker has claimed it, the commit may be of a stream that has since been rewound or cut.
		isClaimed := p.Monitor.partitions[p.number].serving.Load() || !p.crew.order(p.number).free
		if isClaimed && (f.Input.Sequence >= end || unread != nil && unread.Sequence == 0) {
			if reached = cmp.Or(reached, f.revision); !f.mayOweOutput(end) || reached != f.revision {
				return nil
			}
		}
		select {
		case <-p.news:
		case <-time.After(beat):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
