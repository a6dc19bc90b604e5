package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/cli"
	"eshop/internal/ops"
	"eshop/internal/storage"
	"eshop/pipeline"
	"eshop/predictor/model"
	"eshop/predictor/registry"
	"eshop/trainer"
	"eshop/trainer/job"
	"eshop/trainer/retrain"
)

type trainCommand struct {
	job.Job
	Follow bool `group:"Follow" help:"Retrain as processors announce files, and promote a model that beats the current one. --data then says where this host has the files, and --out gets each promoted model; both are optional."`
	Every  int  `default:"1000" group:"Follow" help:"How many fresh handovers start a round."`
	Window int  `default:"5000000" group:"Follow" help:"How many of the newest rows a round trains on."`
	Drain  bool `group:"Follow" help:"Run at most one round, on what has been announced, and exit."`
	serviceFlags
}

func (c *trainCommand) Run(ctx context.Context, log zerolog.Logger, typed *kong.Context) error {
	if !c.Follow {
		if err := c.Check(); err != nil {
			return err
		}
		return pipeline.Train(ctx, log, c.Job, os.Stdout)
	}
	if c.Every < 1 || c.Window < 1 || len(c.Data) > 1 {
		return errors.New("--follow takes a positive --every and --window, and at most one --data")
	}
	_, err := pipeline.UsesTrainer(c.Flags)
	err = cmp.Or(c.Options().Validate(), err)
	if err != nil {
		return err
	}
	return c.serve(ctx, log, "trainer", c.Drain, func(connection *bus.Bus, _ *ops.Ops) error {
		follower := &retrain.Follower{
			Registry: registry.Registry{Bus: connection, Author: "train --follow, as " + userAndHost()}, Log: log, Seed: c.Seed,
			Train: func(ctx context.Context, files []string, holder *model.Model) ([]byte, error) {
				return pipeline.TrainCandidate(ctx, log, c.inherit(typed, holder), files)
			},
			Every: c.Every, Window: c.Window, Folder: strings.Join(c.Data, ""), Promoted: c.keep,
		}
		if c.Drain {
			return follower.Once(ctx)
		}
		return follower.Run(ctx)
	})
}

// inherit keeps what the operator set for the promoted model, except where a flag says otherwise.
func (c *trainCommand) inherit(typed *kong.Context, holder *model.Model) job.Job {
	training := c.Job
	if holder == nil {
		return training
	}
	// The general model has no account of a training, so its card must tell.
	earlier := trainer.Result{Options: trainer.Options{Ready: holder.Ready, Preparation: holder.Preparation, Targets: holder.Points.Known.Targets}}
	_ = json.Unmarshal(holder.Training, &earlier)
	if !cli.IsSet(typed, "ready") {
		training.Ready = cmp.Or(earlier.Options.Ready, training.Ready)
	}
	if !cli.IsSet(typed, "preparation") {
		training.Preparation = earlier.Options.Preparation
	}
	if !cli.IsSet(typed, "max-targets") {
		training.MaxTargets = earlier.Options.Targets
	}
	return training
}

func (c *trainCommand) keep(file []byte) error {
	if c.Out == "" {
		return nil
	}
	return storage.Write(c.Out, file)
}
