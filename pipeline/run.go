package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"

	"eshop/evaluation/closedloop"
	"eshop/evaluation/evaluate"
	"eshop/evaluation/report"
	"eshop/internal/bus"
	"eshop/internal/bus/broker"
	"eshop/internal/bus/producer"
	"eshop/internal/ops"
	"eshop/internal/stage"
	"eshop/internal/storage"
	"eshop/predictor"
	"eshop/predictor/general"
	"eshop/predictor/model"
	"eshop/producers"
	"eshop/producers/feed"
	"eshop/producers/simulator/sim"
	"eshop/trainer"
	"eshop/trainer/corpus"
	"eshop/trainer/job"
)

// Run is the whole pipeline over embedded brokers: produce, label, train, predict on unseen UEs, and score.
type Run struct {
	Out          string
	MaxCountdown time.Duration
	Training     job.Flags
	// LoopPreparation, if set, is how long every preparation takes in the closed loop.
	LoopPreparation *time.Duration
	// Files is what the report calls the feed.
	Files []string
	// WithSource opens the source for the time of use. It passes the simulator too, if that is the source, and puts dead letters at that path.
	WithSource func(rejects string, use func(stage.Source, *sim.Simulator) error) error

	// isUntrained means that the feed had too little data, so that the general model stands in.
	isUntrained bool
}

// Do leaves the results in Out, and returns the scores and their summary.
func (r *Run) Do(ctx context.Context, log zerolog.Logger) (result Result, summary string, err error) {
	if _, err := UsesTrainer(r.Training); err != nil {
		return result, "", err
	}
	folder, err := beginRun(r.Out)
	if err != nil {
		return result, "", err
	}
	defer folder.close()
	if len(inventory(r.Out)) > 0 {
		log.Info().Msgf("%s holds an earlier run, which this one replaces if it succeeds", r.Out)
	}
	content := report.Content{Files: r.Files}
	err = r.WithSource(folder.path(feed.RejectsFile), func(source stage.Source, simulator *sim.Simulator) (err error) {
		result.Result, err = r.fit(ctx, log, source, folder, &content)
		if err != nil || simulator == nil {
			return err
		}
		simulator, err = WithPreparation(simulator, r.LoopPreparation)
		if err != nil {
			return err
		}
		return closeLoop(ctx, log, simulator, folder, &content)
	})
	if err != nil {
		return result, "", err
	}
	result.Loop = content.Loop
	if err := save(ctx, folder, result, content); err != nil {
		return result, "", err
	}
	log.Info().Msgf("the data, model, triggers and scores are in %s; open %s", r.Out, filepath.Join(r.Out, reportName))
	return result, r.summarise(result), nil
}

func (r *Run) summarise(result Result) string {
	text := "\n" + result.Summary()
	if r.isUntrained {
		text = "\nTraining was skipped, as there is too little data. The general model on " + result.Test.Summary()
	}
	if result.Loop != nil {
		text += "\n" + result.Loop.Summary()
	}
	return text
}

// save writes the scores and the report, and then puts all of the run's files in place.
func save(ctx context.Context, folder *runFolder, result Result, content report.Content) error {
	page, err := BeginReport(folder.path(reportName))
	if err != nil {
		return err
	}
	defer page.Close()
	scores, err := json.MarshalIndent(result, "", "  ")
	if err != nil {
		return err
	}
	if err := storage.Write(folder.path(scoresFile), append(scores, '\n')); err != nil {
		return err
	}
	if err := page.Write(ctx, content); err != nil {
		return err
	}
	return folder.commit()
}

// Result is a run's scores.
type Result struct {
	trainer.Result
	Loop *closedloop.Comparison `json:"closed_loop,omitempty"`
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
	content.Simulator, err = simulator.With(simulator.Scenario, fresh)
	if err != nil {
		return err
	}
	return onOwnBus(ctx, log, folder.path("closed-loop"), func(connection *bus.Bus) (err error) {
		content.Loop, err = ClosedLoop{OwnPredictor: true, Model: content.Model}.Compare(ctx, log, connection, content.Simulator)
		return err
	})
}

