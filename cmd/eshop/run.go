package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/internal/atomicfile"
	"eshop/internal/bus"
	"eshop/internal/cli"
	"eshop/internal/ops"
	"eshop/internal/stage"
	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/predictor/starter"
	"eshop/producers"
	"eshop/producers/feed"
	"eshop/producers/scenario"
	"eshop/producers/sim"
	"eshop/schemas"
	"eshop/trainer"
	"eshop/trainer/corpus"
	"eshop/trainer/evaluate"
	"eshop/trainer/report"
	"eshop/trainer/study"
)

type runCommand struct {
	Out  string `required:"" placeholder:"DIR" help:"Where the data, model, triggers, scores and report go."`
	JSON bool   `help:"Print the scores as JSON."`
	countdownFlag
	Scenario scenarioFlags  `embed:"" group:"Simulator, unless --in is given"`
	Feed     inFlags        `embed:"" group:"Feed"`
	Training cli.TrainFlags `embed:"" group:"Training"`

	lacksTrainer bool
}

func (c *runCommand) Run(ctx context.Context, log zerolog.Logger, typed *kong.Context) error {
	if err := cmp.Or(c.check(), checkSourceFlags(typed, len(c.Feed.In) > 0)); err != nil {
		return err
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
	if _, err := findTrainer(); err != nil {
		c.lacksTrainer = true
		log.Warn().Msgf("skipping training, and using the starter model: %v", err)
	}
	folder, err := beginRun(c.Out)
	if err != nil {
		return err
	}
	defer folder.close()
	if len(inventory(c.Out)) > 0 {
		log.Info().Msgf("%s holds an earlier run, which this one replaces if it succeeds", c.Out)
	}
	var result runResult
	content := report.Content{Files: c.Feed.names(), Scores: &result.Test}
	err = c.Scenario.orFeed(ctx, log, c.Feed, c.Training.Seed, folder.path(feed.RejectsFile), func(source stage.Source, simulator *sim.Simulator) (err error) {
		if result.Result, err = c.pipeline(ctx, log, source, folder, &content); err != nil || simulator == nil {
			return err
		}
		if cli.IsSet(typed, "preparation") {
			if simulator, err = withPreparation(simulator, &c.Training.Preparation); err != nil {
				return err
			}
		}
		return closeLoop(ctx, log, simulator, folder, &content)
	})
	if err != nil {
		return err
	}
	text := "\n" + result.Summary()
	if c.lacksTrainer {
		text = "\nTraining was skipped, as there is no trainer. The starter model on " + result.Test.Summary()
	}
	if result.Loop = content.Loop; result.Loop != nil {
		text += "\n" + result.Loop.Summary()
	}
	page, err := beginReport(folder.path(reportName))
	if err != nil {
		return err
	}
	defer page.close()
	scores, err := json.MarshalIndent(result, "", "  ")
	if err != nil {
		return err
	}
	if err := atomicfile.Write(folder.path(scoresFile), append(scores, '\n')); err != nil {
		return err
	}
	if err := page.write(ctx, content); err != nil {
		return err
	}
	if err := folder.commit(); err != nil {
		return err
	}
	log.Info().Msgf("the data, model, triggers and scores are in %s; open %s", c.Out, filepath.Join(c.Out, reportName))
	return cli.Print(result, text, c.JSON)
}

// runResult is what the command prints.
type runResult struct {
	trainer.Result
	Loop *study.Comparison `json:"closed_loop,omitempty"`
}

// The closed loop need be no larger than this for its intervals.
const (
	loopUEs      = 200
	loopDuration = 30 * time.Second
)

// closeLoop drives new UEs against the trained model, on a bus that is not kept.
func closeLoop(ctx context.Context, log zerolog.Logger, simulator *sim.Simulator, folder *runFolder, content *report.Content) (err error) {
	trained := simulator.Config()
	fresh := sim.Config{UEs: min(trained.UEs, loopUEs), Duration: min(trained.Duration, max(loopDuration, simulator.Scenario.Report.Period)), Seed: trained.Seed + 1}
	if content.Simulator, err = simulator.With(simulator.Scenario, fresh); err != nil {
		return err
	}
	return onOwnBus(ctx, log, folder.path("closed-loop"), func(connection *bus.Bus) (err error) {
		content.Loop, err = closedLoop{ownPredictor: true, model: content.Model}.compare(ctx, log, connection, content.Simulator)
		return err
	})
}

// pipeline labels, trains and predicts. It gives the report its model and curves.
func (c *runCommand) pipeline(ctx context.Context, log zerolog.Logger, source stage.Source, folder *runFolder, content *report.Content) (result trainer.Result, err error) {
	// Every UE's reports pass through a store that is not kept: the labelled rows hold them all.
	process := processCommand{Out: folder.path(dataFolder), countdownFlag: c.countdownFlag, workerFlags: draining}
	err = overBus(ctx, log, folder.path("all-reports"), source, func(connection *bus.Bus) error { return process.onBus(ctx, log, connection, ops.New(processorName)) })
	if err != nil {
		return result, err
	}
	data, err := corpus.Load(ctx, process.Out)
	if err != nil {
		return result, err
	}
	defer data.Close()
	var m *model.Model
	splits, err := data.Episodes.Split(c.Training.Seed) // as the trainer will
	if c.lacksTrainer {
		if err != nil { // too few to split, and none is needed for training
			splits.Test = data.Episodes
		}
		m, result.Test, err = c.useStarter(ctx, source, folder, splits.Test)
	} else if err == nil {
		m, result, err = c.train(ctx, log, folder)
	}
	if err != nil {
		return result, err
	}

	predict := predictCommand{RuleDB: policy.DefaultRuleDB, workerFlags: draining, keepsPredictions: true}
	var output predictor.Output
	err = overBus(ctx, log, folder.path(storeFolder), producers.Only{Source: source, UEs: splits.Test.UEs()}, func(connection *bus.Bus) (err error) {
		output, err = predict.collect(ctx, log, connection, m)
		return err
	})
	if err != nil {
		return result, err
	}
	content.Model, content.Curves = m, evaluate.Draw(m, splits.Test, c.Training.Preparation)
	result.Test.Model, err = evaluate.Served(m, splits.Test, output, c.Training.Preparation)
	if err := cmp.Or(err, data.Err()); err != nil {
		return result, err
	}
	return result, predictor.WriteResults(folder.path(""), output)
}

var draining = workerFlags{Drain: true}

// onOwnBus sets no limit, as all is published before any is read.
func onOwnBus(ctx context.Context, log zerolog.Logger, store string, use func(*bus.Bus) error) error {
	broker, err := bus.StartBroker(bus.BrokerConfig{Listen: bus.AnyPort, Store: store}, log)
	if err != nil {
		return err
	}
	defer broker.Close()
	return withConnection(ctx, log, bus.Config{URL: broker.URL(), Namespace: "default", Retention: bus.Unlimited}, use)
}

// overBus publishes the source on a broker of its own, and then runs the stage there.
func overBus(ctx context.Context, log zerolog.Logger, store string, source stage.Source, consume func(*bus.Bus) error) error {
	return onOwnBus(ctx, log, store, func(connection *bus.Bus) error {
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

func (c *runCommand) useStarter(ctx context.Context, source stage.Source, folder *runFolder, test corpus.Episodes) (m *model.Model, scores evaluate.Report, err error) {
	simulator, isSimulated := source.(*sim.Simulator)
	file, err := starter.File(isSimulated && reflect.DeepEqual(simulator.Scenario, scenario.BuiltIn(scenario.PaperLOS).Complete()))
	if err == nil {
		m, err = model.Unmarshal(file)
	}
	if err == nil {
		scores, err = evaluate.Run(ctx, m, test, c.Training.Preparation)
	}
	if err != nil {
		return nil, scores, fmt.Errorf("with the starter model: %w", err)
	}
	return m, scores, atomicfile.Write(folder.path(modelFile), file)
}

// collect drains the predictor. It returns the countdowns, and the triggers as a subscriber reads them from the bus.
func (c *predictCommand) collect(ctx context.Context, log zerolog.Logger, connection *bus.Bus, m *model.Model) (all predictor.Output, err error) {
	err = c.onBus(ctx, log, connection, ops.New(predictor.StageName), m, func(output predictor.Output) {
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
