package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/internal/storage"
	"eshop/predictor/model"
	"eshop/schemas"
)

// amendCommand corrects the settings in a model's card. Where its feed or its rows stated none, training assumed the paper's.
type amendCommand struct {
	modelArgument
	Offset        float32       `required:"" placeholder:"DB" help:"The A3 offset that its training data was under."`
	Hysteresis    float32       `required:"" placeholder:"DB" help:"The hysteresis that it was under."`
	TimeToTrigger time.Duration `required:"" placeholder:"DURATION" help:"The time-to-trigger that it was under."`
	Out           string        `required:"" placeholder:"MODEL" help:"Where the amended model goes."`
}

func (c *amendCommand) Run(ctx context.Context, log zerolog.Logger, typed *kong.Context) error {
	m, _, err := c.load(ctx, log, typed)
	if err != nil {
		return err
	}
	settings := schemas.EventSettings{OffsetDB: c.Offset, HysteresisDB: c.Hysteresis, TimeToTrigger: c.TimeToTrigger}
	if err := settings.Validate(); err != nil {
		return fmt.Errorf("the model's settings: %w", err)
	}
	amend := amendTCN
	if m.Forest != nil {
		amend = amendTrees
	}
	if err := amend(m, settings); err != nil {
		return err
	}
	file, err := m.Marshal()
	if err != nil {
		return err
	}
	return storage.Write(c.Out, file)
}

// amendTrees replaces the estimated settings. Trees take any others as inputs, from the feed.
func amendTrees(m *model.Model, settings schemas.EventSettings) error {
	if len(m.Estimated) == 0 {
		return errors.New("these trees have no estimated settings to amend, and take a feed's own as inputs")
	}
	m.Estimated = nil
	if settings != schemas.PaperSettings() {
		m.Estimated = model.Estimated{"": {EntryDB: settings.EntryMargin(), TimeToTrigger: settings.TimeToTrigger}}
	}
	return nil
}

func amendTCN(m *model.Model, settings schemas.EventSettings) error {
	if m.Features.OnLeads {
		if m.Settings != schemas.PaperSettings() || len(m.OtherSettings) > 0 {
			return fmt.Errorf("the model was trained under settings that were given (%s); train it again under the right ones", m.DescribeSettings())
		}
		// Under the paper's settings its inputs were plain margins, and its rule was the plain one.
		m.Features.OnLeads, m.Points.Rule = false, cmp.Or(m.Points.PlainRule, m.Points.Rule)
	}
	m.Settings = settings
	return nil
}
