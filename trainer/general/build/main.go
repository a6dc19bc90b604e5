// Command build trains the general model and writes its file. 'make general' runs it.
package main

import (
	"context"
	"os"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/internal/cli"
	"eshop/internal/storage"
	"eshop/trainer/general"
)

type command struct {
	Out      string        `required:"" placeholder:"MODEL" help:"The model file to write."`
	Sites    int           `default:"1200" help:"How many random sites to simulate."`
	UEs      int           `name:"ues" default:"14" help:"How many UEs drive on each."`
	Duration time.Duration `default:"40s" help:"How long each UE drives."`
	Trees    int           `default:"400" help:"The most trees to grow."`
	cli.LogFlags
}

func main() {
	os.Exit(cli.Main(&command{}, kong.Name("build"), kong.Description("Train the general model on the simulator.")))
}

func (c *command) Run(ctx context.Context, log zerolog.Logger) error {
	tell := func(format string, values ...any) { log.Info().Msgf(format, values...) }
	m, err := general.Train(ctx, general.Options{Sites: c.Sites, UEs: c.UEs, Duration: c.Duration, Trees: c.Trees, Log: tell})
	if err != nil {
		return err
	}
	file, err := m.Marshal()
	if err != nil {
		return err
	}
	return storage.Write(c.Out, file)
}
