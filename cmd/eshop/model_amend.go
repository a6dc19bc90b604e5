package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"eshop/internal/atomicfile"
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

func (c *amendCommand) Run(ctx context.Context, log zerolog.Logger) error {
	m, _, err := c.load(ctx, log)
	if err != nil {
		return err
	}
	if m.Features.OnLeads {
		if m.Settings != schemas.PaperSettings() || len(m.OtherSettings) > 0 {
			return fmt.Errorf("the model was trained under settings that were given (%s); train it again under the right ones", m.DescribeSettings())
		}
		// Under the paper's settings its inputs were plain margins, and its rule was the plain one.
		m.Features.OnLeads, m.Points.Rule = false, cmp.Or(m.Points.PlainRule, m.Points.Rule)
	}
	labelling := schemas.Labelling{Event: m.Features.Event, OffsetDB: c.Offset, HysteresisDB: c.Hysteresis, TimeToTrigger: c.TimeToTrigger}
	m.Settings = labelling.EventSettings()
	if err := m.Settings.Validate(); err != nil {
		return fmt.Errorf("the model's settings: %w", err)
	}
	file, err := m.Marshal()
	if err != nil {
		return err
	}
	return atomicfile.Write(c.Out, file)
}
