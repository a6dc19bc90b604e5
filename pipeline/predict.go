package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/bus/group"
	"eshop/internal/bus/runner"
	"eshop/internal/ops"
	"eshop/internal/stage"
	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/predictor/registry"
	"eshop/schemas"
)

// Predictor says what decides the triggers. The zero value follows the promotions, or in a file is the default rule.
type Predictor struct {
	Model *model.Model
	// Policy is auto or empty (as training chose), model, rule or plain-rule.
	Policy string
	// RuleDB and Preparation are nil unless the user has set them.
	RuleDB      *float32
	Preparation *time.Duration

	// keepsPredictions makes the predictor produce predictions on the bus too, and not only triggers.
	keepsPredictions bool
}

// PredictInto runs over a whole source with no bus, and writes the results into the folder. It returns what logs them.
func (p Predictor) PredictInto(ctx context.Context, source stage.Source, folder string) (report func(zerolog.Logger), err error) {
	summary, err := predictor.PredictInto(ctx, source, p.judge(p.Model), folder)
	return func(log zerolog.Logger) {
		WarnOfUnfit(log, summary.Unfit, predictor.Unfit{}, true)
		warnIfSeldomReady(log, summary)
		log.Info().Msgf("%s with %s; wrote their predictions and %d triggers to %s%s", describe(summary.Counts), p.decider(p.Model), summary.Triggers, folder, describeOutcomes(summary))
	}, err
}

func (p Predictor) judge(m *model.Model) predictor.Judge {
	var judge predictor.Judge
	switch {
	case m == nil:
		judge = p.withRule(predictor.ByRule(policy.DefaultRule()))
	case p.Policy == "model":
		judge = predictor.ByOutputs(m)
	case p.isByRule():
		judge = p.withRule(predictor.ByModel(m))
	default:
		judge = predictor.ByModel(m)
	}
	judge.Preparation = *cmp.Or(p.Preparation, &judge.Preparation)
	return judge
}

func (p Predictor) isByRule() bool { return p.Policy == "rule" || p.Policy == "plain-rule" }

func (p Predictor) withRule(judge predictor.Judge) predictor.Judge {
	switch {
	case p.Policy == "plain-rule":
		return judge.WithRule(policy.PlainRule(*cmp.Or(p.RuleDB, new(float32(policy.DefaultRuleDB)))))
	case p.RuleDB != nil:
		return judge.WithRuleAt(*p.RuleDB)
	}
	return judge.WithRule(policy.DefaultRule())
}

func (p Predictor) decider(m *model.Model) string {
	if m == nil {
		return model.Name(m)
	} else if p.judge(m).Known.IsRule() {
		return model.Name(m) + ", triggering by the rule"
	}
	if m.Forest != nil {
		return model.Name(m) + " (" + m.Preset + ")"
	}
	return model.Name(m) + " (" + m.Network.Kernel() + ")"
}

// Serve runs the Model, or without one follows the promotions. It calls observe with each output, one at a time.
func (p Predictor) Serve(ctx context.Context, w Worker, observe func(predictor.Output)) error {
	log, connection, m := w.Log, w.Bus, p.Model
	var lock sync.Mutex
	var total predictor.Summary
	count := func(output predictor.Output) {
		lock.Lock()
		defer lock.Unlock()
		WarnOfUnfit(log, output.Unfit, total.Unfit, false)
		total.Count(output)
		observe(output)
	}
	judge := p.judge(m)
	worker := runner.Worker[predictor.Output]{
		Name: predictor.StageName, Topic: schemas.Triggers, Shadow: true, Model: func() string { return idOf(m) },
		Options: group.Options{Values: p.values(m)},
		Open: func(int) (stage.Stage[predictor.Output], stage.Sink[predictor.Output], error) {
			logic := predictor.NewStage(judge)
			logic.TriggersOnly = !p.keepsPredictions
			return logic, &predictor.TriggerSink{Observe: count}, nil
		},
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if m == nil && !p.isByRule() {
		watcher, err := registry.Registry{Bus: connection}.NewWatcher(ctx, log)
		if err != nil {
			return err
		}
		go func() { stop(watcher.Run(ctx)) }()
		m, worker.Setting, worker.Model = watcher.Current(), watcher.Setting, func() string { return idOf(watcher.Current()) }
		worker.Apply = func(ctx context.Context, logic stage.Stage[predictor.Output], setting string) error {
			promoted, err := watcher.Model(ctx, setting)
			logic.(*predictor.Stage).SetJudge(p.judge(promoted))
			return err
		}
	}
	log.Info().Msgf("predicting in namespace %s with %s", connection.Namespace, p.decider(m))
	return serve(ctx, w, triggerTiming, worker, func(counts stage.Counts) {
		log.Info().Msgf("%s; published %d triggers%s", describe(counts), counts.Published, describeOutcomes(total))
	})
}

// values are the settings that decide which triggers a predictor sends.
func (p Predictor) values(m *model.Model) map[string]string {
	values := map[string]string{"--model": "none", "--policy": cmp.Or(p.Policy, "auto")}
	values["--preparation"] = "none"
	if p.Preparation != nil {
		values["--preparation"] = p.Preparation.String()
	}
	if m != nil {
		values["--model"] = m.ID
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

// CountOutcomes feeds the metrics from which the live ready and wasted rates come.
func CountOutcomes(metrics *ops.Ops) func(predictor.Output) {
	handovers := metrics.Counter("handovers_total", "Handovers seen.").WithLabelValues()
	preparations := metrics.Counter("preparations_total", "Preparations that have ended, by outcome.", "outcome")
	for _, outcome := range []schemas.Outcome{schemas.Used, schemas.UsedLate, schemas.PassedOver, schemas.Cancelled, schemas.Expired, schemas.CutOff} {
		// Each counter is created now, so that its rate is 0 instead of missing.
		preparations.WithLabelValues(string(outcome))
	}
	return func(output predictor.Output) {
		handovers.Add(float64(output.Handovers))
		for _, preparation := range output.Preparations {
			preparations.WithLabelValues(string(preparation.Outcome)).Inc()
		}
	}
}

func describeOutcomes(summary predictor.Summary) (text string) {
	separator := "; preparations: "
	for _, outcome := range slices.Sorted(maps.Keys(summary.Outcomes)) {
		text, separator = fmt.Sprint(text, separator, summary.Outcomes[outcome], " ", outcome), ", "
	}
	return text
}

// collect drains the predictor. It returns the countdowns, and the triggers as a subscriber reads them from the bus.
func (p Predictor) collect(ctx context.Context, w Worker) (all predictor.Output, err error) {
	p.keepsPredictions = true
	err = p.Serve(ctx, w, func(output predictor.Output) {
		all.Predictions = append(all.Predictions, output.Predictions...)
		all.Preparations = append(all.Preparations, output.Preparations...)
	})
	if err != nil {
		return all, err
	}
	err = w.Bus.ReadAll(ctx, schemas.Triggers, func(message bus.Message) error {
		trigger, err := schemas.UnmarshalTrigger(message.Data)
		all.Triggers = append(all.Triggers, trigger)
		return err
	})
	return all, err
}
