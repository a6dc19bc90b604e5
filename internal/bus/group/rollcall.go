package group

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"eshop/internal/bus"
	"eshop/schemas"
)

const (
	// BriefRollCall outlasts the pause between two heartbeats, which arrive that often however distant their worker is.
	BriefRollCall = HeartbeatInterval * 3 / 2
	// thoroughRollCall is for a command that destroys something. It outlasts the silence after which workers take one another for dead.
	thoroughRollCall = 2 * beatsMissed * HeartbeatInterval
)

// RollCall returns those who answer on the topic, or whose heartbeat is heard there, within the wait.
// It returns at once if the server knows that nobody listens.
func RollCall(ctx context.Context, conn *bus.Bus, topic schemas.Topic, wait time.Duration) ([]Member, error) {
	return rollCall(ctx, conn, topic, wait, wait)
}

// Workers is a brief roll call of the workers, which goes on for longer if it has missed any, as one with a slow link may answer late.
func Workers(ctx context.Context, conn *bus.Bus) ([]Member, error) {
	return rollCall(ctx, conn, schemas.Heartbeats, BriefRollCall, thoroughRollCall)
}

// isComplete reports whether any member has been heard, and as many of each stage as its members hear themselves.
func isComplete(members map[string]Member) bool {
	all, heard := slices.Collect(maps.Values(members)), map[string]int{}
	for i := range all {
		heard[all[i].Stage]++
	}
	return len(all) > 0 && !slices.ContainsFunc(all, func(m Member) bool { return !m.IsDeaf && m.Peers >= heard[m.Stage] })
}

func rollCall(ctx context.Context, conn *bus.Bus, topic schemas.Topic, wait, longest time.Duration) ([]Member, error) {
	subject := conn.Namespace.Wildcard(topic)
	heard := make(chan *nats.Msg, 1<<12)
	answers, err := conn.Conn.ChanSubscribe(conn.Conn.NewInbox(), heard)
	if err != nil {
		return nil, err
	}
	defer func() { _ = answers.Unsubscribe() }()
	if err := conn.Conn.PublishRequest(subject, answers.Subject, nil); err != nil {
		return nil, err
	}
	// This follows the request, or the server would count it as a listener.
	heartbeats, err := conn.Conn.ChanSubscribe(subject, heard)
	if err != nil {
		return nil, err
	}
	defer func() { _ = heartbeats.Unsubscribe() }()
	// The wait begins when the server has the request, as this end of the link may be the slow one.
	if err := conn.Flush(ctx); err != nil {
		return nil, err
	}
	members, chunks := map[string]Member{}, assembler{}
	for began, deadline := time.Now(), time.After(wait); ; {
		select {
		case message := <-heard:
			if message.Header.Get("Status") == "503" {
				return nil, nil
			}
			var member Member
			if json.Unmarshal(chunks.add(message), &member) == nil && member.ID != "" {
				members[member.ID] = member
			}
		case <-deadline:
			if time.Since(began) < longest && !isComplete(members) {
				deadline = time.After(HeartbeatInterval / 2)
				continue
			}
			// If the link has stalled meanwhile, then silence proves nothing.
			return slices.DeleteFunc(slices.Collect(maps.Values(members)), Member.hasLeft), conn.Flush(ctx)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// Attend makes this connection answer for as long as it is open, so that its namespace is not deleted under it.
func Attend(conn *bus.Bus, name string) {
	self := newMember(name)
	self.ID = conn.ConnectionID
	// It fails only if the connection is closed already.
	_, _ = conn.Conn.Subscribe(conn.Namespace.Wildcard(schemas.Clients), func(request *nats.Msg) {
		if request.Reply != "" {
			Announce(conn, request.Reply, &self)
		}
	})
}

// CheckUnused fails if any member that counts is heard on the topic.
func CheckUnused(ctx context.Context, conn *bus.Bus, topic schemas.Topic, counts func(Member) bool) error {
	members, err := RollCall(ctx, conn, topic, thoroughRollCall)
	if err != nil {
		return fmt.Errorf("cannot tell who is running: %w", err)
	}
	for _, member := range members {
		if counts(member) && member.ID != conn.ConnectionID {
			return fmt.Errorf("the %s still runs on %s, as process %d", member.Stage, member.Host, member.PID)
		}
	}
	return nil
}
