package main

import (
	"cmp"
	"context"
	"errors"
	"math"
	"path/filepath"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/internal/cli"
	"eshop/internal/stage"
	"eshop/pipeline"
	"eshop/predictor"
	"eshop/producers/feed"
	"eshop/trainer"
)

type predictCommand struct {
	Model       string         `placeholder:"MODEL" help:"A model file, or general for the built-in model. Without one: on the bus, whichever model is promoted; else the rule."`
	Policy      string         `default:"auto" enum:"auto,model,rule,plain-rule" help:"What triggers: auto (as training chose), model (even among unknown cells or if it lost to the rule), rule, or plain-rule (which ignores the settings)."`
	RuleDB      float32        `name:"rule-db" default:"2" help:"For a rule that is not a model's own: prepare when a neighbour is this far above the serving cell. The rule moves that with each cell's settings, and its default with the flags too."`
	Preparation *time.Duration `placeholder:"DURATION" help:"How long preparing a target takes, for the general model, the rule's timers and the outcomes (default: the model's, or 35ms)."`
	readyFlag
	Out  string  `placeholder:"DIR" help:"With --in: where the predictions, triggers and preparations go."`
	Feed inFlags `embed:"" group:"Feed"`
	workerFlags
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
	if err := cmp.Or(c.Feed.check(typed), checkGeneralFlags(typed, c.Model, "ready")); err != nil {
		return err
	}
	if c.Preparation != nil {
		if err := trainer.ValidatePreparation(*c.Preparation); err != nil {
			return err
		}
	}
	predict := pipeline.Predictor{Policy: c.Policy, Preparation: c.Preparation}
	if cli.IsSet(typed, "rule-db") {
		predict.RuleDB = &c.RuleDB
	}
	if c.Model != "" {
		predict.Model, _, err = c.readModel(c.Model, c.Preparation)
		if err != nil {
			return err
		}
	}
	m := predict.Model
	if m != nil && c.Preparation != nil && *c.Preparation != m.Preparation {
		log.Warn().Msgf("the model was set for a preparation of %s, and still triggers for that; train it again for %s", m.Preparation, *c.Preparation)
	}
	if len(c.Feed.In) == 0 {
		defer tuneCollector(statefulGrowth)()
		return c.serveStage(ctx, log, predictor.StageName, func(worker pipeline.Worker) error {
			return predict.Serve(ctx, worker, pipeline.CountOutcomes(worker.Metrics))
		})
	}
	var report func(zerolog.Logger)
	err = c.Feed.read(ctx, log, filepath.Join(c.Out, feed.RejectsFile), func(source stage.Source) (err error) {
		report, err = predict.PredictInto(ctx, source, c.Out)
		return err
	})
	if err == nil {
		report(log)
	}
	return err
}
