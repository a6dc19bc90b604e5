package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/rs/zerolog"

	"eshop/internal/stage"
	"eshop/internal/storage"
	"eshop/processors/episodes"
	"eshop/processors/estimate"
	"eshop/producers/feed"
	"eshop/schemas"
)

type estimateCommand struct {
	Feed      []string  `arg:"" sep:"none" help:"CSV, JSON or Parquet files or folders, or - for standard input."`
	Out       string    `placeholder:"FILE" help:"Where the table goes, as CSV (default: standard output)."`
	FeedFlags feedFlags `embed:"" group:"Feed"`
	rejectsFlag
}

func (c *estimateCommand) Run(ctx context.Context, log zerolog.Logger) error {
	options, err := c.FeedFlags.options()
	if err != nil {
		return err
	}
	collector, hysteresisDB, err := c.collect(ctx, log, options)
	if err != nil {
		return err
	}
	network, err := collector.Estimate()
	if errors.Is(err, estimate.ErrRuledOut) {
		for _, obstacle := range collector.Obstacles() {
			err = fmt.Errorf("%w; %s", err, obstacle)
		}
		return err
	}
	for _, obstacle := range collector.Obstacles() {
		log.Warn().Msg(obstacle.String())
	}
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
	return c.write(network, estimate.Given{HysteresisDB: hysteresisDB, Rows: rowsToKeep(log, options)})
}

// collect reads the feed, and also returns the hysteresis that its labelling has.
func (c *estimateCommand) collect(ctx context.Context, log zerolog.Logger, options feed.Options) (_ *estimate.Collector, hysteresisDB float64, err error) {
	collector, table := new(estimate.Collector), episodes.NewTable[estimate.Episode]()
	input := inFlags{In: c.Feed, feedFlags: c.FeedFlags, rejectsFlag: c.rejectsFlag}
	err = input.readWith(ctx, log, options, "", func(source stage.Source) error {
		return source.Produce(ctx, func(batch *schemas.Batch) error {
			hysteresisDB = float64(batch.Labelling.HysteresisDB)
			collector.Use(batch.Labelling)
			table.Walk(batch, collector)
			return nil
		})
	})
	return collector, hysteresisDB, err
}

// rowsToKeep leaves out those of UEs whose ids are hashed, as a table with the hashes would be hashed again when it is read.
func rowsToKeep(log zerolog.Logger, options feed.Options) []schemas.Record {
	if options.Key == nil {
		return options.Settings
	}
	rows := slices.DeleteFunc(slices.Clone(options.Settings), func(row schemas.Record) bool { return row.UE != "" })
	if len(rows) < len(options.Settings) {
		log.Warn().Msg("with --id-key-file the table lacks the rows of --settings that name a UE; add them again")
	}
	return rows
}

func (c *estimateCommand) write(network *estimate.Network, given estimate.Given) error {
	if c.Out == "" {
		return network.WriteTable(os.Stdout, given)
	}
	var table bytes.Buffer
	err := network.WriteTable(&table, given)
	if err != nil {
		return err
	}
	return storage.Write(c.Out, table.Bytes())
}
