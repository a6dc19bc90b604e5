package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/stage"
	"eshop/producers"
	"eshop/producers/feed"
	"eshop/schemas"
)

// eventFlags change the event that handovers follow. Each defaults to the scenario's, or to what a
// feed's event rows state, or else to the paper's.
type eventFlags struct {
	Event         string         `default:"auto" enum:"auto,a3,a5" help:"The event that handovers follow: ${enum}."`
	TimeToTrigger *time.Duration `placeholder:"DURATION" help:"Its time-to-trigger (the paper's: 40ms)."`
	Hysteresis    *float32       `placeholder:"DB" help:"Its hysteresis (the paper's: 1)."`
	Offset        *float32       `placeholder:"DB" help:"A3's offset (the paper's: 3)."`
	Threshold1    *float32       `name:"threshold1" placeholder:"DBM" help:"A5: the serving cell is below this, as in --threshold1=-95."`
	Threshold2    *float32       `name:"threshold2" placeholder:"DBM" help:"A5: a neighbour is above this."`
}

func (f eventFlags) choices() feed.Choices {
	return feed.Choices{
		Event: schemas.Kind(strings.TrimPrefix(f.Event, "auto")), TimeToTrigger: f.TimeToTrigger,
		OffsetDB: f.Offset, HysteresisDB: f.Hysteresis, Threshold1: f.Threshold1, Threshold2: f.Threshold2,
	}
}

// feedFlags say how to read a feed's files.
type feedFlags struct {
	Mapping    string `placeholder:"FILE|PRESET" help:"For any table but the long one: a YAML file, or the preset nemo."`
	TimeFormat string `placeholder:"FORMAT" help:"For ambiguous times: s, ms, us, ns, day-first or month-first."`
	Labels     string `default:"auto" enum:"auto,a3,serving,machine" help:"Where handovers come from: ${enum}. a3 means the event's own rows."`
	eventFlags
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
	choices := f.choices()
	choices.Source, choices.MaxGap = schemas.LabelSource(strings.TrimPrefix(f.Labels, "auto")), f.MaxGap
	opened, err := feed.Open(ctx, expand(patterns), mapping, choices)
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
	var ways []string
	for _, labelling := range f.Labellings() {
		ways = append(ways, fmt.Sprintf("%s (event %s, time-to-trigger %s)", labelling.Source, labelling.Event, labelling.TimeToTrigger))
	}
	text := "label source: " + strings.Join(ways, ", ")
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
