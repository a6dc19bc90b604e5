package bus

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"eshop/schemas"
)

// replayMark is in the metadata of a report stream that holds replays.
const replayMark = "eshop.replay"

// ReserveForReplay refuses a namespace that has had live reports: somebody may act on its triggers.
func (b *Bus) ReserveForReplay(ctx context.Context) error {
	info, err := b.state(ctx, b.streams[schemas.Reports])
	if err != nil || info.Config.Metadata[replayMark] != "" {
		return err
	} else if info.State.LastSeq > 0 {
		return fmt.Errorf("namespace %s has had reports that were no replay, so its triggers may be live; choose another", b.Namespace)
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

// Delete removes the namespace's streams and models. Unless forced, it removes only one that holds replays, or has had no reports.
func (b *Bus) Delete(ctx context.Context, force bool) error {
	if err := b.checkUnused(ctx, func(Member) bool { return true }); err != nil {
		return err
	} else if info := b.streams[schemas.Reports].CachedInfo(); !force && info.State.LastSeq > 0 && info.Config.Metadata[replayMark] == "" {
		return fmt.Errorf("namespace %s has had reports that were no replay; to lose them and its models, add --force", b.Namespace)
	}
	var names []string
	vendors, listing := regexp.MustCompile("^"+b.Namespace.Stream(schemas.JSON)+"-[0-9a-f]{12}$"), b.js.StreamNames(ctx)
	for name := range listing.Name() {
		if vendors.MatchString(name) {
			names = append(names, name)
		}
	}
	for _, topic := range slices.Backward(topics) { // the reports last, so that a second try finds the namespace
		names = append(names, b.Namespace.Stream(topic))
	}
	err := cmp.Or(listing.Err(), b.js.DeleteObjectStore(ctx, b.Namespace.Stream(modelStore)))
	for i := 0; i < len(names) && err == nil; i++ {
		err = b.js.DeleteStream(ctx, names[i])
	}
	return err
}

func (b *Bus) checkUnused(ctx context.Context, counts func(Member) bool) error {
	members, err := b.rollCall(ctx)
	if index := slices.IndexFunc(members, counts); index >= 0 {
		return fmt.Errorf("a %s still runs on %s, as process %d", members[index].Stage, members[index].Host, members[index].PID)
	}
	return err
}
