package bus

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"eshop/schemas"
)

const (
	// replayMark is in the metadata of a report stream that was made for replays.
	replayMark = "eshop.replay"
	// liveRecord is the commit that says that such a stream has since had other reports.
	liveRecord = "live"
)

// prepareToAppend comes before a connection's first report. Unless that is a replay's, the namespace counts as live from then on.
func (b *Bus) prepareToAppend(ctx context.Context) error {
	if b.mayAppend.Load() {
		return nil
	}
	b.Attend("producer")
	err := b.retry(ctx, func(ctx context.Context) error {
		info, err := b.state(ctx, b.streams[schemas.Reports])
		if err != nil || info.Config.Metadata[replayMark] == "" {
			return err
		}
		record, err := b.readFence(ctx, liveRecord, 0)
		if err != nil || record.revision > 0 {
			return err
		}
		return record.advance(ctx, func(*commit) {})
	})
	if err != nil && !errors.Is(err, errFenced) {
		return err
	}
	b.mayAppend.Store(true)
	return nil
}

// vendorStreams names the streams that routers have made for their subjects.
func (b *Bus) vendorStreams(ctx context.Context) (names []string, err error) {
	pattern := regexp.MustCompile("^" + b.Namespace.Stream(schemas.JSON) + "-[0-9a-f]{12}$")
	listing := b.js.StreamNames(ctx)
	for name := range listing.Name() {
		if pattern.MatchString(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, listing.Err()
}

// hasHadLiveInput reports whether the namespace has had anything but replays, routed or not.
func (b *Bus) hasHadLiveInput(ctx context.Context) (bool, error) {
	record, err := b.readFence(ctx, liveRecord, 0)
	if err != nil || record.revision > 0 {
		return true, err
	}
	names, err := b.vendorStreams(ctx)
	if err != nil {
		return true, err
	}
	for _, name := range append(names, b.Namespace.Stream(schemas.JSON), b.Namespace.Stream(schemas.Reports)) {
		stream, err := b.js.Stream(ctx, name)
		if err != nil {
			return true, err
		}
		info := stream.CachedInfo()
		if info.State.LastSeq > 0 && info.Config.Metadata[replayMark] == "" {
			return true, nil
		}
	}
	return false, nil
}

// ReserveForReplay refuses a namespace that has had live reports: somebody may act on its triggers.
func (b *Bus) ReserveForReplay(ctx context.Context) error {
	isLive, err := b.hasHadLiveInput(ctx)
	if err != nil {
		return err
	} else if isLive {
		return fmt.Errorf("namespace %s has had reports that were no replay, so its triggers may be live; choose another", b.Namespace)
	}
	b.Attend("replay")
	b.mayAppend.Store(true)
	info, err := b.state(ctx, b.streams[schemas.Reports])
	if err != nil || info.Config.Metadata[replayMark] != "" {
		return err
	}
	config := info.Config
	config.Metadata = map[string]string{replayMark: "true"}
	maps.Copy(config.Metadata, info.Config.Metadata)
	_, err = b.js.UpdateStream(ctx, config)
	return err
}

// Oldest is the first sequence that the report stream still has.
func (b *Bus) Oldest(ctx context.Context) (uint64, error) {
	info, err := b.state(ctx, b.streams[schemas.Reports])
	if err != nil {
		return 0, err
	}
	return info.State.FirstSeq, nil
}

// Delete removes the namespace's streams and models. Unless forced, it removes only one that holds replays, or nothing.
func (b *Bus) Delete(ctx context.Context, force bool) error {
	b.isDeleting.Store(true)
	defer b.isDeleting.Store(false)
	for _, topic := range []schemas.Topic{schemas.Crew, schemas.Clients} {
		if err := b.checkUnused(ctx, topic, func(Member) bool { return true }); err != nil {
			return err
		}
	}
	if !force {
		if err := b.checkDisposable(ctx); err != nil {
			return err
		}
	}
	names, err := b.vendorStreams(ctx)
	if err != nil {
		return err
	}
	for _, topic := range slices.Backward(topics) { // The reports go last, so that a second try finds the namespace.
		names = append(names, b.Namespace.Stream(topic))
	}
	if err := b.js.DeleteObjectStore(ctx, b.Namespace.Stream(modelStore)); err != nil {
		return err
	}
	for _, name := range names {
		if err := b.js.DeleteStream(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (b *Bus) checkDisposable(ctx context.Context) error {
	isLive, err := b.hasHadLiveInput(ctx)
	if err != nil {
		return err
	} else if isLive {
		return fmt.Errorf("namespace %s has had reports that were no replay; to lose them and its models, add --force", b.Namespace)
	} else if b.streams[schemas.Reports].CachedInfo().Config.Metadata[replayMark] != "" {
		return nil
	}
	models, err := b.Models(ctx)
	if err == nil && len(models) > 0 {
		return fmt.Errorf("namespace %s holds %d models; to lose them, add --force", b.Namespace, len(models))
	}
	return err
}
