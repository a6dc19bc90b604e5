package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/bus/runner"
	"eshop/internal/cli"
	"eshop/internal/ops"
	"eshop/internal/stage"
	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/predictor/registry"
	"eshop/producers/feed"
	"eshop/schemas"
	"eshop/trainer"
)

type predictCommand struct {
	Model       string         `placeholder:"MODEL" help:"A model file. Without one: on the bus, whichever model is promoted; else the rule."`
	Policy      string         `default:"auto" enum:"auto,model,rule,plain-rule" help:"What triggers: auto (as training chose), model (even among unknown cells or if it lost to the rule), rule, or plain-rule (which ignores the settings)."`
	RuleDB      float32        `name:"rule-db" default:"2" help:"For a rule that is not a model's own: prepare when a neighbour is this far above the serving cell. The rule moves that with each cell's settings, and its default with the flags too."`
	Preparation *time.Duration `placeholder:"DURATION" help:"How long preparing a target takes, for the rule's timers and the outcomes (default: the model's, or 35ms)."`
	Out         string         `placeholder:"DIR" help:"With --in: where the predictions, triggers and preparations go."`
	Feed        inFlags        `embed:"" group:"Feed"`
	workerFlags

	keepsPredictions bool // on the bus too
	hasRuleDB        bool // from the user, and not by default
}

func (c *predictCommand) Run(ctx context.Context, log zerolog.Logger, typed *kong.Context) (err error) {
	switch {
	case (len(c.Feed.In) == 0) != (c.Out == ""):
		return errors.New("--in and --out go together; with neither, triggers go onto the bus")
	case !(math.Abs(float64(c.RuleDB)) <= 30):
		return errors.New("--rule-db must be from -30 to 30")
	case c.Model == "" && c.Policy == "model" && c.Out != "":
		return errors.New("--policy model needs --model")
	}
	if err := c.Feed.check(typed); err != nil {
		return err
	}
	c.hasRuleDB = cli.IsSet(typed, "rule-db")
	if c.Preparation != nil {
		if err := trainer.ValidatePreparation(*c.Preparation); err != nil {
			return err
		}
	}
	var m *model.Model
	if c.Model != "" {
		if m, err = predictor.LoadModel(c.Model); err != nil {
			return err
		}
	}
	if len(c.Feed.In) == 0 {
		collectAt(10) // nearly all of the heap is UEs' state, which the default would double
		return c.serve(ctx, log, predictor.StageName, c.Drain, func(connection *bus.Bus, shown *ops.Ops) error {
			return c.onBus(ctx, log, connection, shown, m, countOutcomes(shown))
		})
	}
	var summary predictor.Summary
	err = c.Feed.read(ctx, log, filepath.Join(c.Out, feed.RejectsFile), func(source stage.Source) (err error) {
		summary, err = predictor.PredictInto(ctx, source, c.judge(m), c.Out)
		return err
	})
	if err == nil {
		warnOfUnfit(log, summary.Unfit, predictor.Unfit{}, true)
		warnIfSeldomReady(log, summary)
		log.Info().Msgf("%s with %s; wrote their predictions and %d triggers to %s%s",
			describe(summary.Counts), c.decider(m), summary.Triggers, c.Out, describeOutcomes(summary))
	}
	return err
}

func (c *predictCommand) judge(m *model.Model) predictor.Judge {
	var judge predictor.Judge
	switch {
	case m == nil:
		judge = c.withRule(predictor.ByRule(policy.DefaultRule()))
	case c.Policy == "model":
		judge = predictor.ByOutputs(m)
	case c.isByRule():
		judge = c.withRule(predictor.ByModel(m))
	default:
		judge = predictor.ByModel(m)
	}
	judge.Preparation = *cmp.Or(c.Preparation, &judge.Preparation)
	return judge
}

func (c *predictCommand) isByRule() bool { return c.Policy == "rule" || c.Policy == "plain-rule" }

