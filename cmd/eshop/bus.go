package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/cli"
	"eshop/internal/stage"
	"eshop/schemas"
)

type storeFlag struct {
	Store string `default:"eshop-store" placeholder:"DIR" group:"Bus" help:"Where the embedded broker keeps its streams (default: ${default})."`
}

type busCommand struct {
	Listen string `default:"127.0.0.1:4222" placeholder:"HOST:PORT" help:"A loopback address; port 0 picks a free one (default: ${default})."`
	storeFlag
}

func (c *busCommand) Run(ctx context.Context, log zerolog.Logger) error {
	broker, err := bus.StartBroker(c.Listen, c.Store, log)
	if err != nil {
		return err
	}
	defer broker.Close()
	log.Info().Msgf("serving %s at %s", c.Store, broker.URL())
	<-ctx.Done()
	return nil
}

// busFlags choose the server and the namespace.
type busFlags struct {
	NATS      string `name:"nats" placeholder:"URL" group:"Bus" help:"A NATS server with JetStream. Without it, a broker runs inside this command."`
	Namespace string `default:"default" group:"Bus" help:"Keeps pipelines on one server apart."`
	storeFlag
}

func (f busFlags) with(ctx context.Context, log zerolog.Logger, use func(*bus.Bus) error) error {
	url, namespace := f.NATS, schemas.Namespace(f.Namespace)
	if err := namespace.Validate(); err != nil {
		return err
	}
	if url == "" {
		broker, err := bus.StartBroker(bus.AnyPort, f.Store, log)
		if err != nil {
			return err
		}
		defer broker.Close()
		url = broker.URL()
		log.Info().Msgf("no --nats given: serving %s at %s", f.Store, url)
	}
	connection, err := bus.Connect(ctx, url, namespace, log)
	if err != nil {
		return err
	}
	defer connection.Close()
	return use(connection)
}

// withExisting is with for a command that only looks: a mistyped store must not pass for an empty one.
func (f busFlags) withExisting(ctx context.Context, log zerolog.Logger, use func(*bus.Bus) error) error {
	if _, err := os.Stat(f.Store); f.NATS == "" && err != nil {
		return fmt.Errorf("there is no store at %s; pass --store or --nats", f.Store)
	}
	return f.with(ctx, log, use)
}

// workerFlags are for the stages that run on the bus.
type workerFlags struct {
	busFlags
	Drain      bool          `group:"Bus" help:"Exit once all stored reports are handled and committed."`
	Checkpoint time.Duration `default:"1m" group:"Bus" help:"How often to store the stage's state, and to close Parquet files."`
}

func (f workerFlags) Validate() error {
	if f.Checkpoint < 10*time.Millisecond {
		return fmt.Errorf("--checkpoint must be at least 10ms, not %s", f.Checkpoint)
	}
	return nil
}

// work is with for a worker. Ctrl-C is how one that is not draining is meant to stop.
func (f workerFlags) work(ctx context.Context, log zerolog.Logger, use func(*bus.Bus) error) error {
	if err := f.with(ctx, log, use); f.Drain || !cli.IsInterruption(err) {
		return err
	}
	return nil
}

// outcome makes broken messages a failure, once all the others are handled.
func outcome(counts stage.Counts, err error) error {
	if counts.Broken > 0 && (err == nil || cli.IsInterruption(err)) {
		return fmt.Errorf("broken messages set aside: %d; 'eshop tail rejects --all' has the reasons", counts.Broken)
	}
	return err
}

// describe says what a stage has read.
func describe(counts stage.Counts) string {
	text := fmt.Sprintf("read %d reports", counts.Reports)
	if counts.Late > 0 {
		text += fmt.Sprintf(" and left out %d late or repeated records", counts.Late)
	}
	return text
}
