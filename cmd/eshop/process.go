package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/bus/runner"
	"eshop/internal/ops"
	"eshop/internal/stage"
	"eshop/processors"
	"eshop/processors/labels"
	"eshop/producers/feed"
	"eshop/schemas"
)

// typedIn returns the name of a flag of the group that is on the command line itself, if any is.
func typedIn(typed *kong.Context, group string) string {
	for _, step := range typed.Path {
		if flag := step.Flag; flag != nil && !step.Resolved && flag.Group != nil && flag.Group.Key == group {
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
		return c.serve(ctx, log, processorName, c.Drain, func(connection *bus.Bus, shown *ops.Ops) error { return c.onBus(ctx, log, connection, shown) })
	}
	paths, _ := feed.Expand(c.Feed.In) // Reading the feed meets any failure again, and reports it without a raw id.
	var summary processors.Summary
	path := filepath.Join(c.Out, nameFor(paths))
	err := c.Feed.read(ctx, log, strings.TrimSuffix(path, "parquet")+feed.RejectsFile, func(source stage.Source) (err error) {
		summary, err = processors.LabelInto(ctx, source, c.MaxCountdown, path)
		return err
	})
	if err == nil {
		c.report(log, summary)
	}
	return err
}

// nameFor is the same for the same input files, so that processing them again replaces their rows.
// Nothing tells that standard input is the same, so it gets a new name each time.
func nameFor(paths []string) string {
	hash := sha256.New()
	for _, path := range paths {
		absolute, _ := filepath.Abs(path) // if there is no working directory, opening the file has failed
		if path == feed.Stdin {
			absolute = rand.Text()
		}
		hash.Write([]byte(absolute + "\x00"))
	}
	return processors.FeedFile(fmt.Sprintf("%.6x", hash.Sum(nil)))
}

const (
	processorName = "processor"
	rowsHelp      = "Rows in the Parquet files that have appeared."
)

func (c *processCommand) onBus(ctx context.Context, log zerolog.Logger, connection *bus.Bus, shown *ops.Ops) error {
	folder, err := outputFolder(c.Out)
	if err != nil {
		return err
	}
	var lock sync.Mutex
	var total processors.Summary
	rows := shown.Counter("rows_total", rowsHelp).WithLabelValues()
	observe := func(file processors.Summary) {
		lock.Lock()
		defer lock.Unlock()
		total.Rows, total.Labelled, total.Handovers = total.Rows+file.Rows, total.Labelled+file.Labelled, total.Handovers+file.Handovers
		rows.Add(float64(file.Rows))
	}
	if !c.Drain {
		log.Info().Msgf("labelling namespace %s into %s; files appear every %s, and on stopping", connection.Namespace, c.Out, *cmp.Or(c.Checkpoint, &fileTiming.checkpoint))
	}
	return runWorker(ctx, c.workerFlags, fileTiming, connection, shown, runner.Worker[[]schemas.Row]{
		Name: processorName, Topic: schemas.Datasets,
		Options: c.peerOptions(map[string]string{"--out": folder, "--max-countdown": c.MaxCountdown.String()}),
		Open: func(partition int) (stage.Stage[[]schemas.Row], stage.Sink[[]schemas.Row], error) {
			sink, err := processors.NewRowSink(processors.Destination{Folder: c.Out, StreamID: connection.ID(), Partition: partition, Observe: observe})
			labeller := labels.New(c.MaxCountdown)
			labeller.IsTransient = true
			return labeller, sink, err
		},
	}, func(counts stage.Counts) {
		total.Counts = counts
		if c.report(log, total); c.Drain && ctx.Err() == nil && counts == (stage.Counts{}) {
			log.Info().Msgf("namespace %s has no reports that a processor has not committed already", connection.Namespace)
		}
	})
}

func (c *processCommand) report(log zerolog.Logger, summary processors.Summary) {
	log.Info().Msgf("%s; wrote %d rows to %s, %d of them labelled, with %d handovers", describe(summary.Counts), summary.Rows, lastingPath(c.Out), summary.Labelled, summary.Handovers)
}
