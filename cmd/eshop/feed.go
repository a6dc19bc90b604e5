package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/internal/stage"
	"eshop/internal/storage"
	"eshop/pipeline"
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

// feedFlags say how to read a feed.
type feedFlags struct {
	Mapping    string             `placeholder:"FILE|PRESET" help:"For any form but eshop's own: a YAML file, or nemo, gnettrack, network-survey, mobileinsight-lte, mobileinsight-nr, oran or tshark-rrc."`
	TimeFormat string             `placeholder:"FORMAT" help:"For ambiguous times: s, ms, us, ns, day-first, month-first, year-first, spreadsheet, or a pattern such as %Y%m%d%H%M%S."`
	TimeZone   string             `placeholder:"ZONE" help:"Of times that state none, as in Europe/Dublin or +01:00 (default: UTC)."`
	Unit       string             `default:"auto" enum:"auto,dbm,tenths-dbm,negated-dbm,watts,milliwatts,asu,nr-index,lte-index" help:"Of the levels: ${enum}. auto is the mapping's, or else dbm."`
	Hold       time.Duration      `placeholder:"DURATION" help:"Keep each cell's level in later reports for this long, where cells are logged at times of their own."`
	SameTime   time.Duration      `placeholder:"DURATION" help:"Join a UE's rows into one report if their times are at most this far apart."`
	Missing    []string           `placeholder:"VALUE" help:"Further spellings of no cell or no level, such as 65535."`
	Accept     []feed.ProblemKind `placeholder:"PROBLEM" help:"Use the feed in spite of these problems, as 'eshop inspect' names them."`
	Labels     string             `default:"auto" enum:"auto,a3,serving,machine" help:"Where handovers come from: ${enum}. a3 means the event's own rows."`
	Settings   string             `placeholder:"FILE" help:"A table of event settings for the network, cells, cell pairs or UEs. Its rows win over the event's flags."`
	eventFlags
	MaxGap    time.Duration `placeholder:"DURATION" help:"The silence that ends a UE's episode (default: ten of its report intervals, at least 1s)."`
	IDKeyFile string        `name:"id-key-file" placeholder:"FILE" help:"Replace each UE's id by its hash under the key in this file."`
}

func (f feedFlags) options() (options feed.Options, err error) {
	options = feed.Options{
		TimeFormat: feed.TimeFormat(f.TimeFormat), TimeZone: f.TimeZone, Unit: feed.Unit(strings.TrimPrefix(f.Unit, "auto")), Hold: f.Hold, Choices: f.choices(),
		SameTime: f.SameTime, Missing: f.Missing, Accept: f.Accept,
	}
	options.Choices.Source, options.Choices.MaxGap = schemas.LabelSource(strings.TrimPrefix(f.Labels, "auto")), f.MaxGap
	options.Mapping, err = feed.LoadMapping(f.Mapping)
	if err != nil {
		return options, err
	}
	options.Key, err = feed.LoadKey(f.IDKeyFile)
	if err != nil {
		return options, err
	}
	options.Settings, err = feed.LoadSettings(context.Background(), f.Settings, options)
	return options, err
}

// rejectsFlag is for a command that has no bus to keep its dead letters.
type rejectsFlag struct {
	Rejects string `placeholder:"FILE" help:"Where the rows that cannot be used go (default: beside the command's other files, if it writes any)."`
}

// inFlags let a command read files.
type inFlags struct {
	In []string `type:"files" placeholder:"FEED" help:"Read these CSV, JSON, Parquet or pcap files or folders, or - for standard input."`
	feedFlags
	rejectsFlag
}

// check refuses flags that would be ignored: on the bus, the producer's settings travel with the reports.
func (f inFlags) check(typed *kong.Context) error {
	flag := typedIn(typed, "Feed")
	if flag != "" && len(f.In) == 0 {
		return fmt.Errorf("--%s needs --in; for the bus, give it to 'eshop ingest' or 'eshop route'", flag)
	}
	return nil
}

