package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/internal/cli"
	"eshop/internal/stage"
	"eshop/internal/storage"
	"eshop/pipeline"
	"eshop/producers/simulator/sim"
	"eshop/trainer/job"
)

type runCommand struct {
	Out  string `required:"" placeholder:"DIR" help:"Where the data, model, triggers, scores and report go."`
	JSON bool   `help:"Print the scores as JSON."`
	countdownFlag
	Scenario scenarioFlags `embed:"" group:"Simulator, unless --in is given"`
	Feed     inFlags       `embed:"" group:"Feed"`
	Training job.Flags     `embed:"" group:"Training"`
}

func (c *runCommand) Run(ctx context.Context, log zerolog.Logger, typed *kong.Context) error {
	if err := cmp.Or(c.check(), checkSourceFlags(typed, len(c.Feed.In) > 0)); err != nil {
		return err
	}
	if storage.IsRemote(c.Out) {
		return errors.New("--out must be a local folder, as the run keeps a broker's store there; --in may be in S3")
	}
	rows, err := labelledRows(c.Feed.In)
	if err != nil {
		return err
	}
	if len(rows) > 0 {
		return fmt.Errorf("%q holds labelled rows, and a run starts from raw reports; give it to 'eshop train --data' or 'eshop evaluate --in'", rows[0])
	}
	if err := c.Training.Options().Validate(); err != nil {
		return err
	}
	run := pipeline.Run{Out: c.Out, MaxCountdown: c.MaxCountdown, Training: c.Training, Files: c.Feed.names()}
	if cli.IsSet(typed, "preparation") {
		run.LoopPreparation = &c.Training.Preparation
	}
	run.WithSource = func(rejects string, use func(stage.Source, *sim.Simulator) error) error {
		return c.Scenario.orFeed(ctx, log, c.Feed, c.Training.Seed, rejects, use)
	}
	result, summary, err := run.Do(ctx, log)
	if err != nil {
		return err
	}
	return cli.Print(result, summary, c.JSON)
}
