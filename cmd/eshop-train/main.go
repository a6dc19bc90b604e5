//go:build libtorch

// Command eshop-train is the part of eshop that needs libtorch. 'eshop train' and 'eshop run' start it.
package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"
	"github.com/schollz/progressbar/v3"

	"eshop/internal/atomicfile"
	"eshop/internal/cli"
	"eshop/trainer"
	"eshop/trainer/corpus"
	"eshop/trainer/job"
	"eshop/trainer/torch"
)

type command struct {
	job.Job
	cli.LogFlags
	Describe  bool `env:"-" help:"Instead, say which libtorch and device it uses."`
	CheckCUDA bool `name:"check-cuda" env:"-" help:"Instead, check training on CUDA against training on the CPU."`
}

func main() {
	os.Exit(cli.Main(&command{}, kong.Name("eshop-train"), kong.Description("Fit a model to labelled Parquet. The same as 'eshop train'.")))
}

func (c *command) Run(ctx context.Context, log zerolog.Logger) error {
	if c.CheckCUDA {
		return checkCUDA(ctx)
	}
	device, err := torch.OpenDevice(c.Device)
	if err != nil {
		return err
	} else if c.Describe {
		version, path := torch.Library()
		_, err := fmt.Printf("libtorch   %s, %s\nDevice     %s\n", version, path, device.Name())
		return err
	} else if err := c.Check(); err != nil {
		return err
	}
	// Made first, so that a bad path fails before the training and not after it.
	file, err := atomicfile.Create(c.Out)
	if err != nil {
		return err
	}
	defer file.Abort()
	rows, err := corpus.Load(ctx, c.Data...)
	if err != nil {
		return err
	}
	defer rows.Close()
	started := time.Now()
	trained, result, err := trainer.Train(ctx, device, rows, c.Options(), newProgress(log, c.Preset+" on "+device.Name()))
	if err != nil {
		return err
	}
	data, err := trained.Marshal()
	if err != nil {
		return err
	}
	if _, err := file.Write(data); err != nil {
		return err
	}
	_, err = os.Stat(c.Out)
	if err == nil && result.Fit.Ending == trainer.Interrupted {
		// An interrupted model may be far worse than the one that is there, so it must not replace it.
		file.Path += ".interrupted"
	}
	if err := file.Commit(); err != nil {
		return err
	}
	log.Info().Msgf("trained in %s; wrote %s", time.Since(started).Round(100*time.Millisecond), file.Path)
	return cmp.Or(cli.Print(result, "\n"+result.Summary(), c.JSON), context.Cause(ctx))
}

// newProgress draws a bar on a terminal, and otherwise logs a line for each fifth of the work.
func newProgress(log zerolog.Logger, what string) trainer.Progress {
	var bar *progressbar.ProgressBar
	onTerminal, shown := cli.OnTerminal(), math.NaN()
	return func(step, steps int, loss float64) {
		if !onTerminal {
			if 5*step/steps != 5*(step-1)/steps {
				validated := ""
				if !math.IsNaN(loss) {
					validated = fmt.Sprintf(", validation loss %.4f", loss)
				}
				log.Info().Msgf("training %s: step %d of %d%s", what, step, steps, validated)
			}
			return
		}
		if bar == nil {
			bar = progressbar.NewOptions(steps, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription("training "+what),
				progressbar.OptionSetWidth(20), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
		}
		if loss != shown && !math.IsNaN(loss) {
			shown = loss
			bar.Describe(fmt.Sprintf("training %s, loss %.4f", what, loss))
		}
		_ = bar.Set(step) // A bar that cannot be drawn is no reason to stop.
	}
}