// read keeps the feed open while use runs, and then logs how it was read. Its dead letters go to --rejects,
// or else to the command's own place for them, which may be none.
func (f inFlags) read(ctx context.Context, log zerolog.Logger, rejects string, use func(stage.Source) error) error {
	options, err := f.options()
	if err != nil {
		return err
	}
	return f.readWith(ctx, log, options, rejects, use)
}

// readWith does what read does, for a caller that has loaded the options already.
func (f inFlags) readWith(ctx context.Context, log zerolog.Logger, options feed.Options, rejects string, use func(stage.Source) error) error {
	defer tuneCollector(usualGrowth)()
	opened, err := feed.Open(ctx, f.In, options)
	if err != nil {
		return opened.WithAdvice(ctx, err)
	}
	defer opened.Close()
	if err := use(feed.Checked{Feed: opened}); err != nil {
		return opened.WithAdvice(ctx, err)
	}
	rejects, where := cmp.Or(f.Rejects, rejects), "--rejects FILE would keep them"
	if rejects != "" {
		where = "they are in " + pipeline.LastingPath(rejects)
	}
	logReading(log, opened, where)
	return writeLetters(opened, rejects, f.Rejects != "")
}

// feedFiles lists a feed's files ahead of its reading, which meets any lasting failure again and reports it without a raw id.
// An object store's failure may pass, so that one is returned, without its path.
func feedFiles(patterns []string) ([]string, error) {
	paths, err := feed.Expand(patterns)
	if storage.IsStoreFault(err) {
		return nil, errors.Unwrap(err)
	}
	return paths, nil
}

// names are what a report calls the feed. A file's name may be a subscriber's id.
func (f inFlags) names() []string {
	if f.IDKeyFile != "" {
		return []string{"a feed with hashed ids"}
	}
	return f.In
}

// writeLetters writes the dead letters to the path. If there are none it leaves no file, unless the user asked for one.
func writeLetters(opened *feed.Feed, path string, asked bool) error {
	if path == "" {
		return nil
	} else if opened.Tally.Rejected == 0 && !asked {
		// A file that an earlier run left would pass for this run's.
		return storage.Remove(path)
	}
	file, err := storage.Create(path)
	if err != nil {
		return err
	}
	defer file.Abort()
	writer := bufio.NewWriter(file)
	err = opened.Letters(func(letter []byte) error {
		_, err := fmt.Fprintf(writer, "%s\n", letter)
		return err
	})
	if err != nil {
		return err
	}
	if err := writer.Flush(); err != nil {
		return err
	}
	return file.Commit()
}

func describeLabels(opened *feed.Feed) (ways []string) {
	for _, labelling := range opened.Labellings() {
		source := map[schemas.LabelSource]string{schemas.FromA3: "its event rows", schemas.FromServing: "its serving cells", schemas.FromMachine: "the event machine"}[labelling.Source]
		event := fmt.Sprintf("%s, time-to-trigger %s", labelling.Event, labelling.TimeToTrigger)
		if opened.HasSettings() {
			event = "as the settings say, or else " + event
		}
		ways = append(ways, fmt.Sprintf("%s (%s)", source, event))
	}
	return ways
}

func logReading(log zerolog.Logger, opened *feed.Feed, where string) {
	for _, path := range opened.Skipped {
		log.Info().Msgf("passed over %s, which does not fit the mapping", path)
	}
	log.Info().Msgf("labels come from %s", strings.Join(describeLabels(opened), " and "))
	logTally(log, &opened.Tally, where)
}

func logTally(log zerolog.Logger, tally *feed.Tally, where string) {
	if tally.Repeats > 0 {
		log.Info().Msgf("ignored %d levels that their report already had", tally.Repeats)
	}
	if tally.Conflicts > 0 {
		log.Warn().Msgf("left out %d levels that conflict with another for the same UE, cell, beam and time; %s", tally.Conflicts, feed.ConflictCauses)
	}
	if tally.Unnamed > 0 {
		log.Info().Msgf("ignored %d levels that name no cell", tally.Unnamed)
	}
	for _, doubt := range tally.Doubts {
		log.Warn().Msg(doubt)
	}
	if tally.Rejected > 0 {
		log.Warn().Msgf("rejected %d of %d rows, as at %s; %s", tally.Rejected, tally.Rows, tally.Example(), where)
	}
}
