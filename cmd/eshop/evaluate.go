package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"eshop/internal/cli"
	"eshop/predictor"
	"eshop/trainer"
	"eshop/trainer/corpus"
	"eshop/trainer/evaluate"
)

type evaluateCommand struct {
	Model       string         `required:"" placeholder:"MODEL" help:"A model from 'eshop train'."`
	Preparation *time.Duration `placeholder:"DURATION" help:"Score for another preparation time than the model was set for."`
	JSON        bool           `help:"Print the scores as JSON."`
	countdownFlag
	Feed inFlags `embed:"" group:"Feed"`
}

func (c *evaluateCommand) Run(ctx context.Context, log zerolog.Logger) error {
	if len(c.Feed.In) == 0 {
		return errors.New("evaluating needs a feed after --in")
	}
	m, err := predictor.LoadModel(c.Model)
	if err != nil {
		return err
	}
	preparation := *cmp.Or(c.Preparation, &m.Preparation)
	if err := cmp.Or(c.check(), trainer.ValidatePreparation(preparation)); err != nil {
		return err
	}
	source, err := c.Feed.open(ctx, log, c.Feed.In)
	if err != nil {
		return err
	}
	data, err := corpus.Label(ctx, source, c.MaxCountdown)
	if err != nil {
		return err
	}
	defer data.Close()
	report, err := evaluate.Run(ctx, m, data.Episodes, preparation)
	if err = cmp.Or(err, data.Err()); err != nil {
		return err
	}
	return cli.Print(report, report.Table(), c.JSON)
}
