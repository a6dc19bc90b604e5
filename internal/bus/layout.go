package bus

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

// layoutKey is in the metadata of a namespace's first report stream, unless the first release has made that.
const layoutKey = "eshop.layout"

// isSpread holds for the topics whose traffic grows with the number of UEs. Each has as many streams as the layout says.
func isSpread(topic schemas.Topic) bool {
	return topic == schemas.Reports || topic == schemas.Triggers || topic == schemas.Commits || topic == schemas.Snapshots
}

// streamNumber tells which of the topic's streams holds a partition.
func (b *Bus) streamNumber(topic schemas.Topic, partition int) int {
	if !isSpread(topic) {
		return 0
	}
	return b.Layout.Stream(partition)
}

// Stream returns the one that holds a partition's messages of the topic.
func (b *Bus) Stream(topic schemas.Topic, partition int) jetstream.Stream {
	return b.Streams[topic][b.streamNumber(topic, partition)]
}

// Part is the topic under which a partition's private messages go to their stream.
func (b *Bus) Part(topic schemas.Topic, partition int) schemas.Topic {
	return topic.Part(b.streamNumber(topic, partition))
}

// ReportSubject is that of a shard, or of the shard that carries a partition.
func (b *Bus) ReportSubject(partition int) string {
	return b.Namespace.Subject(schemas.Reports, b.Layout.Shard(partition))
}

func layoutOf(config *jetstream.StreamConfig) (layout schemas.Layout, err error) {
	text, isStated := config.Metadata[layoutKey]
	if !isStated {
		return schemas.DefaultLayout, nil
	}
	err = json.Unmarshal([]byte(text), &layout)
	if err == nil {
		err = layout.Validate()
	}
	if err != nil {
		return layout, fmt.Errorf("%s in the metadata of %s: %w", layoutKey, config.Name, err)
	}
	return layout, nil
}

func withLayout(config jetstream.StreamConfig, layout schemas.Layout) jetstream.StreamConfig {
	return withMetadata(config, layoutKey, layout)
}

func withMetadata(config jetstream.StreamConfig, key string, value any) jetstream.StreamConfig {
	text, _ := json.Marshal(value) // It is plain data.
	metadata := map[string]string{}
	maps.Copy(metadata, config.Metadata)
	metadata[key] = string(text)
	config.Metadata = metadata
	return config
}

// checkLayout fails if a command asks for another layout than the namespace has.
func checkLayout(stored, asked schemas.Layout) error {
	switch {
	case asked.Partitions != 0 && asked.Partitions != stored.Partitions:
		return fmt.Errorf("it has %d partitions, not %d; leave out --partitions and ESHOP_PARTITIONS, or see 'eshop repartition'", stored.Partitions, asked.Partitions)
	case asked.Streams != 0 && asked.Streams != stored.Streams:
		return fmt.Errorf("it was made with --streams %d, not %d; leave that out, or use a new namespace", stored.Streams, asked.Streams)
	case asked.Shards != 0 && stored.Shards%asked.Shards != 0:
		return fmt.Errorf("it has %d shards, and a replay of %d needs a multiple of that; use a new namespace", stored.Shards, asked.Shards)
	}
	return nil
}

// SetPartitions changes the stored layout. It holds for the connections that are made afterwards.
func (b *Bus) SetPartitions(ctx context.Context, partitions int) error {
	layout := b.Layout
	layout.Partitions = partitions
	return b.Retry(ctx, func(ctx context.Context) error {
		info, err := b.State(ctx, b.Stream(schemas.Reports, 0))
		if err != nil {
			return err
		}
		_, err = b.JetStream.UpdateStream(ctx, withLayout(info.Config, layout))
		return err
	})
}
