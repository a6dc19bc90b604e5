package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/evaluation/closedloop"
	"eshop/evaluation/evaluate"
	"eshop/evaluation/report"
	"eshop/internal/cli"
	"eshop/internal/stage"
	"eshop/pipeline"
	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/producers/simulator/sim"
	"eshop/trainer/corpus"
)

type evaluateCommand struct {
	methodFlags
	JSON   bool   `help:"Print the scores as JSON."`
	Report string `placeholder:"FILE.html" help:"Write them as a page with figures too."`
	windowFlags
	countdownFlag
	Feed     inFlags       `embed:"" group:"Feed"`
	Scenario scenarioFlags `embed:"" group:"Simulator, unless --in is given"`
	Seed     uint64        `default:"1000" group:"Simulator, unless --in is given" help:"Seeds the traffic. It must not be one that the model was trained on."`
}

// evaluation is what the command prints.
type evaluation struct {
	evaluate.Report
	Loop *closedloop.Comparison `json:"closed_loop,omitempty"`
}

func (c *evaluateCommand) checkFlags(typed *kong.Context) error {
	hasFeed := len(c.Feed.In) > 0
	switch {
	case len(c.Model)+len(c.Triggers) == 0:
		return errors.New("evaluating needs a --model, or --triggers that were sent")
	case !hasFeed && len(c.Triggers) > 0:
		return errors.New("--triggers needs the feed that they were sent for, or its labelled rows, after --in")
	case !hasFeed && c.Scenario.Scenario == "":
		return errors.New("evaluating needs a feed after --in, or a --scenario")
	case !hasFeed && c.window() != corpus.Window{}:
		return errors.New("--from and --until are for a feed, and need --in")
	}
	return cmp.Or(checkSourceFlags(typed, hasFeed), c.checkMethods(typed, c.Feed.In), checkSpan(c.From, c.Until), c.check())
}

func (c *evaluateCommand) Run(ctx context.Context, log zerolog.Logger, typed *kong.Context) error {
	if err := c.checkFlags(typed); err != nil {
		return err
	}
	models, preparation, err := c.readModels(log)
	if err != nil {
		return err
	}
	page, err := pipeline.BeginReport(c.Report)
	if err != nil {
		return err
	}
	defer page.Close()
	data, simulator, err := c.load(ctx, log, typed)
	if data != nil {
		defer data.Close()
	}
	if err != nil {
		return err
	}
	if data.EarlyRows > 0 {
		log.Info().Msg(data.Omitted())
	}
	episodes, err := c.selectFrom(data.Episodes)
	if err != nil {
		return err
	}
	methods, err := c.readTriggers(ctx, log, episodes, c.window())
	if err != nil {
		return err
	}
	methods = append(methods, models...)
	m := methods[0].Model // It is nil if triggers come first.
	var result evaluation
	result.Report, err = evaluate.Compare(ctx, methods, episodes, preparation)
	if err != nil {
		return err
	}
	result.TrainingFiles = trainingFiles(m, data.Files)
	// The warnings are logged, because --json prints no notes.
	pipeline.WarnOfUnfit(log, result.Unfit, predictor.Unfit{}, true)
	for _, caveat := range result.Caveats() {
		log.Warn().Msg(caveat)
	}
	text := result.Summary()
	if simulator != nil {
		simulator, err = pipeline.WithPreparation(simulator, c.Preparation)
		if err != nil {
			return err
		}
		result.Loop, err = pipeline.CompareInProcess(ctx, simulator, m)
		if err != nil {
			return err
		}
		text += "\n" + result.Loop.Summary()
	}
	content := report.Content{Files: c.Feed.names(), Model: m, Scores: &result.Report, Simulator: simulator, Loop: result.Loop}
	if page.IsWanted() {
		content.Illustrate(episodes, preparation)
	}
	if err := data.Err(); err != nil {
		return err
	}
	if err := cli.Print(result, text, c.JSON); err != nil {
		return err
	}
	return page.Write(ctx, content)
}

// trainingFiles counts the files that the model, if there is one, was trained on.
func trainingFiles(m *model.Model, files []string) (count int) {
	for _, name := range files {
		if m != nil && slices.Contains(m.Files, name) {
			count++
		}
	}
	return count
}

// load returns the rows to score, and the simulator if they come from it. The caller closes any rows, even after an error.
func (c *evaluateCommand) load(ctx context.Context, log zerolog.Logger, typed *kong.Context) (data *corpus.Corpus, simulator *sim.Simulator, err error) {
	rows, err := labelledRows(c.Feed.In)
	if err != nil {
		return nil, nil, err
	}
	if len(rows) > 0 {
		if err := checkRowFlags(typed); err != nil {
			return nil, nil, err
		}
		log.Info().Msg("labels come from the rows' own handovers")
		data, err = corpus.Load(ctx, rows...)
		return data, nil, err
	}
	err = c.Scenario.orFeed(ctx, log, c.Feed, c.Seed, "", func(source stage.Source, own *sim.Simulator) (err error) {
		simulator = own
		data, err = corpus.Label(ctx, source, c.MaxCountdown)
		return err
	})
	return data, simulator, err
}
