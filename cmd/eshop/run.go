package main

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"

	"eshop/internal/atomicfile"
	"eshop/internal/bus"
	"eshop/internal/cli"
	"eshop/internal/stage"
	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/producers"
	"eshop/producers/sim"
	"eshop/schemas"
	"eshop/trainer"
	"eshop/trainer/corpus"
	"eshop/trainer/evaluate"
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
	return cli.Print(result, "\n"+result.Summary(), c.JSON)
}

func (c *runCommand) source(ctx context.Context, log zerolog.Logger) (stage.Source, error) {
	if len(c.Feed.In) > 0 {
		return c.Feed.open(ctx, log, c.Feed.In)
	}
	return sim.New(c.Scenario.config(c.Training.Seed, c.Feed.Hysteresis))
}

func (c *runCommand) pipeline(ctx context.Context, log zerolog.Logger, source stage.Source, folder *runFolder) (result trainer.Result, err error) {
	// Every UE's reports pass through a store that is not kept: the labelled rows hold them all.
	process := processCommand{Out: folder.path(dataFolder), countdownFlag: c.countdownFlag, workerFlags: draining}
	err = overBus(ctx, log, folder.path("all-reports"), source, func(connection *bus.Bus) error { return process.onBus(ctx, log, connection) })
	if err != nil {
		return result, err
	}
	data, err := corpus.Load(ctx, process.Out)
	if err != nil {
		return result, err
	}
	defer data.Close()
	splits, err := data.Episodes.Split(c.Training.Seed) // as the trainer will
	if err != nil {
		return result, err
	}
	m, result, err := c.train(ctx, log, folder)
	if err != nil {
		return result, err
	}

	predict := predictCommand{RuleDB: policy.DefaultRuleDB, workerFlags: draining}
	var output predictor.Output
	err = overBus(ctx, log, folder.path(storeFolder), producers.Only{Source: source, UEs: splits.Test.UEs()}, func(connection *bus.Bus) (err error) {
		output, err = predict.collect(ctx, log, connection, m)
		return err
	})
	if err != nil {
		return result, err
	}
	result.Test.Model, err = evaluate.Served(m, splits.Test, output)
	return result, cmp.Or(err, data.Err(), predictor.WriteResults(folder.path(""), output))
}

var draining = workerFlags{Drain: true, Checkpoint: bus.DefaultCheckpoint}

// overBus publishes the source on a broker of its own, and then runs the stage there.
func overBus(ctx context.Context, log zerolog.Logger, store string, source stage.Source, consume func(*bus.Bus) error) error {
	broker, err := bus.StartBroker(bus.AnyPort, store, log)
	if err != nil {
		return err
	}
	defer broker.Close()
	return busFlags{NATS: broker.URL(), Namespace: "default"}.with(ctx, log, func(connection *bus.Bus) error {
		if err := publish(ctx, log, source, connection); err != nil {
			return err
		}
		return consume(connection)
	})
}

func (c *runCommand) train(ctx context.Context, log zerolog.Logger, folder *runFolder) (m *model.Model, result trainer.Result, err error) {
	job := cli.TrainJob{Data: []string{folder.path(dataFolder)}, Out: folder.path(modelFile), TrainFlags: c.Training}
	if err := train(ctx, job, io.Discard); err != nil {
		// An interrupted trainer leaves its best model so far.
		if kept := filepath.Join(c.Out, "interrupted-"+time.Now().Format("20060102-150405")+".safetensors"); os.Rename(job.Out, kept) == nil {
			log.Info().Msgf("the best model so far is %s", kept)
		}
		return nil, result, err
	}
	if m, err = predictor.LoadModel(job.Out); err != nil {
		return nil, result, err
	}
	err = json.Unmarshal(m.Training, &result)
	return m, result, err
}

// collect drains the predictor. It returns the countdowns, and the triggers as a subscriber reads them from the bus.
func (c *predictCommand) collect(ctx context.Context, log zerolog.Logger, connection *bus.Bus, m *model.Model) (all predictor.Output, err error) {
	err = c.onBus(ctx, log, connection, m, func(output predictor.Output) {
		all.Predictions = append(all.Predictions, output.Predictions...)
		all.Preparations = append(all.Preparations, output.Preparations...)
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
