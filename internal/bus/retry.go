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
	// requestTimeout bounds one exchange with the server. A request to a leader that has just died is never answered.
	requestTimeout = 3 * time.Second
	// defaultPatience outlasts a broker's restart, or a cluster's election of 4 to 9 s.
	defaultPatience = time.Minute
	retryPause      = 100 * time.Millisecond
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
	_, isSocket := errors.AsType[*net.OpError](err) // a write can fail before the client notices that it is disconnected
	api, isAPI := errors.AsType[*jetstream.APIError](err)
	return isSocket || isAPI && api.Code == http.StatusServiceUnavailable ||
		hasCode(err, noPeers, notLeader, streamOffline, consumerOffline, duplicateInHand, tooManyInTheLine)
}

// retry repeats a request that a passing fault has ended, for the bus's Patience.
func (b *Bus) retry(ctx context.Context, request func(context.Context) error) error {
	for since := time.Now(); ; {
		attempt, cancel := context.WithTimeout(ctx, min(requestTimeout, b.Patience))
		err := request(attempt)
		if cancel(); !IsPassing(err) {
			return err
		} else if time.Since(since) >= b.Patience {
			return b.giveUp(err)
		} else if err := pause(ctx, retryPause); err != nil {
			return err
		}
	}
}

// giveUp's error is no longer a passing one.
func (b *Bus) giveUp(last error) error {
	if api, ok := errors.AsType[*jetstream.APIError](last); ok {
		return fmt.Errorf("the NATS server has refused for %s (%s); if its disk was full, free some and restart it", b.Patience, api.Description)
	} else if b.conn.IsConnected() {
		return fmt.Errorf("JetStream has not answered for %s; is the NATS server's disk full, or its cluster down?", b.Patience)
	}
	return fmt.Errorf("the NATS server has not answered for %s", b.Patience)
}

// persist repeats an attempt that a passing fault has ended: for ever, or if the job is finite, until the
// server has been silent or refusing for the bus's Patience. One whose disk is full still answers every question.
func (b *Bus) persist(ctx context.Context, finite bool, attempt func() error) error {
	var first, last time.Time // of a run of refusals
	for {
		err := attempt()
		if !IsPassing(err) {
			return err
		} else if b.log.Debug().Msgf("trying again after: %v", err); pause(ctx, retryPause) != nil {
			return context.Cause(ctx)
		}
		if _, isRefusal := errors.AsType[*jetstream.APIError](err); isRefusal || errors.Is(err, jetstream.ErrNoStreamResponse) {
			if time.Since(last) > b.Patience/2+5*retryPause {
				first = time.Now()
			}
			last = time.Now()
		}
		if last.Sub(first) >= b.Patience {
			first, err = last, b.giveUp(err)
		} else {
			err = b.retry(ctx, func(ctx context.Context) error {
				_, err := b.last(ctx, schemas.Commits, b.Namespace.Wildcard(schemas.Commits))
				return err
			})
		}
		if err != nil && (finite || ctx.Err() != nil) {
			return err
		} else if err != nil {
			b.log.Error().Msgf("%v; still waiting", err)
		}
	}
}

func pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
