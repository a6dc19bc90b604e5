package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/bus/group"
	"eshop/internal/bus/inbox"
	"eshop/internal/cli"
	"eshop/internal/ops"
	"eshop/pipeline"
	"eshop/producers/feed"
	"eshop/producers/router"
	"eshop/schemas"
)

type routeCommand struct {
	Subject string `placeholder:"SUBJECT" help:"A subject that carries a vendor's JSON, to go with --mapping (default: eshop.NAMESPACE.json, and eshop.NAMESPACE.json.SOURCE)."`
	liveFlags
	Feed   feedFlags     `embed:"" group:"Feed"`
	Drain  bool          `group:"Worker" help:"Exit once all stored messages are routed."`
	MaxLag time.Duration `default:"1m" group:"Worker" help:"How far behind it can be and still be ready."`
	rollingFlag
	serviceFlags
}

func (c *routeCommand) Run(ctx context.Context, log zerolog.Logger) error {
	options, err := c.Feed.options()
	if err != nil {
		return err
	}
	defer tuneCollector(usualGrowth)()
	routing := &router.Router{Log: log, Options: options, Timing: c.timing(0, options)}
	routing.Tally.Warn = func(text string) { log.Warn().Msg(text) }
	if err := routing.Prepare(); err != nil {
		return err
	}
	return c.serve(ctx, log, "router", c.Drain, func(connection *bus.Bus, shown *ops.Ops) error {
		monitor := new(group.Monitor)
		shown.WatchInput(connection, monitor, c.MaxLag)
		rejects := shown.Counter("rejects_total", ops.RejectsHelp, "reason")
		routing.Observe = func(reports int, letters []schemas.Reject) {
			monitor.CountReports(reports)
			for i := range letters {
				rejects.WithLabelValues(letters[i].Reason).Inc()
			}
		}
		problems := shown.Counter("feed_problems_total", "Times that the input was found to give labels that make no sense.", "kind")
		routing.OnProblem = func(problem feed.Problem) { problems.WithLabelValues(string(problem.Kind)).Inc() }
		input, err := inbox.Open(ctx, connection, c.Subject)
		if err != nil {
			return err
		}
		log.Info().Msgf("routing %s into namespace %s", input.Subject, connection.Namespace)
		routing.Bus = connection
		err = routing.Run(ctx, input, inbox.Worker{Options: c.peerOptions(routerValues(options, routing.Timing)), Drain: c.Drain, Monitor: monitor})
		if err != nil && !cli.IsInterruption(err) {
			return err
		}
		log.Info().Msgf("stored %d reports in namespace %s", routing.Stored, connection.Namespace)
		if routing.Parsed.Load() > 0 {
			log.Info().Msgf("parsed %d reports, as its share among several routers", routing.Parsed.Load())
		}
		logDropped(log, routing.Dropped, "--namespace")
		logTally(log, &routing.Tally, lettersOnTheBus)
		if failure := routing.Tally.Check(); failure != nil {
			return failure
		}
		return cmp.Or(pipeline.LossError(monitor.Vitals().Handled), err)
	})
}

// routerValues are the settings that decide what a router makes of a message.
func routerValues(options feed.Options, timing feed.Timing) map[string]string {
	digest := func(values ...any) string {
		text, _ := json.Marshal(values) // They are plain data.
		return fmt.Sprintf("%.4x", sha256.Sum256(text))
	}
	values := map[string]string{
		"--mapping":     digest(options.Mapping),
		"--settings":    digest(options.Settings),
		"--id-key-file": digest(options.Key.Hash("a sample id")),
		"--time-format": string(options.TimeFormat), "--time-zone": options.TimeZone, "--unit": string(options.Unit), "--hold": options.Hold.String(),
		"--max-disorder": timing.Disorder.String(), "--idle": timing.Idle.String(),
		"set of flags for labels and the event": digest(options.Choices),
	}
	// These are left out when unset, so that the routers of two releases agree.
	if options.SameTime != 0 || len(options.Missing) > 0 {
		values["--same-time or --missing"] = digest(options.SameTime, options.Missing)
	}
	return values
}
