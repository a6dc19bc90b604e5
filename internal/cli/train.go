package cli

import (
	"fmt"

	"eshop/trainer"
)

// TrainFlags are the settings of a training.
type TrainFlags struct {
	Preset string  `default:"compact" enum:"compact,paper" help:"The network: ${enum}."`
	Ready  float64 `default:"0.99" help:"The share of handovers that should find their target prepared."`
	Steps  int     `placeholder:"N" help:"Training steps. The default suits the preset and the amount of data."`
	Seed   uint64  `default:"1" help:"Seeds all that is random."`
	Device string  `default:"auto" enum:"auto,cpu,cuda" help:"Where to train: ${enum}."`
}

// Options converts the flags.
func (f TrainFlags) Options() trainer.Options {
	return trainer.Options{Preset: f.Preset, Ready: f.Ready, Steps: f.Steps, Seed: f.Seed}
}

// TrainJob is the command line of 'eshop train', and so of eshop-train.
type TrainJob struct {
	Data string `required:"" placeholder:"DIR" help:"Labelled Parquet, from 'eshop process'."`
	Out  string `required:"" placeholder:"MODEL" help:"The model file to write."`
	TrainFlags
	JSON bool `help:"Print the scores as JSON."`
}

// Arguments spells the job out for eshop-train.
func (j TrainJob) Arguments() []string {
	return []string{
		"--data=" + j.Data, "--out=" + j.Out, "--preset=" + j.Preset, "--device=" + j.Device,
		fmt.Sprint("--ready=", j.Ready), fmt.Sprint("--steps=", j.Steps), fmt.Sprint("--seed=", j.Seed), fmt.Sprint("--json=", j.JSON),
	}
}

// PrintResult writes a training's scores to standard output.
func PrintResult(result trainer.Result, asJSON bool) error {
	if asJSON {
		return PrintJSON(result)
	}
	_, err := fmt.Print("\n", result.Table())
	return err
}
