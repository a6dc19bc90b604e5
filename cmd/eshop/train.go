package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"eshop/internal/cli"
)

const trainerName = "eshop-train"

type trainCommand struct{ cli.TrainJob }

func (c *trainCommand) Run(ctx context.Context) error { return train(ctx, c.TrainJob, os.Stdout) }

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
	return "", errors.New("training needs " + trainerName + " beside eshop or on the PATH; 'make build' builds it")
}

// train runs the trainer, which logs to standard error and prints its scores to output.
func train(ctx context.Context, job cli.TrainJob, output io.Writer) error {
	path, err := findTrainer()
	if err != nil {
		return err
	}
	trainer := exec.CommandContext(ctx, path, job.Arguments()...)
	trainer.Stdout, trainer.Stderr = output, os.Stderr
	trainer.Cancel = func() error { return trainer.Process.Signal(syscall.SIGTERM) }
	var exit *exec.ExitError
	switch err := trainer.Run(); {
	case errors.As(err, &exit) && exit.ExitCode() == loaderFailure:
		return errors.New(trainerName + " could not load libtorch or its shim; 'make build' sets them up again")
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
