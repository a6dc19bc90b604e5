package producers

import (
	"context"
	"time"

	"eshop/internal/stage"
	"eshop/schemas"
)

// Clock ties a source's time to the present. It starts at the first record that is not settings, because
// the time of settings is only that from which they hold.
type Clock struct {
	// Shift is added to the source's time to give the clock's.
	Shift     schemas.Time
	isStarted bool
	// early holds the settings with a time that came before the start, when the shift was still unknown.
	early []schemas.Record
}

// IsStarted reports whether Shift is known.
func (c *Clock) IsStarted() bool { return c.isStarted }

// Stamp returns the batch in the clock's time. The record that starts the clock is stamped now.
// Settings that hold from the start keep their time of zero.
func (c *Clock) Stamp(batch *schemas.Batch) *schemas.Batch {
	records := make([]schemas.Record, 0, len(batch.Records))
	add := func(record schemas.Record) {
		record.Time += c.Shift
		records = append(records, record)
	}
	for _, record := range batch.Records {
		isSettings := record.Kind == schemas.KindSettings
		switch {
		case isSettings && record.Time == 0:
			records = append(records, record)
		case c.isStarted:
			add(record)
		case isSettings:
			c.early = append(c.early, record)
		default:
			c.Shift = schemas.TimeOf(time.Now().Truncate(time.Millisecond)) - record.Time
			for _, early := range c.early {
				add(early)
			}
			add(record)
			c.isStarted, c.early = true, nil
		}
	}
	return withRecords(batch, records)
}

// withRecords returns a batch of other records, which is to be read and routed as the given one is.
func withRecords(batch *schemas.Batch, records []schemas.Record) *schemas.Batch {
	return &schemas.Batch{Labelling: batch.Labelling, Records: records, Pin: batch.Pin}
}

// Await returns when the clock reaches a time of the source's. It returns at once if the clock has not started, or ctx has ended.
func (c *Clock) Await(ctx context.Context, at schemas.Time) {
	if !c.isStarted {
		return
	}
	select {
	case <-time.After((at + c.Shift).Sub(schemas.TimeOf(time.Now()))):
	case <-ctx.Done(): // The source will notice, and end in its own way.
	}
}

// RealTime moves a source to the present. Each batch waits until the clock reaches its latest record, but settings wait for nothing.
// The source must be in time order across UEs.
type RealTime struct{ stage.Source }

// Produce implements stage.Source.
func (r RealTime) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	var clock Clock
	return r.Source.Produce(ctx, func(batch *schemas.Batch) error {
		stamped := clock.Stamp(batch)
		if len(stamped.Records) == 0 {
			return nil
		}
		var latest schemas.Time
		for i := range batch.Records {
			if batch.Records[i].Kind != schemas.KindSettings {
				latest = max(latest, batch.Records[i].Time)
			}
		}
		clock.Await(ctx, latest)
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

// Only passes on the records of some UEs, and the settings that are for all.
type Only struct {
	stage.Source
	UEs map[string]bool
}

// Produce implements stage.Source.
func (o Only) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	return o.Source.Produce(ctx, func(batch *schemas.Batch) error {
		kept := withRecords(batch, nil)
		for i := range batch.Records {
			if o.UEs[batch.Records[i].UE] || batch.Records[i].IsForAll() {
				kept.Records = append(kept.Records, batch.Records[i])
			}
		}
		return emit(kept)
	})
}
