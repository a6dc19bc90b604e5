package bus_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"eshop/internal/bus"
	"eshop/internal/bus/admin"
	"eshop/internal/bus/group"
	"eshop/internal/bus/inbox"
	"eshop/schemas"
)

// watermarks is a handler that keeps what it is told of the time.
type watermarks struct {
	stored  []time.Time
	flushed func(watermark time.Time, taken int)
}

func (w *watermarks) Take(message bus.Message) error {
	w.stored = append(w.stored, message.Stored)
	return nil
}

func (w *watermarks) Flush(_ context.Context, watermark time.Time, _ bool) (held uint64, err error) {
	if w.flushed != nil {
		w.flushed(watermark, len(w.stored))
	}
	return 0, nil
}

func (*watermarks) Snapshot() ([]byte, error) { return nil, nil }
func (*watermarks) Changes() ([]byte, error)  { return nil, nil }

func (r *rig) route(ctx context.Context, subject string, worker inbox.Worker, handler *watermarks) (gaps int, err error) {
	input, err := inbox.Open(ctx, r.Bus, subject)
	require.NoError(r, err)
	worker.Monitor, worker.Open = new(group.Monitor), func(context.Context, inbox.Start) (inbox.Handler, error) { return handler, nil }
	err = input.Serve(ctx, worker)
	return worker.Monitor.Vitals().Handled.Gaps, err
}

// fill sends messages of that size until the stream refuses one, and returns how many it took.
func (r *rig) fill(subject string, size, most int) (count int) {
	js, err := jetstream.New(r.client())
	require.NoError(r, err)
	for ; count < most; count++ {
		if _, err := js.Publish(r.Context(), subject, make([]byte, size)); err != nil {
			break
		}
	}
	return count
}

func (r *rig) routerStatus() admin.StageStatus {
	status, err := admin.GetStatus(r.Context(), r.Bus)
	require.NoError(r, err)
	return status.Stages[len(status.Stages)-1]
}

func TestAnInboxHasItsWholeSizeWhileItsRouterIsDown(t *testing.T) {
	for _, subject := range []string{"eshop.test.json", "vendor.reports"} {
		t.Run(subject, func(t *testing.T) {
			r := newRig(t)
			r.fill(subject, 1, 1)
			_, err := r.route(t.Context(), subject, inbox.Worker{Drain: true}, new(watermarks))
			require.NoError(t, err)
			require.Equal(t, 80, r.fill(subject, 1000<<10, 80))
			router := r.routerStatus()
			require.Equal(t, subject, router.Subject)
			require.Empty(t, router.Workers)
			require.Positive(t, router.LagS)

			gaps, err := r.route(t.Context(), subject, inbox.Worker{Drain: true}, new(watermarks))
			require.NoError(t, err)
			require.Zero(t, gaps)
			require.Zero(t, r.routerStatus().LagS)
		})
	}
}

func TestAnInboxThatWasFullIsReported(t *testing.T) {
	r := newRigOf(t, smallStream)
	require.Less(t, r.fill("eshop.test.json", 10<<10, 1000), 1000)
	status, err := admin.GetStatus(t.Context(), r.Bus)
	require.NoError(t, err)
	require.True(t, status.Streams[1].IsFull)
	for _, want := range []int{1, 0} {
		gaps, err := r.route(t.Context(), "", inbox.Worker{Drain: true}, new(watermarks))
		require.NoError(t, err)
		require.Equal(t, want, gaps)
	}
	require.Contains(t, messages[schemas.Reject](r, schemas.Rejects)[0].Detail, "eshop-test-json has been full since")
}

func TestTheWatermarkNeverPassesAnUnreadMessage(t *testing.T) {
	r := newRig(t)
	const count = 600 // more than one flush's
	r.fill("eshop.test.json", 1, count)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	handler := new(watermarks)
	handler.flushed = func(watermark time.Time, taken int) {
		if taken < count && taken > 0 {
			require.Equal(t, handler.stored[taken-1], watermark)
		} else if taken == count && watermark.After(handler.stored[count-1]) {
			stop() // It moves on while nothing comes.
		}
	}
	_, err := r.route(ctx, "", inbox.Worker{}, handler)
	require.ErrorIs(t, err, context.Canceled)
}

func TestWorkersCloseNoUEWhileAVendorsRouterIsDown(t *testing.T) {
	r := newRig(t)
	_, err := inbox.Open(t.Context(), r.Bus, "vendor.reports")
	require.NoError(t, err)
	r.fill("vendor.reports", 1, 1)
	_, err = r.route(t.Context(), "vendor.reports", inbox.Worker{Drain: true}, new(watermarks))
	require.NoError(t, err)
	r.fill("vendor.reports", 1, 1)
	r.publish(slices.DeleteFunc(r.drives.Records, func(record schemas.Record) bool { return record.Kind == schemas.KindClose }))
	before, err := r.Last(t.Context(), schemas.Reports)
	require.NoError(t, err)

	worker := r.predictor()
	worker.Idle = 100 * time.Millisecond
	closer := launch(r, worker)
	for range 5 { // Each takes a roll call's time, so the worker sweeps several times.
		r.until(func(status *admin.Status) bool { return len(status.Stages) == 2 && status.Stages[0].LagS == 0 })
	}
	after, err := r.Last(t.Context(), schemas.Reports)
	require.NoError(t, err)
	require.Equal(t, before.Sequence, after.Sequence)

	require.NoError(t, admin.Retire(t.Context(), r.Bus, r.routerStatus().Stage))
	closed := errors.New("closed")
	require.ErrorIs(t, r.Follow(t.Context(), schemas.Reports, before.Sequence, func(bus.Message) error { return closed }), closed)
	require.NoError(t, closer.stop())
}

func TestARouterErasesNothingThatAnotherNamespaceReads(t *testing.T) {
	r := newRig(t)
	connection, err := bus.Connect(t.Context(), bus.Config{URL: r.broker.URL(), Namespace: "other"}, zerolog.Nop())
	require.NoError(t, err)
	defer connection.Close()
	other, handler := &rig{T: t, Bus: connection}, new(watermarks)
	for range 3 {
		_, err := r.route(t.Context(), "vendor.reports", inbox.Worker{Drain: true, Erase: true}, new(watermarks))
		require.NoError(t, err)
		_, err = other.route(t.Context(), "vendor.reports", inbox.Worker{Drain: true}, handler)
		require.NoError(t, err)
		r.fill("vendor.reports", 1, 5)
	}
	require.Len(t, handler.stored, 10)
}
