package stage

import (
	"context"

	"golang.org/x/sync/errgroup"

	"eshop/schemas"
)

// queueDepth is how many batches may wait between two steps of Run.
const queueDepth = 16

// Run passes a whole source through one stage. Reading, the stage and write overlap.
// An output that refers to its batch is valid only until write returns.
func Run[O any](ctx context.Context, source Source, stage Stage[O], write func(O) error) (Counts, error) {
	return RunShared(ctx, source, []Stage[O]{stage}, write)
}

// Each passes a whole source to handle, while the source reads on.
func Each(ctx context.Context, source Source, handle func(*schemas.Batch)) error {
	batches := make(chan *schemas.Batch, queueDepth)
	var reading errgroup.Group
	reading.Go(func() error {
		defer close(batches)
		return source.Produce(ctx, func(batch *schemas.Batch) error { return Send(ctx, batches, batch) })
	})
	for batch := range batches {
		handle(batch)
	}
	return reading.Wait()
}

// shard is one stage's goroutine.
type shard[O any] struct {
	batches chan *schemas.Batch
	outputs chan O
	counts  Counts
}

// turn is the writer's next step: to write a shard's output, or else to give back a batch whose outputs are all written.
type turn[O any] struct {
	shard    *shard[O]
	giveBack func()
}

// RunShared is Run with like stages that work at once, on different UEs, where the source gives its UEs
// one after another. Outputs are written in the order of the input, however many stages there are.
func RunShared[O any](ctx context.Context, source Source, stages []Stage[O], write func(O) error) (counts Counts, err error) {
	group, ctx := errgroup.WithContext(ctx)
	shards, order := make([]shard[O], len(stages)), make(chan turn[O], 4*queueDepth*len(stages))
	for i, stage := range stages {
		shards[i] = shard[O]{batches: make(chan *schemas.Batch, queueDepth), outputs: make(chan O, queueDepth)}
		group.Go(func() error { return shards[i].run(ctx, stage) })
	}
	group.Go(func() error {
		defer func() {
			close(order)
			for i := range shards {
				close(shards[i].batches)
			}
		}()
		sharder := newSharder(len(shards))
		return lend(ctx, source, func(batch *schemas.Batch, giveBack func()) error {
			err := sharder.split(batch, func(to int, part *schemas.Batch) error {
				if err := Send(ctx, shards[to].batches, part); err != nil {
					return err
				}
				return Send(ctx, order, turn[O]{shard: &shards[to]})
			})
			if err != nil {
				return err
			}
			return Send(ctx, order, turn[O]{giveBack: giveBack})
		})
	})
	group.Go(func() error {
		for next := range order {
			if next.shard == nil {
				next.giveBack()
				continue
			}
			output, ok := <-next.shard.outputs
			if !ok {
				return context.Cause(ctx)
			}
			if err := write(output); err != nil {
				return err
			}
		}
		return nil
	})
	err = group.Wait()
	for i := range shards {
		counts.Add(shards[i].counts)
	}
	return counts, err
}

func (l *shard[O]) run(ctx context.Context, stage Stage[O]) error {
	defer close(l.outputs)
	for batch := range l.batches {
		output, late := stage.Handle(batch)
		l.counts.Count(batch, late)
		if err := Send(ctx, l.outputs, output); err != nil {
			return err
		}
	}
	return nil
}
