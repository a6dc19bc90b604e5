package main

import (
	"context"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/cli"
	"eshop/internal/intake"
)

type routeCommand struct {
	Subject string `placeholder:"SUBJECT" help:"A subject that carries a vendor's JSON, to go with --mapping (default: eshop.NAMESPACE.json)."`
	liveFlags
	Feed  feedFlags `embed:"" group:"Feed"`
	Drain bool      `group:"Bus" help:"Exit once all stored messages are routed."`
	busFlags
}

func (c *routeCommand) Run(ctx context.Context, log zerolog.Logger) error {
	options, err := c.Feed.options()
	if err != nil {
		return err
	}
	router := &intake.Router{Log: log, Options: options, Timing: c.timing(0)}
	if err := router.Prepare(); err != nil {
		return err
	}
	return workerFlags{busFlags: c.busFlags, Drain: c.Drain}.work(ctx, log, func(connection *bus.Bus) error {
		inbox, err := connection.Inbox(ctx, c.Subject)
		if err != nil {
			return err
		}
		log.Info().Msgf("routing %s into namespace %s", inbox.Subject, connection.Namespace)
		router.Bus = connection
		if err = router.Run(ctx, inbox, c.Drain); err != nil && !cli.IsInterruption(err) {
			return err
		}
		log.Info().Msgf("stored %d reports in namespace %s", router.Stored, connection.Namespace)
		logDropped(log, router.Dropped)
		logTally(log, &router.Tally, lettersOnTheBus)
		if failure := router.Tally.Check(); failure != nil {
			return failure
		}
		return err
	})
}
