package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/evaluation/report"
	"eshop/internal/bus"
	"eshop/internal/bus/producer"
	"eshop/internal/cli"
	"eshop/internal/stage"
	"eshop/pipeline"
	"eshop/predictor"
	"eshop/producers"
	"eshop/producers/feed"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

type simulateCommand struct {
	scenarioFlags
	Seed         uint64     `default:"1" help:"Seeds the traffic, and is part of each UE's id. With --closed-loop the default is 1000, as models are trained on 1."`
	Realtime     bool       `help:"Start at the present and keep pace with the clock, instead of running flat out or in lockstep."`
	Out          string     `placeholder:"FILE" help:"Write a long table (.parquet, .csv or .jsonl) instead of publishing."`
	MRO          bool       `name:"mro" help:"Let the network optimise its cell pairs' offsets as it runs. The changes are settings records in the feed."`
	ShowScenario bool       `help:"Print the scenario's file as it stands, to begin one of your own from, and exit. paper-los has every field."`
	Event        eventFlags `embed:"" group:"Event"`

	ClosedLoop bool   `group:"Closed loop" help:"Act on the predictor's triggers, and compare that with other schemes on the same drives."`
	Model      string `group:"Closed loop" placeholder:"MODEL" help:"Run a predictor with this model too. With --nats and no model, yours is used."`
	Report     string `group:"Closed loop" placeholder:"FILE.html" help:"Write the comparison as a page."`
	JSON       bool   `group:"Closed loop" help:"Print the comparison as JSON."`
	busFlags
}

// unseenSeed is a seed that no command trains on by default.
const unseenSeed = 1000

func (c *simulateCommand) Run(ctx context.Context, log zerolog.Logger, typed *kong.Context) error {
	if c.ShowScenario {
		text, _, err := c.read()
		if err == nil {
			_, err = os.Stdout.Write(text)
		}
		return err
	}
	flag := typedIn(typed, "Closed loop")
	if flag != "" && !c.ClosedLoop {
		return fmt.Errorf("--%s needs --closed-loop", flag)
	}
	if c.ClosedLoop && !cli.IsSet(typed, "seed") {
		c.Seed = unseenSeed
	}
	simulator, err := c.simulator(c.Event, c.Seed, c.Out != "")
	if err != nil {
		return err
	}
	var source stage.Source = simulator
	if c.MRO {
		source = sim.Optimised{Simulator: simulator}
	}
	switch {
	case c.MRO && c.ClosedLoop:
		return errors.New("--closed-loop has MRO as one of its schemes, and cannot go with --mro")
	case c.Out != "" && (c.Realtime || c.ClosedLoop):
		return errors.New("--realtime and --closed-loop are for the bus, and cannot go with --out")
	case c.Out != "":
		return c.write(ctx, log, source)
	case c.ClosedLoop:
		return c.closeLoop(ctx, log, simulator)
	}
	return c.with(ctx, log, func(connection *bus.Bus) error {
		if c.Realtime {
			return pipeline.Publish(ctx, log, producers.RealTime{Source: source}, producer.New(ctx, connection))
		}
		return publishNew(ctx, log, source, producer.New(ctx, connection), "--seed")
	})
}

func (c *simulateCommand) closeLoop(ctx context.Context, log zerolog.Logger, simulator *sim.Simulator) (err error) {
	run := pipeline.ClosedLoop{RealTime: c.Realtime, OwnPredictor: c.Model != "" || c.NATS == ""}
	if c.Model != "" {
		run.Model, err = predictor.LoadModel(c.Model)
		if err != nil {
			return err
		}
	}
	page, err := pipeline.BeginReport(c.Report)
	if err != nil {
		return err
	}
	defer page.Close()
	return c.with(ctx, log, func(connection *bus.Bus) error {
		comparison, err := run.Compare(ctx, log, connection, simulator)
		if err != nil {
			return err
		}
		if err := cli.Print(comparison, comparison.Summary(), c.JSON); err != nil {
			return err
		}
		return page.Write(ctx, report.Content{Model: run.Model, Simulator: simulator, Loop: comparison})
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
