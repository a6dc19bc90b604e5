package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/rs/zerolog"

	"eshop/internal/atomicfile"
	"eshop/internal/bus"
	"eshop/internal/cli"
	"eshop/internal/stage"
	"eshop/predictor"
	"eshop/predictor/policy"
	"eshop/producers"
	"eshop/producers/sim"
	"eshop/schemas"
	"eshop/trainer"
)

// The namespaces of a run: every UE's reports, and the test UEs' again for the predictor.
const (
	historyNamespace = "history"
	liveNamespace    = "default"
)

type runCommand struct {
	Out  string `required:"" placeholder:"DIR" help:"Where the data, model, triggers and scores go."`
	JSON bool   `help:"Print the scores as JSON."`
	countdownFlag
	Scenario scenarioFlags  `embed:"" group:"Simulator, unless --in is given"`
	Feed     inFlags        `embed:"" group:"Feed"`
	Training cli.TrainFlags `embed:"" group:"Training"`
}

func (c *runCommand) Run(ctx context.Context, log zerolog.Logger) error {
	if err := c.check(); err != nil {
		return err
	}
	if err := c.Training.Options().Validate(); err != nil {
		return err
	}
	source, err := c.source(ctx, log)
	if err != nil {
		return err
	}
	if _, err := findTrainer(); err != nil {
		return err
	}
	folder, err := beginRun(c.Out)
	if err != nil {
		return err
	}
	defer folder.close()
	result, err := c.pipeline(ctx, log, source, folder)
	if err != nil {
		return err
	}
	scores, err := json.MarshalIndent(result, "", "  ")
	if err != nil {
		return err
	}
	if err := atomicfile.Write(folder.path(scoresFile), append(scores, '\n')); err != nil {
		return err
	}
	if err := folder.commit(); err != nil {
		return err
	}
	log.Info().Msgf("the data, model, triggers and scores are in %s", c.Out)
	return cli.PrintResult(result, c.JSON)
}

func (c *runCommand) source(ctx context.Context, log zerolog.Logger) (stage.Source, error) {
	if len(c.Feed.In) > 0 {
		return c.Feed.open(ctx, log, c.Feed.In)
	}
	return sim.New(c.Scenario.config(c.Training.Seed, c.Feed.Hysteresis))
}

func (c *runCommand) pipeline(ctx context.Context, log zerolog.Logger, source stage.Source, folder *runFolder) (result trainer.Result, err error) {
	broker, err := bus.StartBroker(bus.AnyPort, folder.path(storeFolder), log)
	if err != nil {
		return result, err
	}
	defer broker.Close()
	worker := workerFlags{busFlags: busFlags{NATS: broker.URL(), Namespace: historyNamespace}, Drain: true, Checkpoint: bus.DefaultCheckpoint}

	process := processCommand{Out: folder.path(dataFolder), countdownFlag: c.countdownFlag, workerFlags: worker}
	err = worker.with(ctx, log, func(connection *bus.Bus) error {
		if err := publish(ctx, log, source, connection); err != nil {
			return err
		}
		return process.onBus(ctx, log, connection)
	})
	if err != nil {
		return result, err
	}

	episodes, err := trainer.Load(process.Out)
	if err != nil {
		return result, err
	}
	splits, err := episodes.Split(c.Training.Seed) // as the trainer will
	if err != nil {
		return result, err
	}
	var printed bytes.Buffer
	job := cli.TrainJob{Data: process.Out, Out: folder.path(modelFile), TrainFlags: c.Training, JSON: true}
	if err := train(ctx, job, &printed); err != nil {
		return result, err
	}
	if err := json.Unmarshal(printed.Bytes(), &result); err != nil {
		return result, fmt.Errorf("reading the trainer's scores: %w", err)
	}

	worker.Namespace = liveNamespace
	predict := predictCommand{Model: job.Out, RuleDB: policy.DefaultRuleDB, workerFlags: worker}
	var output predictor.Output
	err = worker.with(ctx, log, func(connection *bus.Bus) (err error) {
		if err := publish(ctx, log, producers.Only{Source: source, UEs: splits.Test.UEs()}, connection); err != nil {
			return err
		}
		output, err = predict.collect(ctx, log, connection)
		return err
	})
	if err != nil {
		return result, err
	}
	if result.Model, err = trainer.ScoreOutput(splits.Test, output); err != nil {
		return result, err
	}
	return result, predictor.WriteResults(folder.path(""), output)
}

// collect drains the predictor. It returns the countdowns, and the triggers as a subscriber reads them from the bus.
func (c *predictCommand) collect(ctx context.Context, log zerolog.Logger, connection *bus.Bus) (all predictor.Output, err error) {
	judge, err := c.judge()
	if err != nil {
		return all, err
	}
	err = c.onBus(ctx, log, connection, judge, func(output predictor.Output) {
		all.Predictions = append(all.Predictions, output.Predictions...)
		all.Unfit.Add(output.Unfit)
	})
	if err != nil {
		return all, err
	}
	err = connection.ReadAll(ctx, schemas.Triggers, func(message bus.Message) error {
		trigger, err := schemas.UnmarshalTrigger(message.Data)
		all.Triggers = append(all.Triggers, trigger)
		return err
	})
	return all, err
}
