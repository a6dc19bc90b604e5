package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/bus/producer"
	"eshop/processors/dataset"
	"eshop/producers/replay"
	"eshop/schemas"
)

type replayCommand struct {
	Into        string   `default:"replay" placeholder:"NAMESPACE" help:"Where it goes: a namespace that has had nothing but replays (default: ${default})."`
	Archive     []string `type:"files" placeholder:"DIR" help:"Read what 'eshop archive' has written, and not the stream of --namespace."`
	SkipMissing bool     `help:"Replay an archive even though some of its files are gone."`
	Speed       float64  `env:"ESHOP_REPLAY_SPEED" placeholder:"FACTOR" help:"1 is as it happened, 10 ten times as fast (default: flat out)."`

	From         time.Time `placeholder:"TIME" group:"Selection" help:"The first report's time, as in 2026-01-01T12:00:00Z."`
	Until        time.Time `placeholder:"TIME" group:"Selection" help:"The time at which to stop."`
	FromSequence uint64    `placeholder:"N" group:"Selection" help:"The first message of the report stream."`
	ToSequence   uint64    `placeholder:"N" group:"Selection" help:"And the last."`
	UE           []string  `name:"ue" sep:"none" placeholder:"ID" group:"Selection" help:"Only this UE. It can be given several times."`
	busFlags
}

func (c *replayCommand) Validate() error {
	switch {
	case c.Speed != 0 && !(c.Speed >= 0.001):
		return errors.New("--speed must be at least 0.001")
	case c.ToSequence > 0 && c.ToSequence < c.FromSequence:
		return errors.New("--to-sequence must not be below --from-sequence")
	case c.Into == c.Namespace || c.Into == "default":
		return fmt.Errorf("--into must be another namespace than %s, so that the replay fires no live triggers", c.Into)
	}
	return cmp.Or(checkSpan(c.From, c.Until), schemas.Namespace(c.Into).Validate())
}

func (c *replayCommand) openArchive(log zerolog.Logger) (replay.Origin, error) {
	archive, err := dataset.OpenArchive(c.Archive)
	if err != nil {
		return replay.Origin{}, err
	}
	if len(archive.Missing) > 0 {
		lack := fmt.Sprintf("the archive lacks %d of its files, such as %s", len(archive.Missing), archive.Missing[0])
		if !c.SkipMissing {
			return replay.Origin{}, errors.New(lack + "; restore them, or add --skip-missing")
		}
		log.Warn().Msg(lack)
	}
	if archive.Expired > 0 {
		log.Warn().Msgf("the archive's oldest dates have been deleted, so the replay lacks their %d files", archive.Expired)
	}
	if archive.Unlisted > 0 {
		log.Warn().Msgf("%d of the archive's files are in no journal under %s, so it cannot be told whether any is missing among them", archive.Unlisted, dataset.MetadataFolder)
	}
	return replay.Archive(archive), nil
}

func (c *replayCommand) Run(ctx context.Context, log zerolog.Logger) (err error) {
	source := &replay.Replay{Speed: c.Speed, Selection: replay.Selection{
		From: max(schemas.TimeOf(c.From), 0), Until: max(schemas.TimeOf(c.Until), 0), FromSequence: c.FromSequence, ToSequence: c.ToSequence, UEs: c.UE,
	}}
	if c.Archive != nil {
		source.Origin, err = c.openArchive(log)
	} else {
		err = c.checkStore()
	}
	if err != nil {
		return err
	}
	return c.withServer(log, func(origin bus.Config) error {
		target := origin
		target.IsReplay = true
		target.Namespace, origin.Retention, origin.MustExist = schemas.Namespace(c.Into), 0, true
		origin.Layout = schemas.Layout{}
		play := func(into *bus.Bus) error {
			to, err := producer.ForReplay(ctx, into)
			if err != nil {
				return err
			}
			return publishNew(ctx, log, source, to, "--into")
		}
		if c.Archive != nil {
			target.Layout.Shards = source.Origin.Shards
			return withConnection(ctx, log, target, play)
		}
		return withConnection(ctx, log, origin, func(from *bus.Bus) error {
			if err := c.checkStreams(ctx, log, from); err != nil {
				return err
			}
			source.Origin = replay.Stream(from, log)
			target.Layout.Shards = source.Origin.Shards
			return withConnection(ctx, log, target, play)
		})
	})
}

// checkStreams warns of reports that have been purged.
func (c *replayCommand) checkStreams(ctx context.Context, log zerolog.Logger, from *bus.Bus) error {
	if from.Layout.Streams > 1 && c.FromSequence+c.ToSequence > 0 {
		return fmt.Errorf("namespace %s has %d report streams, which each count their own sequences; select with --from and --until", from.Namespace, from.Layout.Streams)
	}
	for stream := 0; stream < from.Layout.Streams && c.FromSequence == 0; stream++ {
		oldest, err := from.Oldest(ctx, stream)
		if err != nil {
			return err
		} else if oldest > 1 {
			log.Warn().Msgf("namespace %s has purged its messages before number %d, so the replay lacks them; 'eshop archive' keeps such", from.Namespace, oldest)
			return nil
		}
	}
	return nil
}
