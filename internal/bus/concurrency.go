package bus

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"eshop/schemas"
)

func EachPartition(do func(partition int) error) error {
	var group errgroup.Group
	for partition := range schemas.Partitions {
		group.Go(func() error { return do(partition) })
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
