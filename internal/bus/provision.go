package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"eshop/schemas"
)

const (
	// outputAge is how long triggers and dead letters are kept. Their readers are not known, so nothing waits for them.
	outputAge = 7 * 24 * time.Hour
	// outputBytes is what a trigger or an announcement takes in a stream. Those are limited by count, which sets nothing aside.
	outputBytes = 300
	modelStore  = "models"
)

// Topics are those that every namespace stores.
var Topics = []schemas.Topic{schemas.Reports, schemas.JSON, schemas.Triggers, schemas.Datasets, schemas.Rejects, schemas.Promotions, schemas.Commits, schemas.Snapshots, schemas.SettingsLog}

// streamCount is how many streams the topic has.
func (b *Bus) streamCount(topic schemas.Topic) int {
	if isSpread(topic) {
		return b.Layout.Streams
	}
	return 1
}

// shareOf is one report stream's part of the namespace's retention.
func (b *Bus) shareOf(retention int64) int64 {
	if retention <= 0 {
		return retention
	}
	return max(retention/int64(b.Layout.Streams), minRetention)
}

// retentionOf is the namespace's, given its first report stream.
func (b *Bus) retentionOf(reports *jetstream.StreamConfig) int64 {
	return max(LimitOf(reports)*int64(b.Layout.Streams), Unlimited)
}

// configOf describes the topic's stream of that number.
func (b *Bus) configOf(topic schemas.Topic, number int, retention int64, replicas int) jetstream.StreamConfig {
	size := map[schemas.Topic]int64{schemas.Reports: b.shareOf(retention), schemas.JSON: retention / 4, schemas.Rejects: retention / 8}[topic]
	part := topic.Part(number)
	config := StreamConfig(b.Namespace.Stream(part), b.Namespace.Wildcard(part), size, replicas)
	kind := topic
	if topic.IsShadow() {
		kind = schemas.Triggers
	}
	switch kind {
	case schemas.Reports:
		if b.Layout.Streams > 1 {
			config.Subjects = b.shardSubjects(number)
		}
		if number == 0 {
			config = withLayout(config, b.Layout)
		}
	case schemas.JSON:
		config.Subjects = append(config.Subjects, b.Namespace.JSONSources())
	case schemas.Commits:
		config.MaxMsgsPerSubject = 1
	case schemas.Rejects:
		config.MaxAge = outputAge
	case schemas.Triggers, schemas.Datasets:
		// A plain subscriber to a stream's own subject also hears what compare-and-set refuses. So
		// workers write to a private one, and repeat in public what the server has stored.
		public, private := b.Namespace.Wildcard(topic), b.Namespace.Wildcard(Outbox(part))
		config.Subjects, config.Discard = []string{private}, jetstream.DiscardOld
		config.SubjectTransform = &jetstream.SubjectTransformConfig{Source: private, Destination: public}
		// This repeats nothing. Without it, any command of the first release would set the server to repeat everything.
		unused := strings.TrimSuffix(public, ">") + "none"
		config.RePublish = &jetstream.RePublish{Source: unused, Destination: unused}
		if kind == schemas.Triggers {
			config.MaxAge = outputAge
		}
		if retention > 0 {
			config.MaxMsgs = max(retention, DefaultRetention) / 8 / outputBytes / int64(b.streamCount(topic))
		}
	default:
	}
	return config
}

func (b *Bus) shardSubjects(stream int) (subjects []string) {
	for shard := stream; shard < b.Layout.Shards; shard += b.Layout.Streams {
		subjects = append(subjects, b.ReportSubject(shard))
	}
	return subjects
}

