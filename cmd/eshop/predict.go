package main

import (
	"context"
	"errors"
	"math"
	"sync"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/stage"
	"eshop/predictor"
	"eshop/predictor/policy"
	"eshop/schemas"
)

type predictCommand struct {
	Model  string  `placeholder:"MODEL" help:"A model from 'eshop train'. Without one, the rule decides."`
	Policy string  `default:"auto" enum:"auto,model,rule" help:"What triggers: ${enum}. The rule prepares when a neighbour is --rule-db above the serving cell."`
	RuleDB float32 `name:"rule-db" default:"2" help:"The rule's margin."`
	Out    string  `placeholder:"DIR" help:"With --in: where predictions.parquet and triggers.parquet go."`
	Feed   inFlags `embed:"" group:"Feed"`
	workerFlags
}

func (c *predictCommand) Run(ctx context.Context, log zerolog.Logger, typed *kong.Context) error {
	if err := c.Feed.check(typed); err != nil {
		return err
	}
	if (len(c.Feed.In) == 0) != (c.Out == "") {
		return errors.New("--in and --out go together; with neither, triggers go onto the bus")
	}
	judge, err := c.judge()
	if err != nil {
		return err
	}
	if len(c.Feed.In) == 0 {
		return c.work(ctx, log, func(connection *bus.Bus) error {
			return c.onBus(ctx, log, connection, judge, func(predictor.Output) {})
		})
	}
	source, err := c.Feed.open(ctx, log, c.Feed.In)
	if err != nil {
		return err
	}
	summary, err := predictor.PredictInto(ctx, source, judge, c.Out)
	if err == nil {
		warnOfUnfit(log, judge, summary.Unfit)
		log.Info().Msgf("%s with %s; wrote their predictions and %d triggers to %s", describe(summary.Counts), decider(judge), summary.Triggers, c.Out)
	}
	return err
}

func (c *predictCommand) judge() (judge predictor.Judge, err error) {
	judge.Rule = policy.Rule(c.RuleDB)
	switch {
	case !(math.Abs(float64(c.RuleDB)) <= 30):
		return judge, errors.New("--rule-db must be from -30 to 30")
	case c.Model == "" && c.Policy == "model":
		return judge, errors.New("--policy model needs --model")
	case c.Model == "":
		return judge, nil
	}
	if judge.Model, err = predictor.LoadModel(c.Model); err != nil {
		return judge, err
	}
	if judge.Point = judge.Model.Trigger; c.Policy == "rule" {
		judge.Point = judge.Rule
	}
	return judge, nil
}

// onBus calls observe with each output, one at a time.
func (c *predictCommand) onBus(ctx context.Context, log zerolog.Logger, connection *bus.Bus, judge predictor.Judge, observe func(predictor.Output)) error {
	log.Info().Msgf("predicting in namespace %s with %s", connection.Namespace, decider(judge))
	var lock sync.Mutex
	var total predictor.Summary
	count := func(output predictor.Output) {
		lock.Lock()
		defer lock.Unlock()
		if total.Unfit == (predictor.Unfit{}) {
			warnOfUnfit(log, judge, output.Unfit)
		}
		total.Count(output)
		observe(output)
	}
	counts, err := bus.Run(ctx, connection, bus.Worker[predictor.Output]{
		Name: "predictor", Topic: schemas.Triggers, Checkpoint: c.Checkpoint, Drain: c.Drain,
		Open: func(int) (stage.Stage[predictor.Output], stage.Sink[predictor.Output], error) {
			return predictor.NewStage(judge), &predictor.TriggerSink{Observe: count}, nil
		},
	})
	if err == nil || ctx.Err() != nil {
		log.Info().Msgf("%s; published %d triggers", describe(counts), counts.Published)
	}
	return outcome(counts, err)
}

func decider(judge predictor.Judge) string {
	if judge.Model == nil {
		return "the no-model rule"
	}
	return "model " + judge.Model.ID + " (" + judge.Model.Network.Kernel() + ")"
}

func warnOfUnfit(log zerolog.Logger, judge predictor.Judge, unfit predictor.Unfit) {
	if unfit.Interval > 0 {
		log.Warn().Msgf("the rule stood in on %d reports that do not come about every %s, as the model's training data did", unfit.Interval, judge.Model.Period)
	}
	if unfit.Cell > 0 {
		log.Warn().Msgf("the rule stood in on %d reports from serving cells that the model does not know", unfit.Cell)
	}
}
