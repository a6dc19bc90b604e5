// Package retrain keeps a namespace's model fresh. It follows the processors' announcements, trains a
// candidate on the newest files, and promotes it only if it beats the model in force on UEs that
// neither was trained on. Of eshop it imports schemas, storage, bus, registry, monitor, dataset, and the predictor's and trainer's packages.
package retrain

import (
	"context"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"eshop/internal/bus"
	"eshop/predictor/model"
	"eshop/predictor/registry"
	"eshop/schemas"
)

// Follower retrains for one namespace.
type Follower struct {
	Registry registry.Registry
	Log      zerolog.Logger
	// Train fits a candidate to the files, splitting their UEs by Seed, and returns the model's file.
	// holder is the model in force, or nil.
	Train func(ctx context.Context, files []string, holder *model.Model) ([]byte, error)
	Seed  uint64
	// Every is how many fresh handovers start a round, and Window how many of the newest rows it trains on.
	Every, Window int
	// Folder, if set, is where this host has the announced files.
	Folder string
	// Promoted is told of each model that is promoted.
	Promoted func(file []byte) error

	window window
	// After a round that came to nothing, the next waits for this many fresh handovers, or for this announcement.
	retryAt    int
	retryAfter uint64
}

// Once runs a round on what has been announced so far, if enough of it is fresh.
func (f *Follower) Once(ctx context.Context) error {
	if err := f.Registry.Bus.ReadAll(ctx, schemas.Datasets, f.add); err != nil {
		return err
	}
	waiting, err := f.round(ctx)
	if waiting != "" {
		f.Log.Info().Msg("not training: " + waiting)
	}
	return err
}

// Run starts a round whenever enough fresh data has been announced, which is sooner where the guard has tripped, until ctx ends.
func (f *Follower) Run(ctx context.Context) error {
	var last uint64
	err := f.Registry.Bus.ReadAll(ctx, schemas.Datasets, func(message bus.Message) error {
		last = message.Sequence
		return f.add(message)
	})
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	news := make(chan struct{}, 1)
	group.Go(func() error {
		return f.Registry.Bus.Follow(ctx, schemas.Datasets, last, func(message bus.Message) error {
			err := f.add(message)
			bus.Offer(news, struct{}{})
			return err
		})
	})
	group.Go(func() error {
		// The guard's decisions are among the settings.
		return f.Registry.Bus.Follow(ctx, schemas.SettingsLog, 0, func(bus.Message) error {
			bus.Offer(news, struct{}{})
			return nil
		})
	})
	group.Go(func() error {
		for wasWaiting := false; ; {
			waiting, err := f.round(ctx)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			} else if err != nil {
				f.Log.Error().Msgf("the round failed, and will be tried again on more data: %v", err)
			}
			if waiting != "" && !wasWaiting {
				f.Log.Info().Msg("waiting: " + waiting)
			}
			select {
			case <-news:
				wasWaiting = waiting != ""
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	})
	return group.Wait()
}
