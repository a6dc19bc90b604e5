package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/evaluation/closedloop"
	"eshop/evaluation/evaluate"
	"eshop/evaluation/report"
	"eshop/internal/cli"
	"eshop/internal/stage"
	"eshop/pipeline"
	"eshop/predictor"
	"eshop/producers/simulator/sim"
	"eshop/trainer"
	"eshop/trainer/corpus"
)

type evaluateCommand struct {
	Model string `required:"" placeholder:"MODEL" help:"A model from 'eshop train', or general for the built-in one."`
	readyFlag
	Preparation *time.Duration `placeholder:"DURATION" help:"Score for another preparation time than the model was set for. In closed loop, every preparation then takes this long."`
	JSON        bool           `help:"Print the scores as JSON."`
	Report      string         `placeholder:"FILE.html" help:"Write them as a page with figures too."`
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

func (c *evaluateCommand) Run(ctx context.Context, log zerolog.Logger, typed *kong.Context) error {
	if len(c.Feed.In) == 0 && c.Scenario.Scenario == "" {
		return errors.New("evaluating needs a feed after --in, or a --scenario")
	}
	if err := cmp.Or(checkSourceFlags(typed, len(c.Feed.In) > 0), checkGeneralFlags(typed, c.Model, "ready")); err != nil {
		return err
	}
	m, _, err := c.readModel(c.Model, c.Preparation)
	if err != nil {
		return err
	}
	preparation := *cmp.Or(c.Preparation, &m.Preparation)
	if err := cmp.Or(c.check(), trainer.ValidatePreparation(preparation)); err != nil {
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
	var result evaluation
	result.Report, err = evaluate.Run(ctx, m, data.Episodes, preparation)
	if err != nil {
		return err
	}
	for _, name := range data.Files {
		if slices.Contains(m.Files, name) {
			result.TrainingFiles++
		}
	}
	// The warning is logged, because --json prints no notes.
	pipeline.WarnOfUnfit(log, result.Unfit, predictor.Unfit{}, true)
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
		content.Curves = evaluate.Draw(m, data.Episodes, preparation)
	}
	if err := data.Err(); err != nil {
		return err
	}
	if err := cli.Print(result, text, c.JSON); err != nil {
		return err
	}
	return page.Write(ctx, content)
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
