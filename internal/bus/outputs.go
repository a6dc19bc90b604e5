package bus

import (
	"context"

	"eshop/schemas"
)

func Outbox(topic schemas.Topic) schemas.Topic { return "outbox." + topic }

// addOutbox completes a stream that an operator has made for the public subject alone.
func (b *Bus) addOutbox(ctx context.Context, topic schemas.Topic) (err error) {
	config, wanted := b.Stream(topic, 0).CachedInfo().Config, b.configOf(topic, 0)
	if config.RePublish == nil {
		config.Subjects, config.SubjectTransform, config.RePublish = wanted.Subjects, wanted.SubjectTransform, wanted.RePublish
		b.Streams[topic][0], err = b.JetStream.UpdateStream(ctx, config)
	}
	return err
}

// StopRepublishing migrates a stream of the first release, whose server repeats the output in public. The stage's running workers
// rely on that, so only the first to start can end it. It reports whether the server still repeats.
func (b *Bus) StopRepublishing(ctx context.Context, topic schemas.Topic, isFirst bool) (serverRepeats bool, err error) {
	if topic == "" {
		return false, nil
	}
	err = b.Retry(ctx, func(ctx context.Context) error {
		info, err := b.State(ctx, b.Stream(topic, 0))
		if err != nil {
			return err
		}
		config := info.Config
		serverRepeats = config.RePublish != nil && config.RePublish.Destination == b.Namespace.Wildcard(topic)
		if serverRepeats && isFirst {
			serverRepeats, config.RePublish = false, b.configOf(topic, 0).RePublish
			_, err = b.JetStream.UpdateStream(ctx, config)
		}
		return err
	})
	return serverRepeats, err
}
