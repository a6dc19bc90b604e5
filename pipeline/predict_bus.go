package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"eshop/internal/bus"
	"eshop/internal/bus/group"
	"eshop/internal/bus/runner"
	"eshop/internal/stage"
	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/predictor/monitor"
	"eshop/predictor/registry"
	"eshop/schemas"
)

// serving is one predictor's run on the bus.
type serving struct {
	Predictor
	Worker
	job runner.Worker[predictor.Output]
	// current returns the model that it runs now, or nil.
	current  func() *model.Model
	metrics  predictorMetrics
	reporter monitor.Reporter

	lock  sync.Mutex
	total predictor.Summary
}

// Serve runs the Model, or without one follows the promotions.
func (p Predictor) Serve(ctx context.Context, w Worker) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := &serving{Predictor: p, Worker: w, current: func() *model.Model { return p.Model }, metrics: newPredictorMetrics(w.Metrics)}
	s.job = runner.Worker[predictor.Output]{
		Name: predictor.StageName, Topic: schemas.Triggers, Shadow: true, Options: group.Options{Values: p.values()},
		Model: func() string { return idOf(s.current()) }, Open: s.open,
	}
	if p.Model == nil && !p.isByRule() {
		watcher, err := registry.Registry{Bus: w.Bus}.NewWatcher(ctx, w.Log)
		if err != nil {
			return err
		}
		go func() { stop(watcher.Run(ctx)) }()
		s.follow(watcher)
	}
	if p.IsShadow {
		if err := s.becomeShadow(ctx); err != nil {
			return err
		}
	}
	if p.isGuarded() {
		go s.reporter.Run(ctx, w.Bus)
		s.job.Lead = monitor.Monitor{Bus: w.Bus, Log: w.Log, Model: s.current, Show: s.metrics.showFallbacks}.Run
	}
	w.Log.Info().Msgf("predicting in namespace %s with %s", w.Bus.Namespace, p.decider(s.current()))
	return serve(ctx, w, triggerTiming, s.job, func(counts stage.Counts) {
		warnIfSeldomReady(w.Log, s.total)
		w.Log.Info().Msgf("%s; published %d triggers%s%s", describe(counts), counts.Published, describeExpired(counts), describeOutcomes(s.total))
	})
}

func describeExpired(counts stage.Counts) string {
	if counts.Expired == 0 {
		return ""
	}
	return fmt.Sprintf(", of which %d had expired and were only stored", counts.Expired)
}

func (s *serving) follow(watcher *registry.Watcher) {
	s.current, s.job.Setting = watcher.Current, watcher.Setting
	s.job.Apply = func(ctx context.Context, logic stage.Stage[predictor.Output], setting string) error {
		promoted, err := watcher.Model(ctx, setting)
		logic.(*predictor.Stage).SetJudge(s.judge(promoted))
		return err
	}
}

// becomeShadow gives the predictor a consumer group and a stream of its own, so that nothing of its reaches the live ones.
func (s *serving) becomeShadow(ctx context.Context) error {
	topic := schemas.ShadowOf(s.Model.ID)
	s.job.Name, s.job.Topic, s.job.IsOptional = string(topic), topic, true
	s.CloseIdle = 0
	// The model is stored, so that its triggers can be asked for, and it can be promoted, by its id.
	if _, err := (registry.Registry{Bus: s.Bus}).Push(ctx, s.File, ""); err != nil {
		return err
	}
	s.Log.Info().Msgf("this is a shadow; its triggers go to %s", s.Bus.Namespace.Wildcard(topic))
	return s.Bus.MakeShadow(ctx, topic)
}

func (s *serving) open(partition int) (stage.Stage[predictor.Output], stage.Sink[predictor.Output], error) {
	logic := predictor.NewStage(s.judge(s.Model))
	logic.TriggersOnly = !s.PublishesPredictions && s.observe == nil
	observe := func(output predictor.Output) {
		if s.isGuarded() {
			s.reporter.Add(logic.ModelID(), output.Evidence)
		}
		if s.PublishesPredictions {
			s.broadcast(s.Bus.Layout.Shard(partition), output.Predictions)
		}
		s.count(output)
	}
	return logic, &predictor.TriggerSink{Observe: observe}, nil
}

func (s *serving) count(output predictor.Output) {
	s.metrics.count(output)
	s.lock.Lock()
	defer s.lock.Unlock()
	WarnOfUnfit(s.Log, output.Unfit, s.total.Unfit, false)
	s.total.Count(output)
	if s.observe != nil {
		s.observe(output)
	}
}

func (s *serving) broadcast(shard int, predictions []schemas.Prediction) {
	for _, prediction := range predictions {
		data, err := json.Marshal(schemas.VersionedPrediction{Version: schemas.Version, Prediction: prediction})
		if err != nil {
			s.Log.Debug().Msgf("a prediction was not published: %v", err)
			continue
		}
		s.Bus.Broadcast(schemas.Predictions, shard, data)
	}
}

// values are the settings that decide which triggers a predictor sends.
func (p Predictor) values() map[string]string {
	values := map[string]string{"--model": "none", "--policy": cmp.Or(p.Policy, "auto"), "--guard": fmt.Sprint(!p.IsUnguarded)}
	values["--preparation"] = "none"
	if p.Preparation != nil {
		values["--preparation"] = p.Preparation.String()
	}
	if p.Model != nil {
		values["--model"] = p.Model.ID
	}
	values["--rule-db"] = "the default"
	if p.RuleDB != nil {
		values["--rule-db"] = fmt.Sprint(*p.RuleDB)
	}
	return values
}

func idOf(m *model.Model) string {
	if m == nil {
		return schemas.RuleID
	}
	return m.ID
}

// collect drains the predictor. It returns the countdowns, and the triggers as a subscriber reads them from the bus.
func (p Predictor) collect(ctx context.Context, w Worker) (all predictor.Output, err error) {
	p.observe = func(output predictor.Output) {
		all.Predictions = append(all.Predictions, output.Predictions...)
		all.Preparations = append(all.Preparations, output.Preparations...)
	}
	if err := p.Serve(ctx, w); err != nil {
		return all, err
	}
	err = w.Bus.ReadAll(ctx, schemas.Triggers, func(message bus.Message) error {
		trigger, err := schemas.UnmarshalTrigger(message.Data)
		all.Triggers = append(all.Triggers, trigger)
		return err
	})
	return all, err
}
