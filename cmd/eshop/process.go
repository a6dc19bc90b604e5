package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/internal/stage"
	"eshop/internal/storage"
	"eshop/pipeline"
	"eshop/processors"
	"eshop/producers/feed"
)

// typedIn returns the name of a flag of the group that is on the command line itself, if any is.
func typedIn(typed *kong.Context, group string) string {
	for _, step := range typed.Path {
		flag := step.Flag
		if flag != nil && !step.Resolved && flag.Group != nil && flag.Group.Key == group {
			return flag.Name
		}
	}
	return ""
}

type countdownFlag struct {
	MaxCountdown time.Duration `default:"30s" help:"Longer countdowns are NULL."`
}

func (f countdownFlag) check() error {
	if f.MaxCountdown <= 0 || f.MaxCountdown > time.Hour {
		return fmt.Errorf("--max-countdown must be above 0 and at most 1h, not %s", f.MaxCountdown)
	}
	return nil
}

type processCommand struct {
	Out string `required:"" placeholder:"DIR" help:"Where the Parquet files go."`
	countdownFlag
	Feed inFlags `embed:"" group:"Feed"`
	workerFlags
}

func (c *processCommand) Run(ctx context.Context, log zerolog.Logger, typed *kong.Context) error {
	if err := cmp.Or(c.check(), c.Feed.check(typed)); err != nil {
		return err
	}
	if len(c.Feed.In) == 0 {
		return c.serveStage(ctx, log, pipeline.ProcessorName, func(worker pipeline.Worker) error { return worker.Process(ctx, c.Out, c.MaxCountdown) })
	}
	paths, err := feedFiles(c.Feed.In)
	if err != nil {
		return err
	}
	var summary processors.Summary
	path := storage.Join(c.Out, nameFor(paths))
	err = c.Feed.read(ctx, log, strings.TrimSuffix(path, "parquet")+feed.RejectsFile, func(source stage.Source) (err error) {
		summary, err = processors.LabelInto(ctx, source, c.MaxCountdown, path)
		return err
	})
	if err == nil {
		pipeline.LogRows(log, summary, c.Out)
	}
	return err
}

// nameFor returns the same name for the same input files, so that processing them again replaces their rows.
// Nothing tells that standard input is the same, so it gets a new name each time.
func nameFor(paths []string) string {
	hash := sha256.New()
	for _, path := range paths {
		// Abs fails only without a working directory, and then opening the file has failed already.
		absolute, _ := storage.Abs(path)
		if path == feed.Stdin {
			absolute = rand.Text()
		}
		hash.Write([]byte(absolute + "\x00"))
	}
	return processors.FeedFile(fmt.Sprintf("%.6x", hash.Sum(nil)))
}
