package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/internal/stage"
	"eshop/internal/storage"
	"eshop/pipeline"
	"eshop/predictor"
	"eshop/producers/feed"
)

type predictCommand struct {
	deciderFlags
	Shadow      bool    `help:"Try --model beside the live predictors. Its triggers go to a subject of their own."`
	Predictions bool    `help:"Publish each report's prediction too, on eshop.NAMESPACE.predictions.SHARD."`
	Out         string  `placeholder:"DIR" help:"With --in: where the predictions, triggers and preparations go."`
	Feed        inFlags `embed:"" group:"Feed"`
	workerFlags
}

func (c *predictCommand) Run(ctx context.Context, log zerolog.Logger, typed *kong.Context) error {
	isFeed := len(c.Feed.In) > 0
	switch {
	case isFeed != (c.Out != ""):
		return errors.New("--in and --out go together; with neither, triggers go onto the bus")
	case isFeed && (c.Shadow || c.Predictions):
		return errors.New("--shadow and --predictions are for the bus, and cannot go with --in")
	case c.Shadow && c.Model == "":
		return errors.New("--shadow needs --model")
	case c.Shadow && c.Predictions:
		return errors.New("a shadow publishes no predictions, as they would pass for the live ones")
	}
	if err := cmp.Or(c.Feed.check(typed), c.check(typed, isFeed)); err != nil {
		return err
	}
	if !isFeed {
		return c.onBus(ctx, log, typed)
	}
	predict, err := c.predictor(ctx, log, typed, nil)
	if err != nil {
		return err
	}
	var report func(zerolog.Logger)
	err = c.Feed.read(ctx, log, storage.Join(c.Out, feed.RejectsFile), func(source stage.Source) (err error) {
		report, err = predict.PredictInto(ctx, source, c.Out)
		return err
	})
	if err == nil {
		report(log)
	}
	return err
}

func (c *predictCommand) onBus(ctx context.Context, log zerolog.Logger, typed *kong.Context) error {
	defer tuneCollector(statefulGrowth)()
	name := predictor.StageName
	if c.Shadow {
		name = "shadow"
	}
	return c.serveStage(ctx, log, name, func(worker pipeline.Worker) error {
		predict, err := c.predictor(ctx, log, typed, worker.Bus)
		if err != nil {
			return err
		}
		predict.IsShadow, predict.PublishesPredictions = c.Shadow, c.Predictions
		return predict.Serve(ctx, worker)
	})
}
