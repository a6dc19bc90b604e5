package stage

import (
	"context"

	"golang.org/x/sync/errgroup"

	"eshop/schemas"
)

// queueDepth is how many batches may wait between two steps of Run.
const queueDepth = 16

// Run passes a whole source through one stage. Reading, the stage and write overlap.
func Run[O any](ctx context.Context, source Source, stage Stage[O], write func(O) error) (Counts, error) {
	return RunShared(ctx, source, []Stage[O]{stage}, write)
}

// lane is one stage's goroutine.
type lane[O any] struct {
	batches chan *schemas.Batch
	outputs chan O
	counts  Counts
}

// RunShared is Run with like stages that work at once, on different UEs, where the source gives its UEs
// one after another. Outputs are written in the order of the input, however many stages there are.
func RunShared[O any](ctx context.Context, source Source, stages []Stage[O], write func(O) error) (counts Counts, err error) {
	group, ctx := errgroup.WithContext(ctx)
	lanes, turns := make([]lane[O], len(stages)), make(chan *lane[O], 2*queueDepth*len(stages))
	for i, stage := range stages {
		lanes[i] = lane[O]{batches: make(chan *schemas.Batch, queueDepth), outputs: make(chan O, queueDepth)}
		group.Go(func() error { return lanes[i].run(ctx, stage) })
	}
	group.Go(func() error {
		defer func() {
			close(turns)
			for i := range lanes {
				close(lanes[i].batches)
			}
		}()
		dealer := newDealer(len(lanes))
		return source.Produce(ctx, func(batch *schemas.Batch) error {
			return dealer.deal(batch, func(to int, part *schemas.Batch) error {
				if err := Send(ctx, lanes[to].batches, part); err != nil {
					return err
				}
				return Send(ctx, turns, &lanes[to])
			})
		})
	})
	group.Go(func() error {
		for next := range turns {
			if output, ok := <-next.outputs; !ok {
				return context.Cause(ctx)
			} else if err := write(output); err != nil {
				return err
			}
		}
		return nil
	})
	err = group.Wait()
	for i := range lanes {
		counts.Add(lanes[i].counts)
	}
	return counts, err
}

func (l *lane[O]) run(ctx context.Context, stage Stage[O]) error {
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
