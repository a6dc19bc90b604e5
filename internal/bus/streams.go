package bus

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"eshop/schemas"
)

// The sizes of a report stream. The namespace's other streams are fractions of it.
const (
	DefaultRetention = 4 << 30
	Unlimited        = -1
	minRetention     = 4 << 20
)

// outputAge is how long triggers and dead letters are kept. Their readers are not known, so nothing waits for them.
const outputAge = 7 * 24 * time.Hour

var topics = []schemas.Topic{schemas.Reports, schemas.JSON, schemas.Triggers, schemas.Datasets, schemas.Rejects, schemas.Promotions, schemas.Commits, schemas.Snapshots}

// DiscardNew makes a full stream refuse writes. The default would delete unread data.
func streamConfig(name, subject string, size int64, replicas int) jetstream.StreamConfig {
	if size > 0 {
		size = max(size, minRetention)
	}
	return jetstream.StreamConfig{Name: name, Subjects: []string{subject}, Storage: jetstream.FileStorage, Discard: jetstream.DiscardNew, MaxBytes: size, Replicas: replicas}
}

func (b *Bus) configOf(topic schemas.Topic, retention int64, replicas int) jetstream.StreamConfig {
	share := map[schemas.Topic]int64{schemas.Reports: 16, schemas.JSON: 4, schemas.Triggers: 2, schemas.Rejects: 2, schemas.Datasets: 1}[topic]
	config := streamConfig(b.Namespace.Stream(topic), b.Namespace.Wildcard(topic), max(retention, 0)/16*share, replicas)
	switch topic {
	case schemas.Commits:
		config.MaxMsgsPerSubject = 1
	case schemas.Rejects:
		config.Discard, config.MaxAge = jetstream.DiscardOld, outputAge
	case schemas.Triggers, schemas.Datasets:
		// A plain subscriber to a stream's own subject also hears what compare-and-set refuses. So
		// workers write to a private one, and the server repeats in public what it has stored.
		public, private := config.Subjects[0], b.Namespace.Wildcard(outbox(topic))
		config.Subjects, config.Discard = []string{private}, jetstream.DiscardOld
		config.SubjectTransform = &jetstream.SubjectTransformConfig{Source: private, Destination: public}
		config.RePublish = &jetstream.RePublish{Source: public, Destination: public}
		if topic == schemas.Triggers {
			config.MaxAge = outputAge
		}
	default:
	}
	return config
}

func outbox(topic schemas.Topic) schemas.Topic { return "outbox." + topic }

func (b *Bus) provision(ctx context.Context, config Config) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*requestTimeout) // a cluster elects a leader for each stream
	defer cancel()
	if config.Replicas == 0 && b.conn.ConnectedClusterName() != "" {
		config.Replicas = 3
	}
	size := config.Retention
	if size == 0 {
		size = DefaultRetention
	}
	reports, err := b.ensure(ctx, b.configOf(schemas.Reports, size, config.Replicas), config.Retention == 0)
	if err == nil && config.Retention != 0 {
		reports, err = b.resize(ctx, reports, config.Retention)
	}
	if err != nil {
		return err
	}
	size, replicas := reports.CachedInfo().Config.MaxBytes, reports.CachedInfo().Config.Replicas
	streams := make([]jetstream.Stream, len(topics))
	var group errgroup.Group
	for i, topic := range topics {
		group.Go(func() (err error) {
			if streams[i] = reports; topic != schemas.Reports {
				streams[i], err = b.ensure(ctx, b.configOf(topic, size, replicas), true)
			}
			return err
		})
	}
	group.Go(func() (err error) {
		bucket := b.Namespace.Stream("models")
		if b.models, err = b.js.ObjectStore(ctx, bucket); errors.Is(err, jetstream.ErrBucketNotFound) {
			b.models, err = b.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: bucket, Replicas: replicas})
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	b.streams = map[schemas.Topic]jetstream.Stream{}
	for i, topic := range topics {
		b.streams[topic] = streams[i]
	}
	for _, topic := range []schemas.Topic{schemas.Triggers, schemas.Datasets} {
		if err := b.addOutbox(ctx, topic); err != nil {
			return err
		}
	}
	return nil
}

// ensure looks first, so that an operator's replicas and limits stay as they are. The server sets a
// stream's whole size aside; where it has too little, one that may shrink tries an eighth.
func (b *Bus) ensure(ctx context.Context, config jetstream.StreamConfig, mayShrink bool) (jetstream.Stream, error) {
	for shrunk := false; ; shrunk = true {
		stream, err := b.js.Stream(ctx, config.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			stream, err = b.js.CreateStream(ctx, config)
		}
		switch {
		case errors.Is(err, jetstream.ErrStreamNameAlreadyInUse): // by a worker that started at the same moment
			return b.js.Stream(ctx, config.Name)
		case !isOutOfRoom(err):
			if err == nil && shrunk && config.Subjects[0] == b.Namespace.Wildcard(schemas.Reports) {
				b.log.Warn().Msgf("the NATS server has little storage, so namespace %s keeps only %d MiB of reports", b.Namespace, config.MaxBytes>>20)
			}
			return stream, err
		case !mayShrink || config.MaxBytes <= minRetention:
			return nil, fmt.Errorf("the NATS server has no %d MiB of storage free for %s; lower --retention, or give it more", config.MaxBytes>>20, config.Name)
		}
		config.MaxBytes = max(config.MaxBytes/8, minRetention)
	}
}

func isOutOfRoom(err error) bool {
	return hasCode(err, accountFull, serverFull, noStorage) || hasCode(err, noPeers) && strings.Contains(err.Error(), "storage")
}

func (b *Bus) resize(ctx context.Context, stream jetstream.Stream, size int64) (jetstream.Stream, error) {
	info := stream.CachedInfo()
	config := info.Config
	if size > 0 {
		size -= size % 16
	}
	if config.MaxBytes == size {
		return stream, nil
	} else if size > 0 && info.State.Bytes > uint64(size) { // the server would delete the oldest, read or not
		return nil, fmt.Errorf("it holds %d MiB of reports, which is more than that retention", info.State.Bytes>>20)
	}
	config.MaxBytes = size
	return b.js.UpdateStream(ctx, config)
}

// addOutbox completes a stream that an operator has made for the public subject alone.
func (b *Bus) addOutbox(ctx context.Context, topic schemas.Topic) (err error) {
	config, wanted := b.streams[topic].CachedInfo().Config, b.configOf(topic, 0, 0)
	if config.RePublish == nil {
		config.Subjects, config.SubjectTransform, config.RePublish = wanted.Subjects, wanted.SubjectTransform, wanted.RePublish
		b.streams[topic], err = b.js.UpdateStream(ctx, config)
	}
	return err
}

// state asks the stream's leader. It takes a new handle, as Info changes the one that it is called on.
func (b *Bus) state(ctx context.Context, stream jetstream.Stream, options ...jetstream.StreamInfoOpt) (*jetstream.StreamInfo, error) {
	own, err := b.js.Stream(ctx, stream.CachedInfo().Config.Name)
	if err != nil {
		return nil, err
	} else if len(options) > 0 {
		return own.Info(ctx, options...)
	}
	return own.CachedInfo(), nil
}
