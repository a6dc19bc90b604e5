package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
)

// A server drops what a user may not publish, and only tells the connection so. Every request would look like a
// timeout and be tried for ever, and a plain trigger would be lost. So a denial ends the connection, as a crash would.

var (
	violation = regexp.MustCompile(`(?i)permissions violation for (publish|subscription)[^"]*"([^"]*)"`)
	// dispensable matches the requests that eshop can do without.
	dispensable = regexp.MustCompile(`^\$JS\.(.+\.)?API\.(INFO$|STREAM\.LEADER\.STEPDOWN\.|CONSUMER\.DELETE\.)|^\$SYS\.`)
)

func denial(verb, subject string) error {
	return limitError{fmt.Errorf("this NATS user may not %s %s; eshop needs eshop.NAMESPACE.>, $O.eshop-NAMESPACE-models.>, _INBOX.> and JetStream's API", verb, subject)}
}

// hearError takes the errors that the server sends in answer to no request.
func (b *Bus) hearError(conn *nats.Conn, _ *nats.Subscription, err error) {
	match := violation.FindStringSubmatch(err.Error())
	switch {
	case errors.Is(err, nats.ErrSlowConsumer):
		// This needs no warning, because the reader notices the loss and asks again.
	case errors.Is(err, nats.ErrMaxSubscriptionsExceeded):
		b.deny(limitError{errors.New("the NATS server allows this connection no more subscriptions (max_subscriptions); eshop needs one for each consumer, and a few more")})
		conn.Close()
	case match == nil:
		b.Logger.Warn().Msg(redact(err.Error()))
	case dispensable.MatchString(match[2]) || b.isLocalRequest(match[2]):
		b.Logger.Debug().Msgf("doing without %s, which this user may not publish to", match[2])
		if !strings.Contains(match[2], "CONSUMER.DELETE") {
			Offer(b.declined, struct{}{})
		}
	case strings.EqualFold(match[1], "publish"):
		b.deny(denial("publish to", match[2]))
		conn.Close()
	default:
		b.deny(denial("subscribe to", match[2]))
		conn.Close()
	}
}

// isLocalRequest holds for a request to the server's own JetStream, while the namespace is in another domain.
func (b *Bus) isLocalRequest(subject string) bool {
	return strings.HasPrefix(subject, "$JS.API.") && b.domain() != "" && !b.isJetStreamLocal()
}

// ifPermitted makes a dispensable request, and returns nil as soon as the server denies it. It is for one goroutine at a time.
func (b *Bus) ifPermitted(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- request(ctx) }()
	select {
	case err := <-done:
		return err
	case <-b.declined:
		cancel()
		<-done
		return nil
	}
}

// CheckPublish fails if the user may not publish to one of the subjects. That spares a worker from finding it out with
// its first output. It finds nothing wrong if the server does not tell the user's permissions.
func (b *Bus) CheckPublish(ctx context.Context, subjects ...string) error {
	var user struct {
		Data struct {
			Permissions struct {
				Publish struct{ Allow, Deny []string }
			}
		}
	}
	_ = b.ifPermitted(ctx, func(ctx context.Context) error {
		reply, err := b.Conn.RequestWithContext(ctx, "$SYS.REQ.USER.INFO", nil)
		if err != nil {
			return err
		}
		return json.Unmarshal(reply.Data, &user)
	})
	rules := user.Data.Permissions.Publish
	for _, subject := range subjects {
		matches := func(pattern string) bool { return Covers(pattern, subject) }
		if slices.ContainsFunc(rules.Deny, matches) || len(rules.Allow) > 0 && !slices.ContainsFunc(rules.Allow, matches) {
			return denial("publish to", subject)
		}
	}
	return nil
}

// Covers reports whether the wide subject matches all that the narrow one does.
func Covers(wide, narrow string) bool {
	wideToken, wideRest, wideGoesOn := strings.Cut(wide, ".")
	narrowToken, narrowRest, narrowGoesOn := strings.Cut(narrow, ".")
	switch {
	case wideToken == ">":
		return true
	case wideToken != narrowToken && (wideToken != "*" || narrowToken == ">"):
		return false
	case wideGoesOn && narrowGoesOn:
		return Covers(wideRest, narrowRest)
	}
	return wideGoesOn == narrowGoesOn
}
