package inbox

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/schemas"
)

// ownRouter is the stage that reads the namespace's JSON subject. A vendor's router has the hash of its subject after that name.
const ownRouter = "router"

// Router is a router's last commit and its input.
type Router struct {
	*checkpoint.Store
	Stream  jetstream.Stream
	Subject string
	filter  string
}

// Next returns the router's first message after that sequence, which has sequence 0 if there is none.
func (r Router) Next(ctx context.Context, after uint64) (*jetstream.RawStreamMsg, error) {
	return bus.NextIn(ctx, r.Stream, r.filter, after)
}

// Routers returns those that have not been retired, by the name of their stage. The namespace's own is there even if it has never run.
func Routers(ctx context.Context, conn *bus.Bus) (map[string]Router, error) {
	names, err := checkpoint.Stages(ctx, conn)
	if err != nil {
		return nil, err
	}
	routers := map[string]Router{}
	for _, name := range append(names, ownRouter) {
		id, isRouter := strings.CutPrefix(name, ownRouter)
		if !isRouter {
			continue
		}
		f, err := checkpoint.Open(ctx, conn, name, 0)
		if err != nil {
			return nil, err
		}
		source := checkpoint.InboxSource{Stream: conn.Namespace.Stream(schemas.JSON) + id, Subject: everything}
		if f.Inbox != nil {
			source = *f.Inbox
		} else if name == ownRouter {
			source.Subject = conn.Namespace.Wildcard(schemas.JSON)
		}
		stream, err := conn.JetStream.Stream(ctx, source.Stream)
		if errors.Is(err, jetstream.ErrStreamNotFound) || f.IsRetired {
			continue
		} else if err != nil {
			return nil, err
		}
		filter := source.Subject
		if name == ownRouter {
			filter = everything
		}
		routers[name] = Router{f, stream, source.Subject, filter}
	}
	return routers, nil
}

// IsAnyRouterBehind reports whether a router that has once run has left a message waiting for that long. In doubt, one has.
func IsAnyRouterBehind(ctx context.Context, conn *bus.Bus, maxLag time.Duration) bool {
	routers, err := Routers(ctx, conn)
	if err != nil {
		return true
	}
	for _, r := range routers {
		if r.Revision == 0 {
			continue
		}
		next, err := r.Next(ctx, r.Input.Sequence)
		if err != nil || next.Sequence > 0 && time.Since(next.Time) > maxLag {
			return true
		}
	}
	return false
}

// IsTurningAway reports whether a stream has so little room that it may be refusing messages. A plain publisher is not told of that.
func IsTurningAway(info *jetstream.StreamInfo) bool {
	config, state := &info.Config, &info.State
	if config.Discard != jetstream.DiscardNew || state.Msgs == 0 {
		return false
	}
	const largestMessage = 1 << 20
	margin := max(2*int64(state.Bytes/state.Msgs), min(largestMessage, config.MaxBytes/16))
	return config.MaxBytes > 0 && config.MaxBytes-int64(state.Bytes) < margin || config.MaxMsgs > 0 && int64(state.Msgs) >= config.MaxMsgs
}

// CheckStopped fails if the router is still committing. That also shows one that sends no heartbeats, as the first release's did not.
func (r Router) CheckStopped(ctx context.Context, conn *bus.Bus, name string) error {
	last, err := conn.LastOn(ctx, conn.Stream(schemas.Commits, 0), conn.Namespace.StageSubject(schemas.Commits, name, 0))
	if err != nil || r.Inbox != nil || time.Since(last.Stored) > time.Minute {
		return err
	}
	if err := bus.Pause(ctx, 2*commitInterval); err != nil {
		return err
	}
	now, err := checkpoint.Open(ctx, conn, name, 0)
	if err == nil && now.Revision != last.Sequence {
		return fmt.Errorf("the %s still runs", name)
	}
	return err
}