// fit labels, trains and predicts. It gives the report its model, scores and figures.
func (r *Run) fit(ctx context.Context, log zerolog.Logger, source stage.Source, folder *runFolder, content *report.Content) (result trainer.Result, err error) {
	// Every UE's reports pass through a store that is not kept: the labelled rows hold them all.
	err = overBus(ctx, log, folder.path("all-reports"), source, ProcessorName, func(worker Worker) error {
		return worker.Process(ctx, folder.path(dataFolder), r.MaxCountdown)
	})
	if err != nil {
		return result, err
	}
	data, err := corpus.Load(ctx, folder.path(dataFolder))
	if err != nil {
		return result, err
	}
	defer data.Close()
	var m *model.Model
	// The trainer will make the same split, as it has the same seed.
	splits, err := data.Episodes.Split(r.Training.Seed)
	r.isUntrained = errors.Is(err, corpus.ErrTooLittle) && r.Training.Preset == trainer.Auto && len(data.Episodes) > 0
	if r.isUntrained {
		log.Warn().Msgf("%v; using the general model", err)
		splits.Test = data.Episodes
		m, err = r.useGeneral(folder)
	} else if err == nil {
		m, result, err = r.train(ctx, log, folder)
	}
	if err != nil {
		return result, err
	}

	var output predictor.Output
	err = overBus(ctx, log, folder.path(storeFolder), producers.Only{Source: source, UEs: splits.Test.UEs()}, predictor.StageName, func(worker Worker) (err error) {
		output, err = Predictor{Model: m, IsUnguarded: true}.collect(ctx, worker)
		return err
	})
	if err != nil {
		return result, err
	}
	result.Test, err = evaluate.Served(ctx, m, splits.Test, output, r.Training.Preparation)
	if err != nil && r.isUntrained {
		return result, fmt.Errorf("with the general model: %w", err)
	}
	if err != nil {
		return result, err
	}
	content.Model, content.Scores = m, &result.Test
	content.Illustrate(splits.Test, r.Training.Preparation)
	if err := data.Err(); err != nil {
		return result, err
	}
	result.CostRatio = result.Test.CostRatio
	return result, predictor.WriteResults(folder.path(""), output)
}

// onOwnBus sets no limit, as all is published before any is read.
func onOwnBus(ctx context.Context, log zerolog.Logger, store string, use func(*bus.Bus) error) error {
	server, err := broker.Start(broker.Config{Listen: broker.AnyPort, Store: store}, log)
	if err != nil {
		return err
	}
	defer server.Close()
	connection, err := bus.Connect(ctx, bus.Config{URL: server.URL(), Namespace: "default", Retention: bus.Unlimited}, log)
	if err != nil {
		return err
	}
	defer connection.Close()
	return use(connection)
}

// overBus publishes the source on a broker of its own, and then drains the stage there.
func overBus(ctx context.Context, log zerolog.Logger, store string, source stage.Source, name string, drain func(Worker) error) error {
	return onOwnBus(ctx, log, store, func(connection *bus.Bus) error {
		if err := Publish(ctx, log, source, producer.New(ctx, connection)); err != nil {
			return err
		}
		return drain(Worker{Bus: connection, Log: log, Metrics: ops.New(name), Drain: true})
	})
}

func (r *Run) train(ctx context.Context, log zerolog.Logger, folder *runFolder) (m *model.Model, result trainer.Result, err error) {
	training := job.Job{Data: []string{folder.path(dataFolder)}, Out: folder.path(modelFile), Flags: r.Training}
	if err := Train(ctx, log, training, io.Discard); err != nil {
		// An interrupted trainer leaves its best model so far.
		kept := filepath.Join(r.Out, "interrupted-"+time.Now().Format("20060102-150405")+".safetensors")
		renameErr := os.Rename(training.Out, kept)
		if renameErr == nil {
			log.Info().Msgf("the best model so far is %s", kept)
		}
		return nil, result, err
	}
	m, err = predictor.LoadModel(training.Out)
	if err != nil {
		return nil, result, err
	}
	err = json.Unmarshal(m.Training, &result)
	return m, result, err
}

func (r *Run) useGeneral(folder *runFolder) (*model.Model, error) {
	m, file, err := general.Model(r.Training.Ready, r.Training.Preparation)
	if err != nil {
		return nil, err
	}
	return m, storage.Write(folder.path(modelFile), file)
}
