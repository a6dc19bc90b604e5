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
	// modelStore is no topic, but an object store, which takes one stream too.
	modelStore schemas.Topic = "models"
	// streamsAtOnce keeps a large namespace from flooding a cluster with elections.
	streamsAtOnce = 16
)

// Topics are those that every namespace stores.
var Topics = []schemas.Topic{schemas.Reports, schemas.JSON, schemas.Triggers, schemas.Datasets, schemas.Rejects, schemas.Promotions, schemas.Commits, schemas.Snapshots, schemas.SettingsLog}

// streamCount is how many streams the topic has.
func streamCount(topic schemas.Topic, layout schemas.Layout) int {
	if isSpread(topic) {
		return layout.Streams
	}
	return 1
}

// streamsOf is how many streams a namespace has, with that of its models.
func streamsOf(layout schemas.Layout) int {
	count := streamCount(modelStore, layout)
	for _, topic := range Topics {
		count += streamCount(topic, layout)
	}
	return count
}

// configOf describes the topic's stream of that number.
func (b *Bus) configOf(topic schemas.Topic, number int) jetstream.StreamConfig {
	kind := topic
	if topic.IsShadow() {
		kind = schemas.Triggers
	}
	part, size := topic.Part(number), b.limits.capped(shareOf(b.sizes[kind], streamCount(topic, b.Layout)))
	config := StreamConfig(b.Namespace.Stream(part), b.Namespace.Wildcard(part), size, b.replicas)
	switch kind {
	case schemas.Reports:
		if b.Layout.Streams > 1 {
			config.Subjects = b.shardSubjects(number)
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
		config.MaxMsgs, config.MaxBytes, config.Metadata = size/outputBytes, 0, nil
		if b.limits.needsSizes {
			// It refuses nothing when it is full, so no writer would know when to grow it.
			config.MaxBytes = size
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

// provisioner finds a namespace's layout and streams, and makes those that are not there. It lasts through the attempts at that.
type provisioner struct {
	*Bus
	config Config
	began  time.Time
	// isNew means that the namespace was not there at first.
	isNew bool
	// shortSince is when a cluster first refused three replicas, and hasTwoServers that the wait for a third is over.
	shortSince    time.Time
	hasTwoServers bool
}

func (b *Bus) provision(ctx context.Context, config Config) error {
	p := &provisioner{Bus: b, config: config, began: time.Now()}
	var last error
	err := b.Retry(ctx, func(ctx context.Context) error {
		last = p.attempt(ctx)
		return last
	})
	_, isRefused := errors.AsType[limitError](err)
	switch {
	case err == nil && p.isNew:
		p.tellOfLimits()
		b.spreadLeaders(ctx)
	case isRefused && p.isNew:
		p.undo(ctx)
	case hasCode(last, noPeers) && ctx.Err() == nil:
		return fmt.Errorf("the NATS cluster has no %d servers that can take a stream (%s); start more, or lower --replicas or --streams", b.replicas, last.Error())
	}
	return err
}

func (p *provisioner) attempt(ctx context.Context) error {
	// This takes longer than one request, because a cluster elects a leader for each stream.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*requestTimeout)
	defer cancel()
	// This comes before the search for the namespace, so that the streams of one that is being made are not counted twice.
	account, err := p.askAccount(ctx, time.Since(p.began) < startPatience)
	if err != nil {
		return err
	}
	if err := cmp.Or(p.checkServer(ctx), p.checkOneDomain(ctx)); err != nil {
		return err
	}
	first, err := p.openFirstStream(ctx, account)
	if err != nil {
		return err
	}
	if err := p.openStreams(ctx); err != nil {
		return err
	}
	if p.config.Retention != 0 {
		if err := p.resize(ctx, shareOf(p.config.Retention, p.Layout.Streams)); err != nil {
			return err
		}
	}
	isReplay := p.config.IsReplay || first.Metadata[ReplayKey] != ""
	if !isReplay && !p.config.MustExist {
		if err := p.addJSONSources(ctx); err != nil {
			return err
		}
		if _, err := p.Grow(ctx, p.Stream(schemas.JSON, 0).CachedInfo().Config); err != nil {
			return err
		}
	}
	return cmp.Or(p.addOutbox(ctx, schemas.Triggers), p.addOutbox(ctx, schemas.Datasets))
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

// openFirstStream sets the layout and the sizes. The first report stream holds those, so of two commands that make a namespace at once, only one decides them.
func (p *provisioner) openFirstStream(ctx context.Context, account *jetstream.AccountInfo) (*jetstream.StreamConfig, error) {
	stream, err := p.find(ctx, p.Namespace.Stream(schemas.Reports))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = p.create(ctx, account)
	}
	if err != nil {
		return nil, err
	}
	first := &stream.CachedInfo().Config
	p.replicas, p.limits = first.Replicas, limitsOf(account, first.Replicas)
	p.Layout, err = layoutOf(first)
	if err != nil {
		return nil, err
	}
	p.sizes, err = storedSizes(first)
	if err != nil {
		return nil, err
	}
	if p.sizes == nil {
		retention := max(LimitOf(first)*int64(p.Layout.Streams), Unlimited)
		// What is free by now says nothing of what the namespace was meant to have.
		p.sizes = limits{needsSizes: p.limits.needsSizes}.sizesOf(p.Layout, cmp.Or(p.config.Retention, retention))
	}
	return first, cmp.Or(checkLayout(p.Layout, p.config.Layout), p.limits.checkRetention(p.Layout, p.config.Retention))
}

func (b *Bus) openStreams(ctx context.Context) error {
	var group errgroup.Group
	making := make(chan struct{}, streamsAtOnce)
	b.Streams = map[schemas.Topic][]jetstream.Stream{}
	for _, topic := range Topics {
		streams := make([]jetstream.Stream, streamCount(topic, b.Layout))
		b.Streams[topic] = streams
		for number := range streams {
			group.Go(func() (err error) {
				config := b.configOf(topic, number)
				streams[number], err = b.find(ctx, config.Name)
				if errors.Is(err, jetstream.ErrStreamNotFound) {
					making <- struct{}{}
					defer func() { <-making }()
					streams[number], err = b.Ensure(ctx, config)
				}
				return err
			})
		}
	}
	group.Go(func() error { return b.openModels(ctx) })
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
