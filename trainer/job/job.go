// Package job runs a training as its flags describe it, in eshop or in eshop-train. Of eshop it imports trainer, corpus, storage and cli.
package job

import (
	"errors"
	"fmt"
	"time"

	"eshop/trainer"
)

// Flags are the settings of a training.
type Flags struct {
	Preset      string        `default:"auto" enum:"auto,trees,compact,paper" help:"The model: boosted trees, the compact TCN, or the paper's. auto is trees, or on a small site the better of the first two."`
	Ready       float64       `default:"0.99" help:"The share of handovers that should find their target prepared."`
	Preparation time.Duration `default:"35ms" help:"How long preparing a target takes; 87ms is a field median."`
	MaxTargets  int           `default:"2" help:"How many targets may be prepared at once, up to 3."`
	Steps       int           `placeholder:"N" help:"Training steps, or trees. The default suits the preset and the amount of data."`
	Seed        uint64        `default:"1" help:"Seeds all that is random."`
	Device      string        `default:"auto" enum:"auto,cpu,cuda" help:"Where to train a TCN: ${enum}."`
}

// Options converts the flags.
func (f Flags) Options() trainer.Options {
	return trainer.Options{Preset: f.Preset, Ready: f.Ready, Preparation: f.Preparation, Targets: f.MaxTargets, Steps: f.Steps, Seed: f.Seed}
}

// Job is what 'eshop train' hands to eshop-train.
type Job struct {
	Data []string `type:"files" placeholder:"DIR" help:"Labelled Parquet from 'eshop process': folders or files."`
	Out  string   `placeholder:"MODEL" help:"The model file to write."`
	Flags
	JSON bool `help:"Print the scores as JSON."`
}

// Check is for a job that is to be run as it stands.
func (j Job) Check() error {
	if len(j.Data) == 0 || j.Out == "" {
		return errors.New("training needs --data and --out")
	}
	return j.Options().Validate()
}

// Arguments spells the job out for eshop-train.
func (j Job) Arguments() []string {
	arguments := []string{
		"--out=" + j.Out, "--preset=" + j.Preset, "--device=" + j.Device, fmt.Sprint("--ready=", j.Ready), fmt.Sprint("--preparation=", j.Preparation),
		fmt.Sprint("--max-targets=", j.MaxTargets), fmt.Sprint("--steps=", j.Steps), fmt.Sprint("--seed=", j.Seed), fmt.Sprint("--json=", j.JSON),
	}
	for _, path := range j.Data {
		arguments = append(arguments, "--data="+path)
	}
	return arguments
}
