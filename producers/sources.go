package producers

import (
	"context"
	"slices"
	"time"

	"eshop/internal/stage"
	"eshop/schemas"
)

// RealTime moves a source to the present: its first record is stamped now, and each batch waits until
// the clock reaches its last record. The source must be in time order across UEs.
type RealTime struct{ stage.Source }

// Produce implements stage.Source.
func (r RealTime) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	var shift schemas.Time
	started := false
	return r.Source.Produce(ctx, func(batch *schemas.Batch) error {
		if len(batch.Records) == 0 {
			return nil
		}
		if !started {
			shift, started = schemas.TimeOf(time.Now().Truncate(time.Millisecond))-batch.Records[0].Time, true
		}
		shifted := &schemas.Batch{Labelling: batch.Labelling, Records: slices.Clone(batch.Records)}
		for i := range shifted.Records {
			shifted.Records[i].Time += shift
		}
		select {
		case <-time.After(shifted.Records[len(shifted.Records)-1].Time.Sub(schemas.TimeOf(time.Now()))):
		case <-ctx.Done(): // the source notices, and ends in its own way
		}
		return emit(shifted)
	})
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
