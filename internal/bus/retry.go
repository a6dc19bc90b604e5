package bus

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

const (
	// requestTimeout is how long the server has for one answer. A request to a leader that has just died is never answered.
	requestTimeout = 3 * time.Second
	// defaultRetryTimeout outlasts a broker's restart, or a cluster's election of 4 to 9 s.
	defaultRetryTimeout = time.Minute
	RetryPause          = 100 * time.Millisecond
)

// The server's error codes that nats.go has no names for.
const (
	accountFull      jetstream.ErrorCode = 10002
	noPeers          jetstream.ErrorCode = 10005
	notLeader        jetstream.ErrorCode = 10009
	serverFull       jetstream.ErrorCode = 10023
	noStorage        jetstream.ErrorCode = 10047
	storeFailed      jetstream.ErrorCode = 10077
	streamOffline    jetstream.ErrorCode = 10118
	consumerOffline  jetstream.ErrorCode = 10119
	duplicateInHand  jetstream.ErrorCode = 10158
	tooManyInTheLine jetstream.ErrorCode = 10167
)

func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, api.ErrorCode)
}

// IsPassing reports whether err is what a restart, an election or a slow network causes.
func IsPassing(err error) bool {
	for _, passing := range []error{
		context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, nats.ErrDisconnected,
		nats.ErrReconnectBufExceeded, jetstream.ErrNoStreamResponse, errInterrupted,
	} {
		if errors.Is(err, passing) {
			return true
		}
	}
	// A write to the socket can fail before the client notices that it is disconnected.
	_, isSocket := errors.AsType[*net.OpError](err)
	api, isAPI := errors.AsType[*jetstream.APIError](err)
	return isSocket || isAPI && api.Code == http.StatusServiceUnavailable ||
		hasCode(err, noPeers, notLeader, streamOffline, consumerOffline, duplicateInHand, tooManyInTheLine)
}

// Retry repeats an attempt that a passing fault has ended, for the bus's RetryTimeout. Each request in it has a timeout of its own.
func (b *Bus) Retry(ctx context.Context, attempt func(context.Context) error) error {
	ctx = withDefaultTimeout{ctx}
	err := attempt(ctx)
	since, reconnects := time.Now(), b.link.reconnects.Load()
	for IsPassing(err) {
		if time.Since(since) >= b.RetryTimeout {
			return b.giveUp(err, b.link.reconnects.Load()-reconnects)
		} else if err := Pause(ctx, RetryPause); err != nil {
			return err
		}
		err = attempt(ctx)
	}
	return b.Explain(err)
}

// withDefaultTimeout hides its context's deadline, for which nats.go would let a single request wait, however distant it is.
type withDefaultTimeout struct{ context.Context }

func (withDefaultTimeout) Deadline() (time.Time, bool) { return time.Time{}, false }

// giveUp's error is no longer a passing one. The connection has been made anew so many times since the first failure.
func (b *Bus) giveUp(last error, reconnects int64) error {
	api, isRefusal := errors.AsType[*jetstream.APIError](last)
	switch {
	case isRefusal:
		return fmt.Errorf("the NATS server has refused for %s (%s); if its disk was full, free some and restart it", b.RetryTimeout, api.Description)
	case reconnects > 1:
		return fmt.Errorf("nothing has got through for %s, in which the connection to the NATS server broke %d times; check the network between them", b.RetryTimeout, reconnects)
	case b.Conn.IsConnected():
		return fmt.Errorf("JetStream has not answered for %s; is the NATS server's disk full, or its cluster down?", b.RetryTimeout)
	}
	return fmt.Errorf("the NATS server has not answered for %s", b.RetryTimeout)
}

// Persist repeats an attempt that a passing fault has ended: for ever, or if the job is finite, until the
// server has been silent or refusing for the bus's RetryTimeout. One whose disk is full still answers every question.
func (b *Bus) Persist(ctx context.Context, finite bool, attempt func() error) error {
	// first and last are the times of the first and the latest refusal in an unbroken run of them.
	var first, last time.Time
	for {
		err := attempt()
		if !IsPassing(err) {
			return err
		}
		b.Logger.Debug().Msgf("trying again after: %v", err)
		if Pause(ctx, RetryPause) != nil {
			return context.Cause(ctx)
		}
		_, isRefusal := errors.AsType[*jetstream.APIError](err)
		if isRefusal || errors.Is(err, jetstream.ErrNoStreamResponse) {
			if time.Since(last) > b.RetryTimeout/2+5*RetryPause {
				first = time.Now()
			}
			last = time.Now()
		}
		if last.Sub(first) >= b.RetryTimeout {
			first, err = last, b.giveUp(err, 0)
		} else {
			err = b.Retry(ctx, func(ctx context.Context) error {
				_, err := LastIn(ctx, b.Stream(schemas.Commits, 0), b.Namespace.Wildcard(schemas.Commits))
				return err
			})
		}
		if err != nil && (finite || ctx.Err() != nil) {
			return err
		} else if err != nil {
			b.Logger.Error().Msgf("%v; still waiting", err)
		}
	}
}
