//go:build libtorch

// Command eshop-train is the part of eshop that needs libtorch. 'eshop train' and 'eshop run' start it.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/internal/cli"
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
	return c.Execute(ctx, log, device, os.Stdout)
}
