package main

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/stage"
	"eshop/producers"
	"eshop/producers/feed"
	"eshop/producers/sim"
	"eshop/schemas"
)

type scenarioFlags struct {
	Scenario string        `default:"paper-los" enum:"paper-los,paper-nlos" help:"One of ${enum}."`
	UEs      int           `name:"ues" default:"400" help:"How many UEs drive."`
	Duration time.Duration `default:"30s" help:"How long each drives."`
	Speed    float64       `default:"25" help:"In m/s; the paper has 25 and 31."`
}

func (f scenarioFlags) config(seed uint64, hysteresis float32) sim.Config {
	return sim.Config{Scenario: f.Scenario, UEs: f.UEs, Duration: f.Duration, Seed: seed, Speed: f.Speed, HysteresisDB: hysteresis}
}

type simulateCommand struct {
	scenarioFlags
	hysteresisFlag
	Seed     uint64 `default:"1" help:"Seeds the traffic, and is part of each UE's id."`
	Realtime bool   `help:"Start at the present and keep pace with the clock, instead of running flat out."`
	Out      string `placeholder:"FILE" help:"Write a long table (.parquet, .csv or .jsonl) instead of publishing."`
	busFlags
}

func (c *simulateCommand) Run(ctx context.Context, log zerolog.Logger) error {
	config := c.config(c.Seed, c.Hysteresis)
	config.ByUE = c.Out != ""
	simulator, err := sim.New(config)
	switch {
	case err != nil:
		return err
	case c.Out != "" && c.Realtime:
		return errors.New("--realtime is for the bus, and cannot go with --out")
	case c.Out != "":
		return c.write(ctx, log, simulator)
	}
	return c.with(ctx, log, func(connection *bus.Bus) error {
		var source stage.Source = simulator
		if c.Realtime {
			source = producers.RealTime{Source: simulator}
		}
		return publish(ctx, log, source, connection)
	})
}

func (c *simulateCommand) write(ctx context.Context, log zerolog.Logger, source stage.Source) error {
	writer, err := feed.Create(c.Out)
	if err != nil {
		return err
	}
	defer writer.Abort()
	reports := 0
	err = source.Produce(ctx, func(batch *schemas.Batch) error {
		reports += batch.Reports()
		return writer.Write(batch)
	})
	if err != nil {
		return err
	}
	if err := writer.Commit(); err != nil {
		return err
	}
	log.Info().Msgf("wrote %d reports to %s", reports, c.Out)
	return nil
}
