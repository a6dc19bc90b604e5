package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"time"

	"github.com/rs/zerolog"
	"github.com/schollz/progressbar/v3"

	"eshop/internal/cli"
	"eshop/internal/storage"
	"eshop/trainer"
	"eshop/trainer/corpus"
)

// Execute trains in this process, writes the model, and prints its scores to output. The backend may be nil unless the preset is a TCN.
func (j Job) Execute(ctx context.Context, log zerolog.Logger, backend trainer.Backend, output io.Writer) error {
	// Made first, so that a bad path fails before the training and not after it.
	file, err := storage.Create(j.Out)
	if err != nil {
		return err
	}
	defer file.Abort()
	rows, err := corpus.Load(ctx, j.Data...)
	if err != nil {
		return err
	}
	defer rows.Close()
	if rows.EarlyRows > 0 {
		log.Info().Msg(rows.Omitted())
	}
	started := time.Now()
	trained, result, err := trainer.Train(ctx, backend, rows, j.Options(), newProgress(log))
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
	_, err = storage.Stat(j.Out)
	if !errors.Is(err, fs.ErrNotExist) && result.Fit.Ending == trainer.Interrupted {
		// An interrupted model may be far worse than the one that is there, so it must not replace it.
		file.Path += ".interrupted"
	}
	if err := file.Commit(); err != nil {
		return err
	}
	log.Info().Msgf("trained in %s; wrote %s", time.Since(started).Round(100*time.Millisecond), file.Path)
	return cmp.Or(cli.PrintTo(output, result, "\n"+result.Summary(), j.JSON), context.Cause(ctx))
}

// newProgress draws a bar on a terminal, and otherwise logs a line for each fifth of the work.
func newProgress(log zerolog.Logger) trainer.Progress {
	var bar *progressbar.ProgressBar
	onTerminal, shown := cli.OnTerminal(), math.NaN()
	return func(what string, step, steps int, loss float64) {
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
		if step == 1 { // One training may take several fits.
			if bar != nil {
				_ = bar.Finish() // It only clears the line.
			}
			shown = math.NaN()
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
