package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/internal/atomicfile"
	"eshop/internal/bus"
	"eshop/internal/cli"
	"eshop/internal/ops"
	"eshop/predictor/model"
	"eshop/predictor/registry"
	"eshop/trainer"
	"eshop/trainer/job"
	"eshop/trainer/retrain"
)

const trainerName = "eshop-train"

type trainCommand struct {
	job.Job
	Follow bool `group:"Follow" help:"Retrain as processors announce files, and promote a model that beats the current one. --data then says where this host has the files, and --out gets each promoted model; both are optional."`
	Every  int  `default:"1000" group:"Follow" help:"How many fresh handovers start a round."`
	Window int  `default:"5000000" group:"Follow" help:"How many of the newest rows a round trains on."`
	Drain  bool `group:"Follow" help:"Run at most one round, on what has been announced, and exit."`
	serviceFlags
}

func (c *trainCommand) Run(ctx context.Context, log zerolog.Logger, typed *kong.Context) error {
	if !c.Follow {
		if err := c.Check(); err != nil {
			return err
		}
		return train(ctx, c.Job, os.Stdout)
	}
	if c.Every < 1 || c.Window < 1 || len(c.Data) > 1 {
		return errors.New("--follow takes a positive --every and --window, and at most one --data")
	}
	_, err := findTrainer()
	if err = cmp.Or(c.Options().Validate(), err); err != nil {
		return err
	}
	return c.serve(ctx, log, "trainer", c.Drain, func(connection *bus.Bus, _ *ops.Ops) error {
		follower := &retrain.Follower{
			Registry: registry.Registry{Bus: connection}, Log: log, Seed: c.Seed,
			Train: func(ctx context.Context, files []string, holder *model.Model) ([]byte, error) {
				return candidate(ctx, c.inherit(typed, holder), files)
			},
			Every: c.Every, Window: c.Window, Folder: strings.Join(c.Data, ""), Promoted: c.keep,
		}
		if c.Drain {
			return follower.Once(ctx)
		}
		return follower.Run(ctx)
	})
}

// inherit keeps what the operator set for the promoted model, except where a flag says otherwise.
func (c *trainCommand) inherit(typed *kong.Context, holder *model.Model) job.Job {
	training := c.Job
	var earlier trainer.Result
	if holder == nil || json.Unmarshal(holder.Training, &earlier) != nil {
		return training
	}
	if !cli.IsSet(typed, "ready") {
		training.Ready = earlier.Options.Ready
	}
	if !cli.IsSet(typed, "preparation") {
		training.Preparation = earlier.Options.Preparation
	}
	if !cli.IsSet(typed, "max-targets") {
		training.MaxTargets = earlier.Options.Targets
	}
	return training
}

// candidate trains in a process of its own, so that whatever libtorch holds on to ends with each round.
func candidate(ctx context.Context, training job.Job, files []string) ([]byte, error) {
	folder, err := os.MkdirTemp("", "eshop-candidate-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	training.Data, training.Out = files, filepath.Join(folder, modelFile)
	if err := train(ctx, training, os.Stdout); ctx.Err() != nil || err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return os.ReadFile(training.Out)
}

func (c *trainCommand) keep(file []byte) error {
	if c.Out == "" {
		return nil
	}
	return atomicfile.Write(c.Out, file)
}

// findTrainer looks beside this program, then on the PATH.
func findTrainer() (string, error) {
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), trainerName)); err == nil {
			return path, nil
		}
	}
	if path, err := exec.LookPath(trainerName); err == nil {
		return path, nil
	}
	return "", errors.New("training needs " + trainerName + " beside eshop or on the PATH; on Linux, 'make install' in eshop's source or the release archive gives both")
}

// train runs the trainer, which logs to standard error and prints its scores to output.
func train(ctx context.Context, training job.Job, output io.Writer) error {
	return runTrainer(ctx, output, training.Arguments()...)
}

func runTrainer(ctx context.Context, output io.Writer, arguments ...string) error {
	path, err := findTrainer()
	if err != nil {
		return err
	}
	child := exec.CommandContext(ctx, path, arguments...)
	child.Stdout, child.Stderr = output, os.Stderr
	child.Cancel = func() error { return child.Process.Signal(syscall.SIGTERM) }
	var exit *exec.ExitError
	switch err := child.Run(); {
	case errors.As(err, &exit) && exit.ExitCode() == loaderFailure:
		return errors.New(trainerName + " could not load libtorch or its shim; 'make build' or 'make install' sets them up again")
	case errors.As(err, &exit) && exit.Exited():
		return cli.Reported(exit.ExitCode())
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("%s: %w", trainerName, err)
	}
	return nil
}

// loaderFailure is the exit code of a program whose shared libraries are missing.
const loaderFailure = 127
