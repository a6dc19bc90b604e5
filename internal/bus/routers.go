package bus

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

// ownRouter is the stage that reads the namespace's JSON subject. A vendor's router has the hash of its subject after that name.
const ownRouter = "router"

// inboxSource is what a router reads. It is kept in the router's commit, so that others can tell how far behind the router is.
type inboxSource struct {
	Stream  string `json:"stream"`
	Subject string `json:"subject"`
}

// router is a router's last commit and its input.
type router struct {
	*fence
	stream  jetstream.Stream
	subject string
}

// routers returns those that have not been retired, by the name of their stage. The namespace's own is there even if it has never run.
func (b *Bus) routers(ctx context.Context) (map[string]router, error) {
	names, err := b.stages(ctx)
	if err != nil {
		return nil, err
	}
	routers := map[string]router{}
	for _, name := range append(names, ownRouter) {
		id, isRouter := strings.CutPrefix(name, ownRouter)
		if !isRouter {
			continue
		}
		f, err := b.readFence(ctx, name, 0)
		if err != nil {
			return nil, err
		}
		source := inboxSource{Stream: b.Namespace.Stream(schemas.JSON) + id, Subject: ">"}
		if f.Inbox != nil {
			source = *f.Inbox
		} else if name == ownRouter {
			source.Subject = b.Namespace.Wildcard(schemas.JSON)
		}
		stream, err := b.js.Stream(ctx, source.Stream)
		if errors.Is(err, jetstream.ErrStreamNotFound) || f.IsRetired {
			continue
		} else if err != nil {
			return nil, err
		}
		routers[name] = router{f, stream, source.Subject}
	}
	return routers, nil
}

// nextIn returns the subject's first message after that sequence, which has sequence 0 if there is none.
func nextIn(ctx context.Context, stream jetstream.Stream, subject string, after uint64) (*jetstream.RawStreamMsg, error) {
	return orNone(stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(subject)))
}

// isAnyRouterBehind reports whether a router that has once run has left a message waiting for that long. In doubt, one has.
func (b *Bus) isAnyRouterBehind(ctx context.Context, maxLag time.Duration) bool {
	routers, err := b.routers(ctx)
	if err != nil {
		return true
	}
	for _, r := range routers {
		if r.revision == 0 {
			continue
		}
		next, err := nextIn(ctx, r.stream, r.subject, r.Input.Sequence)
		if err != nil || next.Sequence > 0 && time.Since(next.Time) > maxLag {
			return true
		}
	}
	return false
}

// isTurningAway reports whether a stream has so little room that it may be refusing messages. A plain publisher is not told of that.
func isTurningAway(info *jetstream.StreamInfo) bool {
	config, state := &info.Config, &info.State
	if config.Discard != jetstream.DiscardNew || state.Msgs == 0 {
		return false
	}
	const largestMessage = 1 << 20
	margin := max(2*int64(state.Bytes/state.Msgs), min(largestMessage, config.MaxBytes/16))
	return config.MaxBytes > 0 && config.MaxBytes-int64(state.Bytes) < margin || config.MaxMsgs > 0 && int64(state.Msgs) >= config.MaxMsgs
}
