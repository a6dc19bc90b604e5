package registry

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/predictor/model"
	"eshop/schemas"
)

// spread is the time over which the shards change their model. Warming a model costs a few
// hundred reports' work per UE, and all at once that would hold every trigger up.
const spread = 800 * time.Millisecond

// Watcher keeps the promoted model loaded, for a predictor.
type Watcher struct {
	registry Registry
	log      zerolog.Logger
	after    uint64
	change   atomic.Pointer[change]
}

// change is from one model to another. Either may be nil, for the rule.
type change struct {
	from, to *model.Model
	at       time.Time
}

// NewWatcher loads the model that is in force.
func (r Registry) NewWatcher(ctx context.Context, log zerolog.Logger) (*Watcher, error) {
	current, err := r.Current(ctx)
	if err != nil {
		return nil, err
	}
	m, err := r.Load(ctx, current.Model)
	watcher := &Watcher{registry: r, log: log, after: current.Sequence}
	watcher.change.Store(&change{to: m})
	return watcher, err
}

// Run follows the promotions until ctx ends. One that cannot be loaded leaves the last in force.
func (w *Watcher) Run(ctx context.Context) error {
	return w.registry.Bus.Follow(ctx, schemas.Promotions, w.after, func(message bus.Message) error {
		promotion, err := decode(message)
		var m *model.Model
		if err == nil && promotion.Model == idOf(w.Current()) {
			return nil
		} else if err == nil {
			m, err = w.registry.Load(ctx, promotion.Model)
		}
		if bus.IsPassing(err) {
			return err // Follow will come back to this promotion.
		} else if err != nil {
			w.log.Error().Msgf("keeping %s: %v", model.Name(w.Current()), err)
			return nil
		}
		w.change.Store(&change{w.Current(), m, time.Now()})
		w.log.Info().Msgf("changing to %s (%s)", model.Name(m), promotion.Reason)
		return nil
	})
}

// Current returns the newest model, or nil for the rule.
func (w *Watcher) Current() *model.Model { return w.change.Load().to }

// Setting returns the id of the model that the shard should run now.
func (w *Watcher) Setting(shard int) string {
	change := w.change.Load()
	if time.Since(change.at) < time.Duration(shard)*spread/time.Duration(w.registry.Bus.Layout.Shards) {
		return idOf(change.from)
	}
	return idOf(change.to)
}

// Model returns the model for a setting. One from before a crash may have to be fetched.
func (w *Watcher) Model(ctx context.Context, setting string) (*model.Model, error) {
	change := w.change.Load()
	for _, m := range []*model.Model{change.to, change.from} {
		if idOf(m) == setting {
			return m, nil
		}
	}
	return w.registry.Load(ctx, setting)
}

func idOf(m *model.Model) string {
	if m == nil {
		return ""
	}
	return m.ID
}
