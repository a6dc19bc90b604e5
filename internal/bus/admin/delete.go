package admin

import (
	"context"
	"fmt"
	"slices"

	"eshop/internal/bus"
	"eshop/internal/bus/group"
	"eshop/internal/bus/inbox"
	"eshop/internal/bus/producer"
	"eshop/schemas"
)

// Delete removes the namespace's streams and models. Unless forced, it removes only one that holds replays, or nothing.
func Delete(ctx context.Context, conn *bus.Bus, force bool) error {
	for _, topic := range []schemas.Topic{schemas.Heartbeats, schemas.Clients} {
		if err := group.CheckUnused(ctx, conn, topic, func(group.Member) bool { return true }); err != nil {
			return err
		}
	}
	routers, err := inbox.Routers(ctx, conn)
	if err != nil {
		return err
	}
	for name, router := range routers {
		if err := router.CheckStopped(ctx, conn, name); err != nil {
			return err
		}
	}
	if !force {
		if err := checkDisposable(ctx, conn); err != nil {
			return err
		}
	}
	names, err := conn.VendorStreams(ctx)
	if err != nil {
		return err
	}
	shadows, err := conn.Shadows(ctx)
	if err != nil {
		return err
	}
	for _, topic := range shadows {
		names = append(names, conn.Namespace.Stream(topic))
	}
	if err := conn.DeleteModels(ctx); err != nil {
		return err
	}
	// The first report stream goes last, so that a second try finds the namespace.
	for _, name := range slices.Backward(append(conn.StreamNames(), names...)) {
		if err := conn.JetStream.DeleteStream(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func checkDisposable(ctx context.Context, conn *bus.Bus) error {
	isLive, err := producer.HasHadLiveInput(ctx, conn)
	switch {
	case err != nil:
		return err
	case isLive:
		return fmt.Errorf("namespace %s has had reports that were no replay; to lose them and its models, add --force", conn.Namespace)
	case conn.Stream(schemas.Reports, 0).CachedInfo().Config.Metadata[bus.ReplayKey] != "":
		return nil
	}
	models, err := conn.Models(ctx)
	if err == nil && len(models) > 0 {
		return fmt.Errorf("namespace %s holds %d models; to lose them, add --force", conn.Namespace, len(models))
	}
	return err
}
