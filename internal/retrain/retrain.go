// Package retrain keeps a namespace's model fresh. It follows the processors' announcements, trains a
// candidate on the newest files, and promotes it only if it beats the model in force on UEs that
// neither was trained on. Of eshop it imports schemas, bus, registry, and the predictor's and trainer's packages.
package retrain

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"eshop/internal/bus"
	"eshop/internal/registry"
	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/schemas"
	"eshop/trainer/corpus"
	"eshop/trainer/evaluate"
)

const (
	// minTrialHandovers is the fewest fresh held-out handovers that a promotion may rest on.
	minTrialHandovers = 20
	// maxFiles keeps the trainer's command line within what systems allow.
	maxFiles = 4000
)

// Follower retrains for one namespace.
type Follower struct {
	Registry registry.Registry
	Log      zerolog.Logger
	// Train fits a candidate to the files, splitting their UEs by Seed, and returns the model's file.
	Train func(ctx context.Context, files []string) ([]byte, error)
	Seed  uint64
	// Every is how many fresh handovers start a round, and Window how many of the newest rows it trains on.
	Every, Window int
	// Folder, if set, is where this host has the announced files.
	Folder string
	// Promoted is told of each model that is promoted.
	Promoted func(file []byte) error

	lock  sync.Mutex
	files []announced // the newest, up to Window rows
	tried uint64      // the last announcement that a round has judged on
}

type announced struct {
	schemas.Announcement
	sequence uint64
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

// Run starts a round whenever enough fresh data has been announced, until ctx ends.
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
			select {
			case news <- struct{}{}:
			default:
			}
			return err
		})
	})
	group.Go(func() error {
		for wasWaiting := false; ; {
			waiting, err := f.round(ctx)
			if bus.IsPassing(err) && ctx.Err() == nil {
				f.Log.Warn().Msgf("trying again at the next announcement: %v", err)
			} else if err != nil {
				return err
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

func (f *Follower) add(message bus.Message) error {
	file := announced{sequence: message.Sequence}
	if err := cmp.Or(json.Unmarshal(message.Data, &file.Announcement), schemas.CheckVersion("it", file.Version)); err != nil {
		f.Log.Error().Msgf("announcement %d is broken and was left out: %v", message.Sequence, err)
		return nil
	}
	if f.Folder != "" {
		file.Path = filepath.Join(f.Folder, filepath.Base(file.Path))
	}
	f.lock.Lock()
	defer f.lock.Unlock()
	f.files = append(f.files, file)
	first, rows := len(f.files), 0
	for ; first > 0 && rows < f.Window && len(f.files)-first < maxFiles; first-- {
		rows += f.files[first-1].Rows
	}
	f.files = f.files[first:]
	return nil
}

// pick returns the window's files that still exist, and those of them that are fresh: no round has
// judged on them, and the model in force was not trained on them.
func (f *Follower) pick(current registry.Promotion, holder *model.Model) (all, fresh []string, handovers int, last uint64, err error) {
	f.lock.Lock()
	defer f.lock.Unlock()
	for _, file := range f.files {
		if _, err := os.Stat(file.Path); err != nil {
			continue // its retention is the operator's
		}
		all, last = append(all, file.Path), file.sequence
		if last > max(f.tried, current.Distrusted) && (holder == nil || !slices.Contains(holder.Files, filepath.Base(file.Path))) {
			fresh, handovers = append(fresh, file.Path), handovers+file.Handovers
		}
	}
	if len(all) == 0 && len(f.files) > 0 {
		err = fmt.Errorf("none of the announced files, such as %s, is on this host; --data names their folder", f.files[0].Path)
	}
	return all, fresh, handovers, last, err
}

// round trains and judges one candidate, or says what it is waiting for.
func (f *Follower) round(ctx context.Context) (waiting string, err error) {
	current, err := f.Registry.Current(ctx)
	if err != nil {
		return "", err
	}
	holder, err := f.Registry.Load(ctx, current.Model)
	if err != nil {
		return "", err
	}
	all, fresh, handovers, last, err := f.pick(current, holder)
	if err != nil {
		return "", err
	} else if handovers < f.Every {
		return fmt.Sprintf("%d fresh handovers of the %d that start a round", handovers, f.Every), nil
	}
	heldOut, err := testUEs(ctx, all, f.Seed)
	if errors.Is(err, corpus.ErrTooLittle) {
		return err.Error(), nil
	} else if err != nil {
		return "", err
	}
	data, err := corpus.Load(ctx, fresh...)
	if err != nil {
		return "", err
	}
	defer data.Close()
	trial := data.Episodes.Of(heldOut)
	if count := trial.Size().Handovers; count < minTrialHandovers {
		return fmt.Sprintf("%d fresh handovers of held-out UEs; a promotion takes %d", count, minTrialHandovers), nil
	}

	f.Log.Info().Msgf("retraining on %d files, %d of them fresh", len(all), len(fresh))
	file, err := f.Train(ctx, all)
	if err != nil {
		return "", err
	}
	candidate, err := f.Registry.Push(ctx, file)
	if err != nil {
		return "", err
	}
	wins, reason := judge(candidate, holder, trial)
	if err := data.Err(); err != nil {
		return "", err
	}
	if wins {
		err = f.Registry.Promote(ctx, current, candidate.ID, reason)
	}
	switch {
	case errors.Is(err, bus.ErrOvertaken):
		f.Log.Warn().Msgf("not promoting model %s: %v", candidate.ID, err)
	case err != nil:
		return "", err
	case !wins:
		f.Log.Info().Msgf("not promoting model %s: %s", candidate.ID, reason)
	default:
		f.Log.Info().Msgf("promoted model %s: %s", candidate.ID, reason)
		if err := f.Promoted(file); err != nil {
			return "", err
		}
	}
	f.tried = last
	return "", nil
}

// testUEs returns the UEs that a training on the files holds out.
func testUEs(ctx context.Context, files []string, seed uint64) (map[string]bool, error) {
	data, err := corpus.Load(ctx, files...)
	if err != nil {
		return nil, err
	}
	defer data.Close()
	splits, err := data.Episodes.Split(seed)
	return splits.Test.UEs(), err
}

// judge plays both models as they would be served, under the candidate's goal and preparation time.
func judge(candidate, holder *model.Model, trial corpus.Episodes) (wins bool, reason string) {
	held := predictor.ByRule(policy.Rule(policy.DefaultRuleDB))
	if holder != nil {
		held = predictor.ByModel(holder)
	}
	held.Preparation = candidate.Preparation
	ours, theirs := evaluate.Try(predictor.ByModel(candidate), candidate, trial), evaluate.Try(held, cmp.Or(holder, candidate), trial)
	goal := evaluate.Goal{Ready: candidate.Ready, Handovers: trial.Size().Handovers}
	return goal.Beats(ours, theirs), fmt.Sprintf("%s, against %s for %s, on %d fresh handovers", ours, theirs, model.Name(holder), goal.Handovers)
}
