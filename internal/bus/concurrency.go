package bus

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

// Each calls do with every number below count, all at once, so that their requests share a round trip.
func Each(count int, do func(number int) error) error {
	var group errgroup.Group
	for number := range count {
		group.Go(func() error { return do(number) })
	}
	return group.Wait()
}

// Offer drops the value if nobody is waiting for it.
func Offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

func Pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
