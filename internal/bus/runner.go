package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"eshop/internal/stage"
	"eshop/schemas"
)

// DefaultCheckpoint is how often a worker stores its state, unless set otherwise.
const DefaultCheckpoint = time.Minute

// standBy is how long a worker leaves a partition alone after losing a commit to another.
const standBy = time.Second

// Worker says how to run a stage on the bus.
type Worker[O any] struct {
	Name  string        // keeps this stage's commits apart from those of others
	Topic schemas.Topic // where its sink's messages go
	// Open makes a partition's stage and sink, anew each time the partition is recovered.
	Open func(partition int) (stage.Stage[O], stage.Sink[O], error)
	// Setting, if set, says what a partition should run with now, such as a model's id, and Apply puts
	// that into effect. A change is committed at an input position, so that a replay changes there too.
	Setting func(partition int) string
	Apply   func(ctx context.Context, logic stage.Stage[O], setting string) error
	// Checkpoint is the longest time for which output stays uncommitted, and bounds the replay after a crash.
	Checkpoint time.Duration
	// Drain ends the run once the input stored at its start is committed, by whichever worker.
	Drain  bool
	recall bool // restore the stage even if there is no input left for it
}

// Run works on every partition until it has drained or ctx ends, and commits before it returns.
// It counts what this worker committed.
func Run[O any](ctx context.Context, bus *Bus, worker Worker[O]) (stage.Counts, error) {
	group, working := errgroup.WithContext(ctx)
	var partitions [schemas.Partitions]partition[O]
	for number := range partitions {
		partitions[number] = partition[O]{Worker: worker, bus: bus, number: number}
		group.Go(func() error { return partitions[number].run(working) })
	}
	err := group.Wait()
	var total stage.Counts
	for i := range partitions {
		total.Add(partitions[i].committed)
		if err == nil && partitions[i].stopped {
			err = context.Cause(ctx)
		}
	}
	return total, err
}

// Recall returns each partition's stage as all the reports stored now leave it. The stage has no
// output. Its state is committed under name, so the next call reads only what is new.
func Recall[S stage.Stage[struct{}]](ctx context.Context, bus *Bus, name string, open func() S) (stages [schemas.Partitions]S, err error) {
	_, err = Run(ctx, bus, Worker[struct{}]{
		Name: name, Checkpoint: DefaultCheckpoint, Drain: true, recall: true,
		Open: func(partition int) (stage.Stage[struct{}], stage.Sink[struct{}], error) {
			stages[partition] = open()
			return stages[partition], noSink{}, nil
		},
	})
	return stages, err
}

type noSink struct{}

func (noSink) Add(struct{}) error              { return nil }
func (noSink) Due() bool                       { return false }
func (noSink) Seal() ([]byte, error)           { return nil, nil }
func (noSink) Reveal([]byte) ([][]byte, error) { return nil, nil }
func (noSink) Discard()                        {}

// partition is one worker's job on one partition.
type partition[O any] struct {
	Worker[O]
	bus       *Bus
	number    int
	end       uint64 // the input to stop at
	committed stage.Counts
	warned    bool // of late records
	stopped   bool // by its context, before its end
}

func (p *partition[O]) input() string { return p.bus.Namespace.Subject(schemas.Reports, p.number) }

func (p *partition[O]) run(ctx context.Context) error {
	p.end = endless
	for {
		err := p.bus.persist(ctx, p.Drain, func() error { return p.attempt(ctx) })
		if errors.Is(err, errFenced) {
			if err = pause(ctx, standBy); err == nil {
				continue
			}
		}
		// Being stopped is no error here, or it would hide another partition's failed last commit.
		p.stopped = err != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx)))
		if err == nil || p.stopped {
			return nil
		}
		return fmt.Errorf("partition %d: %w", p.number, err)
	}
}

// attempt starts from the last commit. After any doubt about a write, all that is in memory is
// thrown away and a new attempt reads what really happened.
func (p *partition[O]) attempt(ctx context.Context) error {
	if p.Drain && p.end == endless {
		last, err := p.bus.last(ctx, schemas.Reports, p.input())
		if err != nil {
			return err
		}
		p.end = last.Sequence
	}
	logic, sink, err := p.Open(p.number)
	if err != nil {
		return err
	}
	defer sink.Discard()
	fence, err := p.bus.readFence(ctx, p.Name, p.number)
	if err != nil {
		return err
	}
	t := &tenure[O]{partition: p, stage: logic, sink: sink, fence: fence, position: fence.SnapshotInput, setting: fence.Setting}
	if err := t.finishDelivery(ctx); err != nil || fence.Input >= p.end && !p.recall {
		return err
	}
	if err := t.restore(ctx); err != nil {
		return err
	}
	return t.work(ctx)
}
