package producers_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/producers"
	"eshop/schemas"
)

type logFunc func(partition int, data []byte) error

func (logFunc) Layout() schemas.Layout { return schemas.DefaultLayout }

func (logFunc) MessageBytes() int { return 1 << 20 }

func (f logFunc) Append(ctx context.Context, partition int, data []byte) error {
	return errors.Join(ctx.Err(), f(partition, data))
}

type sourceFunc func(context.Context, func(*schemas.Batch) error) error

func (f sourceFunc) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	return f(ctx, emit)
}

func byUE(into map[string][]schemas.Record, batch *schemas.Batch) map[string][]schemas.Record {
	for _, record := range batch.Records {
		into[record.UE] = append(into[record.UE], record)
	}
	return into
}

func TestAllThatWasEmittedIsStoredInOrderEvenOnInterrupt(t *testing.T) {
	drives := fixture.Drives(t, 3, time.Minute)
	ctx, interrupt := context.WithCancel(t.Context())
	var lock sync.Mutex
	stored := map[string][]schemas.Record{}
	reports, err := producers.Publish(ctx, sourceFunc(func(ctx context.Context, emit func(*schemas.Batch) error) error {
		interrupt()
		return errors.Join(emit(drives), ctx.Err())
	}), logFunc(func(partition int, data []byte) error {
		lock.Lock()
		defer lock.Unlock()
		batch, err := schemas.UnmarshalBatch(data)
		if len(data) > 300<<10 || err != nil || schemas.PartitionOf(batch.Records[0].UE) != partition {
			return errors.New("too large, broken or misplaced")
		}
		byUE(stored, batch)
		return nil
	}))
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, drives.Reports(), reports)
	require.Equal(t, byUE(map[string][]schemas.Record{}, drives), stored)
}

func TestAFailingLogStopsTheSource(t *testing.T) {
	full := errors.New("full")
	reports, err := producers.Publish(t.Context(), sourceFunc(func(_ context.Context, emit func(*schemas.Batch) error) error {
		for {
			if err := emit(fixture.Batch(schemas.FromA3, fixture.Report("u", 0, "a"))); err != nil {
				return err
			}
		}
	}), logFunc(func(int, []byte) error { return full }))
	require.ErrorIs(t, err, full)
	require.Zero(t, reports)
}

func TestRealTimeEmitsEachBatchAtItsOwnTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		source := fixture.Cut(fixture.Batch(schemas.FromA3, fixture.Report("u", 0, "a"), fixture.Report("u", 40, "a"), fixture.Report("u", 5000, "a")), 1)
		var elapsed []time.Duration
		require.NoError(t, producers.RealTime{Source: source}.Produce(t.Context(), func(batch *schemas.Batch) error {
			require.Equal(t, schemas.TimeOf(time.Now()), batch.Records[0].Time)
			elapsed = append(elapsed, time.Since(start))
			return nil
		}))
		require.Equal(t, []time.Duration{0, 40 * time.Millisecond, 5 * time.Second}, elapsed)
	})
}
