package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/rs/zerolog"

	"eshop/internal/atomicfile"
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
	err := c.checkOutputs()
	if err != nil {
		return err
	}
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

func (c *estimateCommand) checkOutputs() error {
	if c.Out != "" && c.Rejects != "" && isSamePath(c.Out, c.Rejects) {
		return errors.New("--out and --rejects are the same file; give each its own")
	}
	return cmp.Or(c.FeedFlags.refuseOverwriting(c.Feed, "--out", c.Out), c.FeedFlags.refuseOverwriting(c.Feed, "--rejects", c.Rejects))
}

// isSamePath is for files that need not exist yet.
func isSamePath(a, b string) bool {
	absoluteA, errA := filepath.Abs(a)
	absoluteB, errB := filepath.Abs(b)
	return errA == nil && errB == nil && absoluteA == absoluteB
}

// refuseOverwriting fails if the flag's output is, by any path, a file that the command reads.
// Its error leaves the path out, as that may hold a subscriber's id.
func (f feedFlags) refuseOverwriting(patterns []string, flag, output string) error {
	written := existingFile(output)
	if written == nil {
		return nil
	}
	files, _ := feed.Expand(patterns) // Opening the feed reports the same fault, before anything is written.
	inputs := []struct {
		name  string
		paths []string
	}{
		{"a file of the feed", files},
		{"the --settings file", []string{f.Settings}},
		{"the --mapping file", []string{f.Mapping}},
		{"the --id-key-file", []string{f.IDKeyFile}},
	}
	isWritten := func(path string) bool {
		read, err := os.Stat(path)
		if path == feed.Stdin {
			read, err = os.Stdin.Stat()
		}
		return err == nil && os.SameFile(read, written)
	}
	for _, input := range inputs {
		if slices.ContainsFunc(input.paths, isWritten) {
			return fmt.Errorf("%s would overwrite %s; give it another path", flag, input.name)
		}
	}
	return nil
}

// existingFile is nil if there is none. It also tries the cleaned path, as writing to new/../feed.csv makes the folder first.
func existingFile(path string) os.FileInfo {
	for _, tried := range []string{path, filepath.Clean(path)} {
		info, err := os.Stat(tried)
		if err == nil && info.Mode().IsRegular() {
			return info
		}
	}
	return nil
}

// collect reads the feed, and also returns the hysteresis that its labelling has.
func (c *estimateCommand) collect(ctx context.Context, log zerolog.Logger, options feed.Options) (_ *estimate.Collector, hysteresisDB float64, _ error) {
	defer tuneCollector(usualGrowth)()
	opened, err := feed.Open(ctx, c.Feed, options)
	if err != nil {
		return nil, 0, err
	}
	defer opened.Close()
	collector, table := new(estimate.Collector), episodes.NewTable[estimate.Episode]()
	err = opened.Produce(ctx, func(batch *schemas.Batch) error {
		hysteresisDB = float64(batch.Labelling.HysteresisDB)
		collector.Use(batch.Labelling)
		table.Walk(batch, collector)
		return nil
	})
	if err != nil {
		return nil, 0, err
	}
	where := "--rejects FILE would keep them"
	if c.Rejects != "" {
		where = "they are in " + c.Rejects
	}
	logReading(log, opened, where)
	return collector, hysteresisDB, writeLetters(opened, c.Rejects, true)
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
	return atomicfile.Write(c.Out, table.Bytes())
}
