package bus

import (
	"context"

	"github.com/nats-io/nats.go"

	"eshop/schemas"
)

// Broadcast publishes on a topic that has no stream. It drops a message that cannot be sent now, as the client would send it stale.
func (b *Bus) Broadcast(topic schemas.Topic, partition int, data []byte) {
	if b.Conn.IsConnected() {
		_ = b.Conn.Publish(b.Namespace.Subject(topic, partition), data)
	}
}

// Listen calls each with every message that is broadcast on the topic, until ctx ends or each fails. It misses those
// that come while it is cut off, or far behind.
func (b *Bus) Listen(ctx context.Context, topic schemas.Topic, each func(Message) error) error {
	const backlog = 1 << 12
	messages := make(chan *nats.Msg, backlog)
	subscription, err := b.Conn.ChanSubscribe(b.Namespace.Wildcard(topic), messages)
	if err != nil {
		return err
	}
	defer func() { _ = subscription.Unsubscribe() }() // It fails only if the connection is closed already.
	for {
		select {
		case message := <-messages:
			if err := each(Message{Data: message.Data}); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-b.denied.Done():
			return context.Cause(b.denied)
		}
	}
}
