package bus

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"eshop/schemas"
)

// The sizes of a report stream. The namespace's other streams are fractions of it.
const (
	DefaultRetention = 4 << 30
	Unlimited        = -1
	minRetention     = 4 << 20
)

// The server sets a stream's whole size aside, so a few namespaces would take all of its storage while still empty.
// So a stream begins small, and its metadata says what it grows to. It grows once: no late update can then shrink it.
// A stream that outsiders write is grown at once, as they cannot do so when it is full.
const (
	firstSize = 64 << 20
	growTo    = "eshop.grow-to"
)

// DiscardNew makes a full stream refuse writes. The default would delete unread data.
func StreamConfig(name, subject string, size int64, replicas int) jetstream.StreamConfig {
	config := jetstream.StreamConfig{Name: name, Subjects: []string{subject}, Storage: jetstream.FileStorage, Discard: jetstream.DiscardNew, Replicas: replicas}
	if size > 0 {
		size = max(size, minRetention)
		config.MaxBytes, config.Metadata = min(size, firstSize), map[string]string{growTo: strconv.FormatInt(size, 10)}
	}
	return config
}

// LimitOf is the most that a stream will hold, or -1.
func LimitOf(config *jetstream.StreamConfig) int64 {
	if size, err := strconv.ParseInt(config.Metadata[growTo], 10, 64); err == nil {
		return max(size, config.MaxBytes)
	}
	return config.MaxBytes
}

// Grow gives a stream its full size, or what part of it the server has. It reports whether that was yet to be done.
func (b *Bus) Grow(ctx context.Context, config jetstream.StreamConfig) (bool, error) {
	if config.Metadata[growTo] == "" {
		return false, nil
	}
	least, limit := config.MaxBytes, max(b.limits.capped(LimitOf(&config)), config.MaxBytes)
	config.Metadata = maps.Clone(config.Metadata) // The caller's may be shared.
	delete(config.Metadata, growTo)
	if config.Name == b.Namespace.Stream(schemas.Rejects) {
		// Old dead letters are dropped, so that a flood of bad input cannot stop the good.
		config.Discard = jetstream.DiscardOld
	}
	for size := limit; ; size = max(size/8, least) {
		config.MaxBytes = size
		_, err := b.JetStream.UpdateStream(ctx, config)
		if !isOutOfRoom(err) || size == least {
			if err == nil && size < limit {
				b.Logger.Warn().Msgf("the NATS server has little storage free, so %s keeps only %d MiB", config.Name, size>>20)
			}
			return true, err
		}
	}
}

// find gives up soon: a cluster does not answer for a stream that is still electing its first leader.
func (b *Bus) find(ctx context.Context, name string) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return b.JetStream.Stream(ctx, name)
}

// Ensure looks first, so that an operator's replicas and limits stay as they are.
func (b *Bus) Ensure(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := b.JetStream.Stream(ctx, config.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = b.JetStream.CreateStream(ctx, config)
	}
	if isOutOfRoom(err) && config.Metadata[growTo] != "" {
		config.MaxBytes = minRetention
		stream, err = b.JetStream.CreateStream(ctx, config)
	}
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		// A worker that started at the same time has just made it.
		stream, err = b.JetStream.Stream(ctx, config.Name)
	}
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		// A cluster knows a stream's name before it has the stream.
		return nil, errInterrupted
	}
	return stream, explainRefusal(err, &config)
}

// WithRoom repeats a write once the stream of that name has been grown for it. It is for a stream that nobody
// purges to make room, so it fails if that is full all the same. To try again would never end.
func (b *Bus) WithRoom(ctx context.Context, name string, write func() error) error {
	if err := write(); !IsFull(err) {
		return err
	}
	err := b.Retry(ctx, func(ctx context.Context) error {
		stream, err := b.JetStream.Stream(ctx, name)
		if err == nil {
			_, err = b.Grow(ctx, stream.CachedInfo().Config)
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := write(); !IsFull(err) {
		return err
	}
	return limitError{fmt.Errorf("the stream %s is full, and nothing in it may be dropped; raise its limit, as with 'nats stream edit %[1]s --max-bytes SIZE', and start again", name)}
}

func isOutOfRoom(err error) bool {
	return hasCode(err, accountFull, serverFull, noStorage) || hasCode(err, noPeers) && strings.Contains(err.Error(), "storage")
}

// resize gives each report stream that size.
func (b *Bus) resize(ctx context.Context, size int64) error {
	streams := b.Streams[schemas.Reports]
	for _, stream := range streams {
		info := stream.CachedInfo()
		if size > 0 && LimitOf(&info.Config) != size && info.State.Bytes > uint64(size) {
			// The server would delete the oldest reports, whether or not they had been read.
			return fmt.Errorf("it holds %d MiB of reports, which is more than that retention", info.State.Bytes*uint64(len(streams))>>20)
		}
	}
	return Each(len(streams), func(number int) (err error) {
		config := streams[number].CachedInfo().Config
		if LimitOf(&config) == size {
			return nil
		}
		config.MaxBytes = size
		delete(config.Metadata, growTo)
		streams[number], err = b.JetStream.UpdateStream(ctx, config)
		return explainRefusal(err, &config)
	})
}

// State asks the stream's leader. It takes a new handle, as Info changes the one that it is called on.
func (b *Bus) State(ctx context.Context, stream jetstream.Stream, options ...jetstream.StreamInfoOpt) (*jetstream.StreamInfo, error) {
	own, err := b.JetStream.Stream(ctx, stream.CachedInfo().Config.Name)
	if err != nil {
		return nil, err
	} else if len(options) > 0 {
		return own.Info(ctx, options...)
	}
	return own.CachedInfo(), nil
}

// VendorStreams names the streams that routers have made for their subjects.
func (b *Bus) VendorStreams(ctx context.Context) ([]string, error) {
	return b.streamsLike(ctx, regexp.MustCompile("^"+b.Namespace.Stream(schemas.JSON)+"-[0-9a-f]{12}$"))
}

func (b *Bus) streamsLike(ctx context.Context, pattern *regexp.Regexp) (names []string, err error) {
	listing := b.JetStream.StreamNames(ctx)
	for name := range listing.Name() {
		if pattern.MatchString(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, listing.Err()
}

const (
	// ReplayKey is in the metadata of a report stream that was made for replays.
	ReplayKey = "eshop.replay"
)
