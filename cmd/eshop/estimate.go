package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/rs/zerolog"

	"eshop/internal/atomicfile"
	"eshop/internal/stage"
	"eshop/processors/episodes"
	"eshop/processors/estimate"
	"eshop/schemas"
)

type estimateCommand struct {
	Feed      []string  `arg:"" sep:"none" help:"CSV, JSON or Parquet files or folders, or - for standard input."`
	Out       string    `placeholder:"FILE" help:"Where the table goes, as CSV (default: standard output)."`
	FeedFlags feedFlags `embed:"" group:"Feed"`
	rejectsFlag
}

func (c *estimateCommand) Run(ctx context.Context, log zerolog.Logger) error {
	var collector estimate.Collector
	var hysteresisDB float32
	in := inFlags{In: c.Feed, feedFlags: c.FeedFlags, rejectsFlag: c.rejectsFlag}
	err := in.read(ctx, log, "", func(source stage.Source) error {
		table := episodes.NewTable[estimate.Episode]()
		return source.Produce(ctx, func(batch *schemas.Batch) error {
			hysteresisDB = batch.Labelling.HysteresisDB
			collector.Use(batch.Labelling)
			table.Walk(batch, &collector)
			return nil
		})
	})
	if err != nil {
		return err
	}
	network, err := collector.Estimate()
	if errors.Is(err, estimate.ErrNoReports) {
		return fmt.Errorf("%w; changes of serving cell and A5 reports do not show A3's settings", err)
	}
	if err != nil {
		return err
	}
	log.Info().Msgf("estimated the settings of %d cells from %d A3 reports; reported levels are about %.1f dB from those that the UEs compared",
		len(network.Cells), network.Handovers, network.NoiseDB)
	if network.IsBiased {
		log.Warn().Msg("the feed lacks each cell's own level, and the UEs may have compared another than the best beam's, so these estimates are rough")
	}
	return c.write(network, float64(hysteresisDB))
}

func (c *estimateCommand) write(network *estimate.Network, hysteresisDB float64) error {
	if c.Out == "" {
		return network.WriteTable(os.Stdout, hysteresisDB)
	}
	var table bytes.Buffer
	err := network.WriteTable(&table, hysteresisDB)
	if err != nil {
		return err
	}
	return atomicfile.Write(c.Out, table.Bytes())
}
