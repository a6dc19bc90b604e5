package main

import (
	"context"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/bus/group"
	"eshop/internal/cli"
	"eshop/internal/ops"
	"eshop/pipeline"
)

// serviceFlags are for the commands that run until they are stopped.
type serviceFlags struct {
	busFlags
	Metrics string `placeholder:"HOST:PORT" group:"Worker" help:"Serve /metrics, /healthz and /readyz there. With no host, on loopback."`
}

// serve connects, starts the metrics server, and runs until interrupted. That is no error, unless it is draining.
func (f serviceFlags) serve(ctx context.Context, log zerolog.Logger, name string, isDraining bool, use func(*bus.Bus, *ops.Ops) error) error {
	shown := ops.New(name)
	if f.Metrics != "" {
		url, stop, err := shown.Serve(ctx, f.Metrics)
		if err != nil {
			return err
		}
		defer stop()
		log.Info().Msgf("metrics are at %s/metrics", url)
	}
	err := f.with(ctx, log, func(connection *bus.Bus) error {
		shown.Connected(connection)
		group.Attend(connection, name)
		return use(connection, shown)
	})
	if isDraining || !cli.IsInterruption(err) {
		return err
	}
	return nil
}

// rollingFlag is for the workers that must agree with their peers.
type rollingFlag struct {
	RollingUpdate bool `group:"Worker" help:"Join running workers whose settings differ, in order to replace them. Until you stop those, each UE gets one or the other."`
}

func (f rollingFlag) peerOptions(values map[string]string) group.Options {
	return group.Options{Values: values, IsRollingUpdate: f.RollingUpdate}
}

// workerFlags are for the stages that run on the bus.
type workerFlags struct {
	serviceFlags
	Drain      bool           `group:"Worker" help:"Exit once all stored reports are handled and committed."`
	Checkpoint *time.Duration `placeholder:"DURATION" group:"Worker" help:"How often to store the stage's state, and to close Parquet files (default: 5m, and for predict 5s)."`
	MaxLag     *time.Duration `placeholder:"DURATION" group:"Worker" help:"How far behind it can be and still be ready, or keep its partitions beside peers that keep up (default: 1m, and for predict 1s)."`
	CloseIdle  time.Duration  `default:"1m" group:"Worker" help:"Close a UE that its producer has left open, after this much silence or up to twice that. 0 never does."`
	rollingFlag
}

// serveStage runs a worker of the stage on the bus.
func (f workerFlags) serveStage(ctx context.Context, log zerolog.Logger, name string, run func(pipeline.Worker) error) error {
	return f.serve(ctx, log, name, f.Drain, func(connection *bus.Bus, metrics *ops.Ops) error {
		return run(pipeline.Worker{
			Bus: connection, Log: log, Metrics: metrics, Drain: f.Drain, Checkpoint: f.Checkpoint, MaxLag: f.MaxLag, CloseIdle: f.CloseIdle, IsRollingUpdate: f.RollingUpdate,
		})
	})
}

func (f workerFlags) Validate() error {
	if f.Checkpoint != nil && *f.Checkpoint < 10*time.Millisecond {
		return fmt.Errorf("--checkpoint must be at least 10ms, not %s", f.Checkpoint)
	} else if f.CloseIdle != 0 && f.CloseIdle < 100*time.Millisecond {
		return fmt.Errorf("--close-idle must be 0 or at least 100ms, not %s", f.CloseIdle)
	}
	return nil
}
