package retrain

import (
	"context"
	"errors"
	"fmt"

	"eshop/evaluation/evaluate"
	"eshop/internal/bus"
	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/predictor/registry"
	"eshop/trainer/corpus"
)

// minTrialHandovers is the fewest fresh held-out handovers that a promotion may rest on.
const minTrialHandovers = 20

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
	alarm, err := f.alarm(ctx, current)
	if err != nil {
		return "", err
	}
	needed := max(alarm.handoversNeeded(f.Every), f.retryAt)
	var chosen selection
	// In a bucket each file takes a request, so all are looked for again only when a round seems due.
	for _, recheck := range []bool{false, true} {
		chosen, err = f.choose(current.Judged, holder, alarm, recheck)
		if err != nil {
			return "", err
		}
		// A full window holds no more however long we wait, so there only new files are waited for.
		if chosen.handovers < needed && (!chosen.isFull || chosen.last < f.retryAfter) {
			return fmt.Sprintf("%d fresh handovers of the %d that start a round%s", chosen.handovers, needed, alarm), nil
		}
	}
	f.retryAt, f.retryAfter = chosen.handovers+chosen.handovers/4, chosen.last+uint64(len(chosen.paths)/4+1)

	data, err := corpus.Load(ctx, chosen.paths...)
	if errors.Is(err, corpus.ErrAllEarly) {
		return err.Error(), nil
	}
	if err != nil {
		return "", err
	}
	defer data.Close()
	// The trainer will make the same split, as it has the same seed.
	splits, err := data.Episodes.Split(f.Seed)
	if errors.Is(err, corpus.ErrTooLittle) {
		return err.Error(), nil
	}
	trial := splits.Test.Since(chosen.fresh)
	count := trial.Size().Handovers
	if count < minTrialHandovers {
		return fmt.Sprintf("%d fresh handovers of held-out UEs; a promotion takes %d", count, minTrialHandovers), nil
	}

	f.Log.Info().Msgf("retraining on %d files, %d of them fresh%s", len(chosen.paths), len(chosen.fresh), alarm)
	file, err := f.Train(ctx, chosen.paths, holder)
	if err != nil {
		return "", err
	}
	candidate, err := f.Registry.Push(ctx, file, "")
	if err != nil {
		return "", err
	}
	wins, reason := judge(candidate, holder, trial)
	if err := data.Err(); err != nil {
		return "", err
	}
	f.retryAt, f.retryAfter = 0, 0
	return "", f.settle(ctx, current, verdict{candidate.ID, file, wins, reason, chosen.last})
}

type verdict struct {
	id     string
	file   []byte
	wins   bool
	reason string
	judged uint64
}

// settle records the verdict either way, so that no later round, in any process, is judged on the same data.
func (f *Follower) settle(ctx context.Context, current registry.Promotion, v verdict) error {
	inForce, reason := v.id, v.reason
	if !v.wins {
		inForce, reason = current.Model, "kept against model "+v.id+", which had "+v.reason
	}
	err := f.Registry.Promote(ctx, current, inForce, reason, v.judged)
	switch {
	case errors.Is(err, bus.ErrOvertaken):
		f.Log.Warn().Msgf("not promoting model %s: %v", v.id, err)
	case err != nil:
		return err
	case !v.wins:
		f.Log.Info().Msgf("not promoting model %s: %s", v.id, v.reason)
	default:
		err := f.Promoted(v.file)
		f.Log.Info().Msgf("promoted model %s: %s", v.id, v.reason)
		return err
	}
	return nil
}

// judge plays both models as they would be served, under the candidate's goal and preparation time.
func judge(candidate, holder *model.Model, trial corpus.Episodes) (wins bool, reason string) {
	held := predictor.ByRule(policy.DefaultRule())
	if holder != nil {
		held = predictor.ByModel(holder)
	}
	held.Preparation = candidate.Preparation
	ours, theirs := evaluate.Try(predictor.ByModel(candidate), trial), evaluate.Try(held, trial)
	goal := evaluate.Goal{Ready: candidate.Ready, Handovers: trial.Size().Handovers}
	return goal.Beats(ours, theirs), fmt.Sprintf("%s, against %s for %s, on %d fresh handovers", ours, theirs, model.Name(holder), goal.Handovers)
}
