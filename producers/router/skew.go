package router

import (
	"context"
	"time"

	"eshop/internal/stage"
	"eshop/producers/skew"
	"eshop/schemas"
)

// WithoutFutureJumps is a file's records, less those whose time jumps into the future with nothing to bear it out.
// On the bus, one of those would make its UE's next file or live reports late.
type WithoutFutureJumps struct {
	Source stage.Source
	Reject func(schemas.Reject) error
}

// Produce implements stage.Source.
func (w WithoutFutureJumps) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	// The whole file counts as arriving at once, so that the result does not depend on how fast it is read.
	filter, now := skew.NewRecords("ingest"), schemas.TimeOf(time.Now())
	return w.Source.Produce(ctx, func(batch *schemas.Batch) error {
		filter.Add(batch, now) // A source closes its UEs, which settles whatever is held.
		batches, letters := filter.Take()
		for _, letter := range letters {
			if err := w.Reject(letter); err != nil {
				return err
			}
		}
		for _, passed := range batches {
			if err := emit(passed); err != nil {
				return err
			}
		}
		return nil
	})
}
