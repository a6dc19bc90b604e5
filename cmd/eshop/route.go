package main

import (
	"context"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/cli"
	"eshop/internal/intake"
	"eshop/internal/ops"
	"eshop/schemas"
)

type routeCommand struct {
	Subject string `placeholder:"SUBJECT" help:"A subject that carries a vendor's JSON, to go with --mapping (default: eshop.NAMESPACE.json)."`
	liveFlags
	Feed  feedFlags `embed:"" group:"Feed"`
	Drain bool      `group:"Worker" help:"Exit once all stored messages are routed."`
	serviceFlags
}

func (c *routeCommand) Run(ctx context.Context, log zerolog.Logger) error {
	options, err := c.Feed.options()
	if err != nil {
		return err
	}
	collectAt(400) // its heap is small, and each message leaves garbage
	router := &intake.Router{Log: log, Options: options, Timing: c.timing(0)}
	router.Tally.Warn = func(text string) { log.Warn().Msg(text) }
	if err := router.Prepare(); err != nil {
		return err
	}
	return c.serve(ctx, log, "router", c.Drain, func(connection *bus.Bus, shown *ops.Ops) error {
		reports, rejects := shown.Counter("reports_total", "Reports handled.").WithLabelValues(), shown.Counter("rejects_total", ops.RejectsHelp, "reason")
		router.Observe = func(stored int, letters []schemas.Reject) {
			reports.Add(float64(stored))
			for i := range letters {
				rejects.WithLabelValues(letters[i].Reason).Inc()
			}
		}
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
		logDropped(log, router.Dropped, "--namespace")
		logTally(log, &router.Tally, lettersOnTheBus)
		if failure := router.Tally.Check(); failure != nil {
			return failure
		}
		return err
	})
}
