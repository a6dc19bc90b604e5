package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/rs/zerolog"

	"eshop/internal/cli"
	"eshop/trainer"
	"eshop/trainer/job"
)

const trainerName = "eshop-train"

// FindTrainer looks beside this program, then on the PATH.
func FindTrainer() (string, error) {
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), trainerName)); err == nil {
			return path, nil
		}
	}
	if path, err := exec.LookPath(trainerName); err == nil {
		return path, nil
	}
	return "", errors.New("training a TCN needs " + trainerName + " beside eshop or on the PATH; on Linux, 'make install' in eshop's source or the release archive gives both")
}

// Train prints the scores to output. It fits trees in this process, and starts the trainer for a TCN.
func Train(ctx context.Context, log zerolog.Logger, training job.Job, output io.Writer) error {
	usesTrainer, err := UsesTrainer(training.Flags)
	if err != nil {
		return err
	}
	if usesTrainer {
		return RunTrainer(ctx, output, training.Arguments()...)
	}
	return training.Execute(ctx, log, nil, output)
}

// UsesTrainer reports whether a training will start the trainer. It fails if the training needs one, and there is none.
func UsesTrainer(flags job.Flags) (bool, error) {
	_, err := FindTrainer()
	switch flags.Preset {
	case trainer.Trees:
		return false, nil
	case trainer.Auto:
		return err == nil, nil
	}
	return true, err
}

// RunTrainer runs the trainer, which logs to standard error and prints to output.
func RunTrainer(ctx context.Context, output io.Writer, arguments ...string) error {
	path, err := FindTrainer()
	if err != nil {
		return err
	}
	child := exec.CommandContext(ctx, path, arguments...)
	child.Stdout, child.Stderr = output, os.Stderr
	child.Cancel = func() error { return child.Process.Signal(syscall.SIGTERM) }
	var exit *exec.ExitError
	err = child.Run()
	switch {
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

// TrainCandidate is Train for a round of retraining. A TCN is trained in a process of its own, so that whatever libtorch holds on to ends with each round.
func TrainCandidate(ctx context.Context, log zerolog.Logger, training job.Job, files []string) ([]byte, error) {
	folder, err := os.MkdirTemp("", "eshop-candidate-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	training.Data, training.Out = files, filepath.Join(folder, modelFile)
	err = Train(ctx, log, training, os.Stdout)
	if ctx.Err() != nil || err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return os.ReadFile(training.Out)
}
