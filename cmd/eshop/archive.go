package main

import (
	"context"

	"eshop/pipeline"

	"github.com/rs/zerolog"
)

type archiveCommand struct {
	Out string `required:"" placeholder:"DIR" help:"Where the Parquet files go. Keep it apart from the labelled rows."`
	workerFlags
}

func (c *archiveCommand) Run(ctx context.Context, log zerolog.Logger) error {
	return c.serveStage(ctx, log, pipeline.ArchiverName, func(worker pipeline.Worker) error { return worker.Archive(ctx, c.Out) })
}