func (c *predictCommand) withRule(judge predictor.Judge) predictor.Judge {
	switch {
	case c.Policy == "plain-rule":
		return judge.WithRule(policy.PlainRule(c.RuleDB))
	case c.hasRuleDB:
		return judge.WithRuleAt(c.RuleDB)
	}
	return judge.WithRule(policy.DefaultRule())
}

func (c *predictCommand) decider(m *model.Model) string {
	if m == nil {
		return model.Name(m)
	} else if c.judge(m).Known.IsRule() {
		return model.Name(m) + ", triggering by the rule"
	}
	return model.Name(m) + " (" + m.Network.Kernel() + ")"
}

// onBus runs the model, or for nil follows the promotions. It calls observe with each output, one at a time.
func (c *predictCommand) onBus(ctx context.Context, log zerolog.Logger, connection *bus.Bus, shown *ops.Ops, m *model.Model, observe func(predictor.Output)) error {
	var lock sync.Mutex
	var total predictor.Summary
	count := func(output predictor.Output) {
		lock.Lock()
		defer lock.Unlock()
		warnOfUnfit(log, output.Unfit, total.Unfit, false)
		total.Count(output)
		observe(output)
	}
	judge := c.judge(m)
	worker := runner.Worker[predictor.Output]{
		Name: predictor.StageName, Topic: schemas.Triggers, Shadow: true, Model: func() string { return idOf(m) },
		Options: c.peerOptions(c.values(m)),
		Open: func(int) (stage.Stage[predictor.Output], stage.Sink[predictor.Output], error) {
			logic := predictor.NewStage(judge)
			logic.TriggersOnly = !c.keepsPredictions
			return logic, &predictor.TriggerSink{Observe: count}, nil
		},
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if m == nil && !c.isByRule() {
		watcher, err := registry.Registry{Bus: connection}.NewWatcher(ctx, log)
		if err != nil {
			return err
		}
		go func() { stop(watcher.Run(ctx)) }()
		m, worker.Setting, worker.Model = watcher.Current(), watcher.Setting, func() string { return idOf(watcher.Current()) }
		worker.Apply = func(ctx context.Context, logic stage.Stage[predictor.Output], setting string) error {
			promoted, err := watcher.Model(ctx, setting)
			logic.(*predictor.Stage).SetJudge(c.judge(promoted))
			return err
		}
	}
	log.Info().Msgf("predicting in namespace %s with %s", connection.Namespace, c.decider(m))
	return runWorker(ctx, c.workerFlags, triggerTiming, connection, shown, worker, func(counts stage.Counts) {
		log.Info().Msgf("%s; published %d triggers%s", describe(counts), counts.Published, describeOutcomes(total))
	})
}

// values are the settings that decide which triggers a predictor sends.
func (c *predictCommand) values(m *model.Model) map[string]string {
	values := map[string]string{"--model": "none", "--policy": cmp.Or(c.Policy, "auto")}
	values["--preparation"] = "none"
	if c.Preparation != nil {
		values["--preparation"] = c.Preparation.String()
	}
	if m != nil {
		values["--model"] = m.ID
	}
	values["--rule-db"] = "the default"
	if c.hasRuleDB {
		values["--rule-db"] = fmt.Sprint(c.RuleDB)
	}
	return values
}

func idOf(m *model.Model) string {
	if m == nil {
		return schemas.RuleID
	}
	return m.ID
}

// countOutcomes feeds the metrics from which the live ready and wasted rates come.
func countOutcomes(shown *ops.Ops) func(predictor.Output) {
	handovers := shown.Counter("handovers_total", "Handovers seen.").WithLabelValues()
	preparations := shown.Counter("preparations_total", "Preparations that have ended, by outcome.", "outcome")
	for _, outcome := range []schemas.Outcome{schemas.Used, schemas.UsedLate, schemas.PassedOver, schemas.Cancelled, schemas.Expired, schemas.CutOff} {
		preparations.WithLabelValues(string(outcome)) // so that a rate is 0, and not missing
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
