package producers

import (
	"cmp"
	"context"
	"slices"
	"time"

	"eshop/internal/stage"
	"eshop/schemas"
)

// Clock ties a source's time to the present. It starts with the first batch that it shifts.
type Clock struct {
	Shift   schemas.Time // what makes the source's time the clock's
	started bool
}

// Stamp returns the batch in the clock's time. The first record that it sees is stamped now.
func (c *Clock) Stamp(batch *schemas.Batch) *schemas.Batch {
	if !c.started && len(batch.Records) > 0 {
		c.Shift, c.started = schemas.TimeOf(time.Now().Truncate(time.Millisecond))-batch.Records[0].Time, true
	}
	shifted := &schemas.Batch{Labelling: batch.Labelling, Records: slices.Clone(batch.Records)}
	for i := range shifted.Records {
		shifted.Records[i].Time += c.Shift
	}
	return shifted
}

// Await returns when the clock reaches a time of the source's, or at once if ctx has ended.
func (c *Clock) Await(ctx context.Context, at schemas.Time) {
	select {
	case <-time.After((at + c.Shift).Sub(schemas.TimeOf(time.Now()))):
	case <-ctx.Done(): // the source notices, and ends in its own way
	}
}

// RealTime moves a source to the present: each batch waits until the clock reaches its last record.
// The source must be in time order across UEs.
type RealTime struct{ stage.Source }

// Produce implements stage.Source.
func (r RealTime) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	var clock Clock
	return r.Source.Produce(ctx, func(batch *schemas.Batch) error {
		if len(batch.Records) == 0 {
			return nil
		}
		stamped := clock.Stamp(batch)
		clock.Await(ctx, slices.MaxFunc(batch.Records, func(a, b schemas.Record) int { return cmp.Compare(a.Time, b.Time) }).Time)
		return emit(stamped)
	})
}

// Batches is a source of what is at hand.
type Batches []*schemas.Batch

// Produce implements stage.Source.
func (b Batches) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	for _, batch := range b {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := emit(batch); err != nil {
			return err
		}
	}
	return nil
}

// Only passes on the records of some UEs.
type Only struct {
	stage.Source
	UEs map[string]bool
}

// Produce implements stage.Source.
func (o Only) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	return o.Source.Produce(ctx, func(batch *schemas.Batch) error {
		kept := &schemas.Batch{Labelling: batch.Labelling}
		for i := range batch.Records {
			if o.UEs[batch.Records[i].UE] {
				kept.Records = append(kept.Records, batch.Records[i])
			}
		}
		return emit(kept)
	})
}
