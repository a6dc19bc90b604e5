package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/rs/zerolog"
	"golang.org/x/term"

	"eshop/internal/bus"
	"eshop/internal/bus/admin"
	"eshop/internal/cli"
	"eshop/predictor"
	"eshop/predictor/monitor"
	"eshop/predictor/registry"
	"eshop/schemas"
)

type statusCommand struct {
	JSON  bool `help:"Print it as JSON; with --watch, one object a line."`
	Watch bool `help:"Print it again every second, until stopped."`
	busFlags
}

type status struct {
	*admin.Status
	Promoted string `json:"promoted_model"`
	// Fallbacks are where the guard has let the rule take over from a model that is promoted or running.
	Fallbacks []monitor.Fallback `json:"guard"`
}

func (c *statusCommand) Run(ctx context.Context, log zerolog.Logger) error {
	// With --watch the namespace need not exist yet, as the command may be started ahead of the workers.
	c.mustExist = !c.Watch
	err := c.withExisting(ctx, log, func(connection *bus.Bus) error {
		for ticks := time.Tick(time.Second); ; {
			err := c.show(ctx, connection)
			if !c.Watch || err != nil && ctx.Err() == nil {
				return err
			}
			select {
			case <-ticks:
			case <-ctx.Done():
				return nil
			}
		}
	})
	if !errors.Is(err, bus.ErrNoNamespace) {
		return err
	}
	nothing := status{Status: &admin.Status{Namespace: schemas.Namespace(c.Namespace), Streams: []admin.StreamStatus{}, Stages: []admin.StageStatus{}}, Fallbacks: []monitor.Fallback{}}
	return cli.Print(nothing, "Nothing has run in namespace "+c.Namespace+".\n", c.JSON)
}

func (c *statusCommand) show(ctx context.Context, connection *bus.Bus) error {
	streams, err := admin.GetStatus(ctx, connection)
	if err != nil {
		return err
	}
	promotion, err := registry.Registry{Bus: connection}.Current(ctx)
	if err != nil {
		return err
	}
	decisions, err := monitor.ReadDecisions(ctx, connection)
	if err != nil {
		return err
	}
	now := status{streams, promotion.Model, decisions.Of(modelsInUse(streams, promotion.Model)...)}
	switch {
	case c.Watch && c.JSON:
		return json.NewEncoder(cli.Escaping(os.Stdout)).Encode(now)
	case c.Watch && term.IsTerminal(int(os.Stdout.Fd())):
		// These codes move the cursor to the top left, and clear the screen.
		fmt.Print("\x1b[H\x1b[J")
	}
	return cli.Print(now, now.String(), c.JSON)
}

// modelsInUse are those of the live predictors, or the promoted one while none runs. With neither, as after a replay, any may be.
func modelsInUse(streams *admin.Status, promoted string) (ids []string) {
	for _, stage := range streams.Stages {
		for i := 0; i < len(stage.Workers) && stage.Stage == predictor.StageName; i++ {
			ids = append(ids, stage.Workers[i].Model)
		}
	}
	if len(ids) == 0 && promoted != "" {
		return []string{promoted}
	}
	return ids
}

func (s status) guardLines() string {
	const mostShown = 10
	if len(s.Fallbacks) == 0 {
		return ""
	}
	text := "\nGUARD: the rule has taken over from the model\n"
	for _, f := range s.Fallbacks[:min(len(s.Fallbacks), mostShown)] {
		text += fmt.Sprintf("  %s, from model %s, %s\n", f.Scope, f.Model, humanize.Time(time.UnixMicro(int64(f.Since))))
	}
	if len(s.Fallbacks) > mostShown {
		text += fmt.Sprintf("  and in %d more places, which --json lists\n", len(s.Fallbacks)-mostShown)
	}
	return text
}

func (s status) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(format string, values ...any) { _, _ = fmt.Fprintf(table, format+"\n", values...) }
	row("Namespace %s; promoted model: %s", s.Namespace, cmp.Or(s.Promoted, "none"))
	row("Partitions: %d; shards: %d; report streams: %d\n", s.Layout.Partitions, s.Layout.Shards, s.Layout.Streams)
	row("STREAM\tMESSAGES\tSIZE\tLIMIT\tREPLICAS\tOLDEST")
	for _, stream := range s.Streams {
		limit, oldest := "-", "-"
		if stream.MaxBytes > 0 {
			limit = humanize.IBytes(uint64(stream.MaxBytes))
		}
		if stream.IsFull {
			limit += " (FULL: plain publishes are lost)"
		}
		if stream.Messages > 0 {
			oldest = humanize.Time(stream.Oldest)
		}
		row("%s\t%d\t%s\t%s\t%d\t%s", stream.Topic, stream.Messages, humanize.IBytes(stream.Bytes), limit, stream.Replicas, oldest)
	}
	if len(s.Stages) == 0 {
		row("\nNo stage has run here.")
	} else {
		row("\nSTAGE\tLAG\tREPORTS/S\tWORKER\tMODEL\tPARTITIONS")
	}
	for _, stage := range s.Stages {
		served := 0
		for _, worker := range stage.Workers {
			served += len(worker.Partitions)
		}
		name := stage.Stage
		if stage.Subject != "" {
			name += " (" + stage.Subject + ")"
		}
		row("%s\t%.3fs\t%.0f\t%d running\t\t%d of %d served", name, stage.LagS, stage.Rate, len(stage.Workers), served, len(stage.Partitions))
		for _, worker := range stage.Workers {
			name := fmt.Sprintf("%s, process %d", worker.Host, worker.PID)
			if worker.Leaving {
				name += ", leaving"
			}
			partitions := listOf(worker.Partitions)
			if worker.GivesWay != "" {
				partitions = strings.TrimSpace(partitions + " (gives way: " + worker.GivesWay + ")")
			}
			row("\t\t%.0f\t%s\t%s\t%s", worker.Rate, name, worker.Model, partitions)
		}
	}
	_ = table.Flush() // Writing into memory cannot fail.
	return text.String() + s.guardLines()
}

// listOf counts the partitions where they are too many for a line.
func listOf(partitions []int) string {
	if len(partitions) > schemas.Partitions {
		return fmt.Sprintf("%d of them", len(partitions))
	}
	return strings.Trim(fmt.Sprint(partitions), "[]")
}
