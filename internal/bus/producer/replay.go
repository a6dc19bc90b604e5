package producer

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"eshop/internal/bus"
	"eshop/internal/bus/checkpoint"
	"eshop/schemas"
)

// liveRecord is the commit that says that a namespace that was made for replays has since had other reports.
const liveRecord = "live"

// ForReplay is New for a replay. It refuses a namespace that has had live reports: somebody may act on its triggers.
func ForReplay(ctx context.Context, conn *bus.Bus) (*Producer, error) {
	isLive, err := HasHadLiveInput(ctx, conn)
	if err != nil {
		return nil, err
	} else if isLive {
		return nil, fmt.Errorf("namespace %s has had reports that were no replay, so its triggers may be live; choose another", conn.Namespace)
	}
	p := New(ctx, conn)
	p.isPrepared.Store(true)
	info, err := conn.State(ctx, conn.Stream(schemas.Reports, 0))
	if err != nil || info.Config.Metadata[bus.ReplayKey] != "" {
		return p, err
	}
	config := info.Config
	config.Metadata = map[string]string{bus.ReplayKey: "true"}
	maps.Copy(config.Metadata, info.Config.Metadata)
	_, err = conn.JetStream.UpdateStream(ctx, config)
	return p, err
}

func recordLiveInput(ctx context.Context, conn *bus.Bus) error {
	err := conn.Retry(ctx, func(ctx context.Context) error {
		info, err := conn.State(ctx, conn.Stream(schemas.Reports, 0))
		if err != nil || info.Config.Metadata[bus.ReplayKey] == "" {
			return err
		}
		record, err := checkpoint.Open(ctx, conn, liveRecord, 0)
		if err != nil || record.Revision > 0 {
			return err
		}
		return record.Update(ctx, func(*checkpoint.Commit) {})
	})
	if errors.Is(err, bus.ErrFenced) { // Another producer has just recorded it.
		return nil
	}
	return err
}

// HasHadLiveInput reports whether the namespace has had anything but replays, routed or not.
func HasHadLiveInput(ctx context.Context, conn *bus.Bus) (bool, error) {
	record, err := checkpoint.Open(ctx, conn, liveRecord, 0)
	if err != nil || record.Revision > 0 {
		return true, err
	}
	names, err := conn.VendorStreams(ctx)
	if err != nil {
		return true, err
	}
	names = append(names, conn.Namespace.Stream(schemas.JSON))
	first, err := conn.State(ctx, conn.Stream(schemas.Reports, 0))
	if err != nil {
		return true, err
	}
	for number := 0; number < conn.Layout.Streams && first.Config.Metadata[bus.ReplayKey] == ""; number++ {
		names = append(names, conn.Namespace.Stream(schemas.Reports.Part(number)))
	}
	for _, name := range names {
		stream, err := conn.JetStream.Stream(ctx, name)
		if err != nil || stream.CachedInfo().State.LastSeq > 0 {
			return true, err
		}
	}
	return false, nil
}
