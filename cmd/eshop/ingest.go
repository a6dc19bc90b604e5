package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/stage"
	"eshop/producers"
	"eshop/producers/feed"
	"eshop/schemas"
)

type hysteresisFlag struct {
	Hysteresis float32 `default:"1" placeholder:"DB" help:"The A3 hysteresis (default: ${default})."`
}

// feedFlags say how to read a feed's files.
type feedFlags struct {
	Mapping       string        `placeholder:"FILE|PRESET" help:"For any table but the long one: a YAML file, or the preset nemo."`
	TimeFormat    string        `placeholder:"FORMAT" help:"For ambiguous times: s, ms, us, ns, day-first or month-first."`
	Labels        string        `default:"auto" enum:"auto,a3,serving,machine" help:"Where handovers come from: ${enum}."`
	TimeToTrigger time.Duration `default:"40ms" help:"The A3 time-to-trigger."`
	Offset        float32       `default:"3" placeholder:"DB" help:"The A3 offset (default: ${default})."`
	hysteresisFlag
	MaxGap time.Duration `placeholder:"DURATION" help:"The silence that ends a UE's episode (default: ten of its report intervals, at least 1s)."`
}

func (f feedFlags) open(ctx context.Context, log zerolog.Logger, patterns []string) (stage.Source, error) {
	mapping, err := feed.LoadMapping(f.Mapping)
	if err != nil {
		return nil, err
	}
	if f.TimeFormat != "" {
		mapping.TimeFormat = feed.TimeFormat(f.TimeFormat)
	}
	if err := mapping.TimeFormat.Validate(); err != nil {
		return nil, err
	}
	labelling := schemas.Labelling{TimeToTrigger: f.TimeToTrigger, OffsetDB: f.Offset, HysteresisDB: f.Hysteresis, MaxGap: f.MaxGap}
	if f.Labels != "auto" {
		labelling.Source = schemas.LabelSource(f.Labels)
	}
	opened, err := feed.Open(ctx, expand(patterns), mapping, labelling)
	return &loggedFeed{Feed: opened, log: log}, err
}

// expand matches the globs that the shell has not, as in a config file or on Windows.
func expand(patterns []string) (paths []string) {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(pattern)
		if _, err := os.Stat(pattern); err == nil || len(matches) == 0 {
			matches = []string{pattern}
		}
		paths = append(paths, matches...)
	}
	return paths
}

// loggedFeed says how a feed was read, once it has been read to its end.
type loggedFeed struct {
	*feed.Feed
	log    zerolog.Logger
	logged bool
}

func (f *loggedFeed) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	if err := f.Feed.Produce(ctx, emit); err != nil || f.logged {
		return err
	}
	f.logged = true
	text := fmt.Sprintf("label source: %s", f.Sources())
	if f.Repeats > 0 {
		text += fmt.Sprintf("; ignored %d levels for a cell and beam that their report already had", f.Repeats)
	}
	f.log.Info().Msg(text)
	return nil
}

type ingestCommand struct {
	Feed      []string  `arg:"" sep:"none" help:"Parquet, CSV or JSON Lines files."`
	FeedFlags feedFlags `embed:"" group:"Feed"`
	busFlags
}

func (c *ingestCommand) Run(ctx context.Context, log zerolog.Logger) error {
	source, err := c.FeedFlags.open(ctx, log, c.Feed)
	if err != nil {
		return err
	}
	return c.with(ctx, log, func(connection *bus.Bus) error { return publish(ctx, log, source, connection) })
}

func publish(ctx context.Context, log zerolog.Logger, source stage.Source, connection *bus.Bus) error {
	reports, err := producers.Publish(ctx, source, connection)
	if err == nil || reports > 0 {
		log.Info().Msgf("stored %d reports in namespace %s", reports, connection.Namespace)
	}
	return err
}
