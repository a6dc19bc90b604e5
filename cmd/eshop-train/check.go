//go:build libtorch

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"eshop/processors/labels"
	"eshop/producers/simulator/scenario"
	"eshop/producers/simulator/sim"
	"eshop/trainer"
	"eshop/trainer/corpus"
	"eshop/trainer/torch"
)

// checkCUDA trains on simulated drives on the GPU and on the CPU, and fails if they disagree.
func checkCUDA(ctx context.Context) error {
	gpu, gpuErr := torch.OpenDevice("cuda")
	cpu, cpuErr := torch.OpenDevice("cpu")
	drives, simErr := sim.New(scenario.BuiltIn(scenario.PaperLOS), sim.Config{UEs: 100, Duration: 30 * time.Second, Seed: 1, ByUE: true})
	if err := cmp.Or(gpuErr, cpuErr, simErr); err != nil {
		return err
	}
	data, err := corpus.Label(ctx, drives, labels.DefaultMaxCountdown)
	if err != nil {
		return err
	}
	defer data.Close()
	agrees := true
	fmt.Println("CUDA against the CPU, from the same weights and batches:")
	err = trainer.Compare(ctx, cpu.Unsplit(), gpu, data.Episodes, func(comparison trainer.Comparison) {
		agrees = agrees && comparison.Agrees()
		fmt.Println(" ", comparison)
	})
	if err == nil && !agrees {
		return errors.New("training on CUDA disagrees with the CPU")
	} else if err == nil {
		fmt.Println("They agree.")
	}
	return err
}
