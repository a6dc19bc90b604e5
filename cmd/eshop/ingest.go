package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/bus/producer"
	"eshop/internal/cli"
	"eshop/internal/ops"
	"eshop/internal/stage"
	"eshop/internal/storage"
	"eshop/pipeline"
	"eshop/producers/feed"
	"eshop/producers/router"
	"eshop/schemas"
)

// lettersOnTheBus says where dead letters are.
const lettersOnTheBus = "'eshop tail rejects --all' has them"

// liveFlags say how a live feed waits.
type liveFlags struct {
	MaxDisorder *time.Duration `placeholder:"DURATION" help:"How long each report waits for earlier ones of its UE (default: 100ms for a file, and 0 for messages, but at least twice --same-time)."`
	Idle        time.Duration  `default:"30s" help:"The silence after which a UE is closed."`
}

func (f liveFlags) timing(disorder time.Duration, options feed.Options) feed.Timing {
	// The rows that are to be joined come about as far apart as their times are, and some come late.
	disorder = max(disorder, 2*options.JoinedSpan())
	if f.MaxDisorder != nil {
		disorder = *f.MaxDisorder
	}
	return feed.Timing{Disorder: disorder, Idle: f.Idle}
}

type ingestCommand struct {
	Feed      []string  `arg:"" sep:"none" help:"CSV, JSON, Parquet or pcap files or folders, or - for standard input."`
	Resend    bool      `help:"The feed is dead letters: read the input that they hold."`
	Follow    bool      `group:"Follow" help:"Go on reading one CSV, JSON Lines or pcap file as it grows, until stopped."`
	Live      liveFlags `embed:"" group:"Follow"`
	FeedFlags feedFlags `embed:"" group:"Feed"`
	busFlags
}

func (c *ingestCommand) Run(ctx context.Context, log zerolog.Logger, typed *kong.Context) error {
	options, err := c.FeedFlags.options()
	options.Resend, options.ByTime = c.Resend, true
	flag := typedIn(typed, "Follow")
	switch {
	case err != nil:
		return err
	case c.Follow && len(c.Feed) > 1:
		return errors.New("only one file can be followed")
	case c.Follow && storage.IsRemote(c.Feed[0]):
		return errors.New("an object in S3 cannot grow, so --follow takes a local file; leave it out to read the object whole")
	case c.Follow:
		return c.follow(ctx, log, options)
	case flag != "":
		return fmt.Errorf("--%s needs --follow; a whole file is sorted, however great its disorder", flag)
	}
	opened, err := feed.Open(ctx, c.Feed, options)
	if err != nil {
		return opened.WithAdvice(ctx, err)
	}
	defer opened.Close()
	// What is on the bus cannot be taken back, so the check comes first.
	if err := opened.Check(ctx); err != nil {
		return opened.WithAdvice(ctx, err)
	}
	return c.with(ctx, log, func(connection *bus.Bus) error {
		source := router.WithoutFutureJumps{Source: opened, Reject: router.DeadLetterWriter(connection, log)}
		failure := publishNew(ctx, log, source, producer.New(ctx, connection), "--namespace")
		if failure != nil && !errors.Is(failure, errOlder) {
			return failure
		}
		logReading(log, opened, lettersOnTheBus)
		err := opened.Letters(func(text []byte) error {
			var letter schemas.Reject
			if err := json.Unmarshal(text, &letter); err != nil {
				return err
			}
			return connection.Reject(ctx, letter)
		})
		return errors.Join(failure, err)
	})
}

func (c *ingestCommand) follow(ctx context.Context, log zerolog.Logger, options feed.Options) error {
	tally := feed.Tally{Warn: func(text string) { log.Warn().Msg(text) }}
	live, err := feed.NewLive("ingest", options, c.Live.timing(100*time.Millisecond, options), &tally)
	if err != nil {
		return err
	}
	return serviceFlags{busFlags: c.busFlags}.serve(ctx, log, "ingest", false, func(connection *bus.Bus, _ *ops.Ops) error {
		log.Info().Msgf("following %s in namespace %s", inFlags{In: c.Feed, feedFlags: c.FeedFlags}.names()[0], connection.Namespace)
		keep := router.DeadLetterWriter(connection, log)
		to := producer.New(ctx, connection)
		if err := router.SendSettings(ctx, log, to, live.SettingsBatch()); err != nil {
			return err
		}
		err := publishNew(ctx, log, &feed.Follower{Live: live, Path: c.Feed[0], Reject: keep}, to, "--namespace")
		if err == nil || cli.IsInterruption(err) {
			logTally(log, &tally, lettersOnTheBus)
		}
		return err
	})
}

// errOlder means that older reports were left out, and that all the others have been stored.
var errOlder = errors.New("the namespace has later reports of the same UEs")

// publishNew leaves out what the namespace holds already. It fails if it had to leave out anything else.
func publishNew(ctx context.Context, log zerolog.Logger, source stage.Source, to *producer.Producer, remedy string) error {
	gate, err := router.OpenGate(ctx, to.Bus())
	if err != nil {
		return err
	}
	if _, isFollower := source.(*feed.Follower); isFollower {
		gate.ExpectRereading()
	}
	stop := router.KeepGateFresh(ctx, to.Bus())
	err = pipeline.Publish(ctx, log, gate.Before(source), to)
	stop()
	logDropped(log, gate.Dropped, remedy)
	if err == nil { // After any other end, some of what it has admitted may not be stored.
		err = gate.Save(context.WithoutCancel(ctx))
	}
	if gate.Older > 0 && (err == nil || cli.IsInterruption(err)) {
		return fmt.Errorf("%d reports were not stored, as %w; send a UE's reports in time order, or use another %s", gate.Older, errOlder, remedy)
	}
	return err
}

func logDropped(log zerolog.Logger, dropped int, remedy string) {
	if dropped > 0 {
		log.Warn().Msgf("left out %d records, as the namespace has their UEs at those times; that is usual after a restart, but if they are not repeats, use another %s", dropped, remedy)
	}
}
