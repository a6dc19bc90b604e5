package bus

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

// MakeShadow gives the connection the stream of a shadow predictor's triggers, which it makes if need be. Like OpenShadow, it must
// be called before the connection is shared.
func (b *Bus) MakeShadow(ctx context.Context, topic schemas.Topic) error {
	return b.Retry(ctx, func(ctx context.Context) error {
		stream, err := b.Ensure(ctx, b.configOf(topic, 0))
		if err == nil {
			b.Streams[topic] = []jetstream.Stream{stream}
		}
		return err
	})
}

// OpenShadow is MakeShadow for a reader. It fails if that shadow has never run.
func (b *Bus) OpenShadow(ctx context.Context, topic schemas.Topic) error {
	stream, err := b.JetStream.Stream(ctx, b.Namespace.Stream(topic))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return fmt.Errorf("namespace %s has no %s; 'eshop predict --shadow' runs one", b.Namespace, topic)
	} else if err != nil {
		return err
	}
	b.Streams[topic] = []jetstream.Stream{stream}
	return nil
}

// Shadows lists the topics of the shadow predictors that have run in the namespace.
func (b *Bus) Shadows(ctx context.Context) (topics []schemas.Topic, err error) {
	prefix := b.Namespace.Stream("")
	names, err := b.streamsLike(ctx, regexp.MustCompile("^"+prefix+string(schemas.ShadowOf("[0-9a-f]+"))+"$"))
	for _, name := range names {
		topics = append(topics, schemas.Topic(strings.TrimPrefix(name, prefix)))
	}
	return topics, err
}
