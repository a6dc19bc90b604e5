package stage_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/internal/stage"
	"eshop/schemas"
)

type recorded []schemas.Record

func (r recorded) Produce(_ context.Context, emit func(*schemas.Batch) error) error {
	for records := range slices.Chunk(r, 100) {
		if err := emit(&schemas.Batch{Records: records}); err != nil {
			return err
		}
	}
	return nil
}

// lender spoils each batch as soon as it is given back, and counts those.
type lender struct {
	recorded
	returned *atomic.Int64
}

func (l lender) Lend(ctx context.Context, emit stage.Borrower) error {
	return l.Produce(ctx, func(batch *schemas.Batch) error {
		return emit(batch, func() {
			clear(batch.Records)
			l.returned.Add(1)
		})
	})
}

// numberer numbers each UE's records, which shows whether one stage has seen them all.
type numberer struct {
	stage.Stage[[]string]
	seen map[string]int
}

func (n numberer) Handle(batch *schemas.Batch) (output []string, _ []schemas.Record) {
	for _, record := range batch.Records {
		n.seen[record.UE]++
		output = append(output, fmt.Sprint(record.UE, " ", n.seen[record.UE]))
	}
	return output, nil
}

func numberers(count int) (stages []stage.Stage[[]string]) {
	for range count {
		stages = append(stages, numberer{seen: map[string]int{}})
	}
	return stages
}

// inTurn has UEs come whole, one after another, and each of them twice.
func inTurn() (source recorded) {
	for i := range 40 {
		ue := fmt.Sprint(i % 20)
		source = append(source, slices.Repeat(recorded{{Kind: schemas.KindReport, UE: ue}}, 37*i)...)
		source = append(source, schemas.Record{Kind: schemas.KindClose, UE: ue})
	}
	return source
}

func TestOutputIsTheSameForAnyNumberOfStages(t *testing.T) {
	run := func(stages []stage.Stage[[]string]) (all []string, counts stage.Counts) {
		counts, err := stage.RunShared(t.Context(), inTurn(), stages, func(output []string) error {
			all = append(all, output...)
			return nil
		})
		require.NoError(t, err)
		return all, counts
	}
	stages := numberers(3)
	alone, aloneCounts := run(numberers(1))
	shared, sharedCounts := run(stages)
	require.Equal(t, alone, shared)
	require.Equal(t, aloneCounts, sharedCounts)
	for _, each := range stages {
		require.NotEmpty(t, each.(numberer).seen)
	}
}

// borrower's output points into its batch, as labelled rows do.
type borrower struct {
	stage.Stage[[]schemas.Record]
}

func (borrower) Handle(batch *schemas.Batch) (output, late []schemas.Record) {
	return batch.Records, nil
}

func TestABatchIsGivenBackOnlyAfterItsOutputIsWritten(t *testing.T) {
	source := lender{inTurn(), new(atomic.Int64)}
	var written recorded
	_, err := stage.RunShared(t.Context(), source, []stage.Stage[[]schemas.Record]{borrower{}, borrower{}}, func(output []schemas.Record) error {
		written = append(written, output...)
		return nil
	})
	require.NoError(t, err)
	require.True(t, reflect.DeepEqual(inTurn(), written))
	require.EqualValues(t, (len(written)+99)/100, source.returned.Load())
}

func TestFailureToWriteEndsEveryStage(t *testing.T) {
	full := errors.New("full")
	_, err := stage.RunShared(t.Context(), inTurn(), numberers(3), func([]string) error { return full })
	require.ErrorIs(t, err, full)
}