// provision finds the namespace's layout and streams, and makes those that are not there.
func (b *Bus) provision(ctx context.Context, config Config) error {
	// This takes longer than one request, because a cluster elects a leader for each stream.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*requestTimeout)
	defer cancel()
	first, err := b.openFirstStream(ctx, config)
	if err != nil {
		return err
	}
	retention := cmp.Or(config.Retention, b.retentionOf(first))
	if err := b.openStreams(ctx, retention, first.Replicas); err != nil {
		return err
	}
	if config.Retention != 0 {
		if err := b.resize(ctx, b.shareOf(config.Retention)); err != nil {
			return err
		}
	}
	isReplay := config.IsReplay || first.Metadata[ReplayKey] != ""
	if !isReplay && !config.MustExist {
		if err := b.addJSONSources(ctx); err != nil {
			return err
		}
		if _, err := b.Grow(ctx, b.Stream(schemas.JSON, 0).CachedInfo().Config); err != nil {
			return err
		}
	}
	return cmp.Or(b.addOutbox(ctx, schemas.Triggers), b.addOutbox(ctx, schemas.Datasets))
}

// addJSONSources upgrades the JSON stream of an earlier release, which has only the plain subject.
func (b *Bus) addJSONSources(ctx context.Context) error {
	config, sources := b.Stream(schemas.JSON, 0).CachedInfo().Config, b.Namespace.JSONSources()
	if slices.Contains(config.Subjects, sources) {
		return nil
	}
	config.Subjects = append(slices.Clone(config.Subjects), sources)
	stream, err := b.JetStream.UpdateStream(ctx, config)
	if err != nil {
		return fmt.Errorf("adding %s to the subjects of %s: %w", sources, config.Name, err)
	}
	b.Streams[schemas.JSON][0] = stream
	return nil
}

// openFirstStream sets the layout. The first report stream holds that, so of two commands that make a namespace at once, only one decides it.
func (b *Bus) openFirstStream(ctx context.Context, config Config) (*jetstream.StreamConfig, error) {
	stream, err := b.JetStream.Stream(ctx, b.Namespace.Stream(schemas.Reports))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = b.makeFirstStream(ctx, config)
	}
	if err != nil {
		return nil, err
	}
	first := &stream.CachedInfo().Config
	b.Layout, err = layoutOf(first)
	if err != nil {
		return nil, err
	}
	return first, checkLayout(b.Layout, config.Layout)
}

func (b *Bus) makeFirstStream(ctx context.Context, config Config) (jetstream.Stream, error) {
	if config.MustExist {
		return nil, ErrNoNamespace
	}
	if config.Replicas == 0 && b.Conn.ConnectedClusterName() != "" {
		config.Replicas = 3
	}
	b.Layout = config.Layout.Completed()
	if err := b.Layout.Validate(); err != nil {
		return nil, err
	}
	return b.Ensure(ctx, b.configOf(schemas.Reports, 0, cmp.Or(config.Retention, DefaultRetention), config.Replicas))
}

func (b *Bus) openStreams(ctx context.Context, retention int64, replicas int) error {
	var group errgroup.Group
	b.Streams = map[schemas.Topic][]jetstream.Stream{}
	for _, topic := range Topics {
		streams := make([]jetstream.Stream, b.streamCount(topic))
		b.Streams[topic] = streams
		for number := range streams {
			group.Go(func() (err error) {
				streams[number], err = b.Ensure(ctx, b.configOf(topic, number, retention, replicas))
				return err
			})
		}
	}
	group.Go(func() (err error) {
		bucket := b.Namespace.Stream(modelStore)
		b.models, err = b.JetStream.ObjectStore(ctx, bucket)
		if errors.Is(err, jetstream.ErrBucketNotFound) {
			b.models, err = b.JetStream.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: bucket, Replicas: replicas})
		}
		return err
	})
	return group.Wait()
}

// StreamNames lists the streams of the topics that every namespace has. The first report stream comes first.
func (b *Bus) StreamNames() (names []string) {
	for _, topic := range Topics {
		for stream := range slices.Values(b.Streams[topic]) {
			names = append(names, stream.CachedInfo().Config.Name)
		}
	}
	return names
}
