// Package pipeline wires the stages to the bus, and runs them one after another for 'eshop run'. The commands only parse
// flags and call it. It may import any library package.
package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/bus/producer"
	"eshop/internal/bus/runner"
	"eshop/internal/cli"
	"eshop/internal/ops"
	"eshop/internal/stage"
	"eshop/producers"
)

// Worker is one process's place among the workers of a stage. It needs Bus, Log and Metrics.
type Worker struct {
	Bus     *bus.Bus
	Log     zerolog.Logger
	Metrics *ops.Ops
	// Drain ends the run once the reports that are stored at its start are committed.
	Drain bool
	// Checkpoint and MaxLag are nil for the stage's defaults.
	Checkpoint, MaxLag *time.Duration
	CloseIdle          time.Duration
	IsRollingUpdate    bool
}

// Files are closed seldom, so that they are large. A predictor's checkpoints are what bounds its pause after a crash.
var (
	fileTiming    = timing{checkpoint: 5 * time.Minute, maxLag: time.Minute}
	triggerTiming = timing{checkpoint: 5 * time.Second, maxLag: time.Second}
)

type timing struct{ checkpoint, maxLag time.Duration }

// serve completes the job from the worker, and runs it. Broken messages and gaps are a failure, once all else is handled.
func serve[O any](ctx context.Context, w Worker, usual timing, job runner.Worker[O], report func(stage.Counts)) error {
	job.Drain, job.Idle, job.Options.IsRollingUpdate = w.Drain, w.CloseIdle, w.IsRollingUpdate
	job.Checkpoint = *cmp.Or(w.Checkpoint, &usual.checkpoint)
	job.MayPutOffCheckpoints = job.Shadow && w.Checkpoint == nil
	job.Monitor = w.Metrics.Watch(w.Bus, *cmp.Or(w.MaxLag, &usual.maxLag))
	counts, err := runner.Run(ctx, w.Bus, job)
	if err != nil && !cli.IsInterruption(err) {
		return err
	}
	report(counts)
	return cmp.Or(LossError(counts), err)
}

// LossError is nil if no input was lost or broken.
func LossError(counts stage.Counts) error {
	switch {
	case counts.Gaps > 0:
		return fmt.Errorf("places where input was lost: %d; 'eshop tail rejects --all' has them", counts.Gaps)
	case counts.Broken > 0:
		return fmt.Errorf("broken messages set aside: %d; 'eshop tail rejects --all' has the reasons", counts.Broken)
	}
	return nil
}

// describe says what a stage has read.
func describe(counts stage.Counts) string {
	text := fmt.Sprintf("read %d reports", counts.Reports)
	if counts.Late > 0 {
		text += fmt.Sprintf(" and left out %d late or repeated records", counts.Late)
	}
	return text
}

// Publish stores a source's records, and logs how many reports those were.
func Publish(ctx context.Context, log zerolog.Logger, source stage.Source, to *producer.Producer) error {
	reports, err := producers.Publish(ctx, source, to)
	if err == nil || reports > 0 {
		log.Info().Msgf("stored %d reports in namespace %s", reports, to.Bus().Namespace)
	}
	return err
}
