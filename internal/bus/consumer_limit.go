package bus

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// consumerPatience is how long a reader waits in silence for one of a stream's consumers. Most are in use only for a moment.
const consumerPatience = 3 * time.Second

// withConsumer repeats a read while the stream has all the consumers that it may. Those of a worker that has crashed
// linger for a while. After the bus's RetryTimeout it fails, so that a worker does not keep partitions that it cannot read.
func (b *Bus) withConsumer(ctx context.Context, stream string, read func() error) error {
	for since := time.Now(); ; {
		err := read()
		if !isOutOfConsumers(err) {
			return err
		}
		waited := time.Since(since)
		if waited >= b.RetryTimeout {
			return limitError{fmt.Errorf("%s has had all the consumers that the NATS server allows (max_consumers) for %s; each stage or other reader needs %d of a report stream, "+
				"so raise that, stop a stage, or use a new namespace with more --streams", stream, b.RetryTimeout, shardsPerStream(b.Layout))}
		}
		if waited >= consumerPatience {
			b.consumerWarning.Do(func() {
				b.Logger.Warn().Msgf("waiting, as %s has all the consumers that the NATS server allows (max_consumers)", stream)
			})
		}
		// Readers that have waited long ask less often, and not all at once.
		if err := Pause(ctx, RetryPause/2+rand.N(RetryPause+waited/20)); err != nil {
			return err
		}
	}
}

// isOutOfConsumers also knows the error of nats.go's older API, which the object store reads with.
func isOutOfConsumers(err error) bool {
	older, isOlder := errors.AsType[*nats.APIError](err)
	return hasCode(err, tooManyConsumers) || isOlder && jetstream.ErrorCode(older.ErrorCode) == tooManyConsumers
}

// awaitConsumer is consume within the server's limit on consumers.
func (b *Bus) awaitConsumer(ctx context.Context, stream jetstream.Stream, subject string, after uint64) (made *consumer, err error) {
	err = b.withConsumer(ctx, stream.CachedInfo().Config.Name, func() (err error) {
		made, err = b.consume(ctx, stream, subject, after)
		return err
	})
	if err == nil && b.limits.consumers > 0 {
		b.consumers.Store(made, nil)
	}
	return made, err
}

// release may fail, as the consumer would expire anyway.
func (c *consumer) release(ctx context.Context) {
	_ = c.bus.JetStream.DeleteConsumer(ctx, c.info.Stream, c.info.Name)
	c.bus.consumers.Delete(c)
}

// releaseConsumers spares the next command the wait for this one's to expire.
func (b *Bus) releaseConsumers() {
	ctx, cancel := context.WithTimeout(context.Background(), heartbeat)
	defer cancel()
	var releasing sync.WaitGroup
	for open := range b.consumers.Range {
		releasing.Go(func() { open.(*consumer).release(ctx) })
	}
	releasing.Wait()
}
