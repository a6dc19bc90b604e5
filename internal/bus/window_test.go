package bus

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAWindowSettlesAtWhatTheLinkCarriesInTheQueueTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rate, bytes := rapid.IntRange(10_000, 5_000_000).Draw(t, "rate"), rapid.IntRange(smallBytes+1, 256<<10).Draw(t, "message")
		latency := time.Duration(rapid.IntRange(0, 1000).Draw(t, "ms")) * time.Millisecond
		w := newWindow(func() time.Duration { return latency })
		for range 3000 {
			for w.reserve(bytes) {
			}
			w.release(bytes, latency+time.Duration(w.inFlight)*time.Second/time.Duration(rate), true)
		}
		carried := float64(rate) * queueTime.Seconds()
		require.LessOrEqual(t, float64(w.inFlight), carried+float64(bytes))
		require.GreaterOrEqual(t, float64(w.inFlight+2*bytes), carried/4)
	})
}

func TestAFullWindowHoldsUpOnlyLargeMessages(t *testing.T) {
	w := newWindow(func() time.Duration { return 0 })
	arrived, err := w.enter(t.Context(), func() int { return 2 * firstWindow })
	require.NoError(t, err, "one is let through, whatever its size")
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = w.enter(ended, func() int { return smallBytes })
	require.NoError(t, err)
	_, err = w.enter(ended, func() int { return smallBytes + 1 })
	require.ErrorIs(t, err, context.Canceled)
	arrived()
	arrived()
	require.Zero(t, w.inFlight)
}
