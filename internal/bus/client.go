package bus

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// client is nats.go's JetStream, with the requests that share the link with bulk data made fit for a slow one.
type client struct {
	jetstream.JetStream
	bus *Bus
}

// ask is exchange for a small request.
func ask[T any](ctx context.Context, b *Bus, timeout time.Duration, request func(context.Context) (T, error)) (T, error) {
	return exchange(ctx, b.link, min(timeout, b.RetryTimeout), func() {}, request)
}

func (c client) Publish(ctx context.Context, subject string, data []byte, options ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	return c.PublishMsg(ctx, &nats.Msg{Subject: subject, Data: data}, options...)
}

func (c client) PublishMsg(ctx context.Context, message *nats.Msg, options ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	arrived, err := c.bus.link.uploads.enter(ctx, func() int { return len(message.Data) })
	if err != nil {
		return nil, err
	}
	defer arrived()
	return exchange(ctx, c.bus.link, min(requestTimeout, c.bus.RetryTimeout), arrived, func(ctx context.Context) (*jetstream.PubAck, error) {
		return c.JetStream.PublishMsg(ctx, message, options...)
	})
}

func (c client) Consumer(ctx context.Context, stream, name string) (jetstream.Consumer, error) {
	return ask(ctx, c.bus, heartbeat, func(ctx context.Context) (jetstream.Consumer, error) { return c.JetStream.Consumer(ctx, stream, name) })
}

func (c client) Stream(ctx context.Context, name string) (jetstream.Stream, error) {
	return c.wrap(ask(ctx, c.bus, requestTimeout, func(ctx context.Context) (jetstream.Stream, error) { return c.JetStream.Stream(ctx, name) }))
}

func (c client) CreateStream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	return c.wrap(c.JetStream.CreateStream(ctx, config))
}

func (c client) UpdateStream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	return c.wrap(c.JetStream.UpdateStream(ctx, config))
}

func (c client) wrap(plain jetstream.Stream, err error) (jetstream.Stream, error) {
	if err != nil {
		return nil, err
	}
	info := plain.CachedInfo()
	c.bus.noteClock(info)
	wrapped := &clientStream{Stream: plain, bus: c.bus}
	wrapped.usualBytes.Store(int64(info.State.Bytes / max(info.State.Msgs, 1)))
	return wrapped, nil
}

// clientStream is the client's part for one stream.
type clientStream struct {
	jetstream.Stream
	bus *Bus
	// usualBytes is about the size of the last messages that were asked for.
	usualBytes atomic.Int64
}

// CreateConsumer gives up soon: a cluster may place the consumer on a server that has just died.
func (s *clientStream) CreateConsumer(ctx context.Context, config jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	return ask(ctx, s.bus, 2*heartbeat, func(ctx context.Context) (jetstream.Consumer, error) { return s.Stream.CreateConsumer(ctx, config) })
}

func (s *clientStream) Info(ctx context.Context, options ...jetstream.StreamInfoOpt) (*jetstream.StreamInfo, error) {
	return ask(ctx, s.bus, requestTimeout, func(ctx context.Context) (*jetstream.StreamInfo, error) { return s.Stream.Info(ctx, options...) })
}

func (s *clientStream) Purge(ctx context.Context, options ...jetstream.StreamPurgeOpt) error {
	_, err := ask(ctx, s.bus, requestTimeout, func(ctx context.Context) (struct{}, error) { return struct{}{}, s.Stream.Purge(ctx, options...) })
	return err
}

func (s *clientStream) GetMsg(ctx context.Context, sequence uint64, options ...jetstream.GetMsgOpt) (*jetstream.RawStreamMsg, error) {
	return s.download(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return s.Stream.GetMsg(ctx, sequence, options...)
	})
}

func (s *clientStream) GetLastMsgForSubject(ctx context.Context, subject string) (*jetstream.RawStreamMsg, error) {
	return s.download(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		return s.Stream.GetLastMsgForSubject(ctx, subject)
	})
}

func (s *clientStream) download(ctx context.Context, get func(context.Context) (*jetstream.RawStreamMsg, error)) (*jetstream.RawStreamMsg, error) {
	arrived, err := s.bus.link.downloads.enter(ctx, func() int { return int(s.usualBytes.Load()) })
	if err != nil {
		return nil, err
	}
	defer arrived()
	message, err := exchange(ctx, s.bus.link, min(requestTimeout, s.bus.RetryTimeout), arrived, get)
	size := 0
	if err == nil {
		size = len(message.Data)
	}
	s.usualBytes.Store(max(s.usualBytes.Load()*3/4, int64(size)))
	return message, err
}
