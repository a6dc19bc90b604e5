package main

import (
	"context"
	"sync/atomic"

	"github.com/rs/zerolog"

	"eshop/internal/bus"
	"eshop/internal/bus/runner"
	"eshop/internal/ops"
	"eshop/internal/stage"
	"eshop/processors"
	"eshop/processors/dataset"
)

type archiveCommand struct {
	Out string `required:"" placeholder:"DIR" help:"Where the Parquet files go. Keep it apart from the labelled rows."`
	workerFlags
}

func (c *archiveCommand) Run(ctx context.Context, log zerolog.Logger) error {
	const name = "archiver"
	return c.serve(ctx, log, name, c.Drain, func(connection *bus.Bus, shown *ops.Ops) error {
		folder, err := outputFolder(c.Out)
		if err != nil {
			return err
		}
		var written atomic.Int64
		rows := shown.Counter("rows_total", rowsHelp).WithLabelValues()
		observe := func(file processors.Summary) {
			written.Add(int64(file.Rows))
			rows.Add(float64(file.Rows))
		}
		log.Info().Msgf("archiving namespace %s into %s", connection.Namespace, c.Out)
		return runWorker(ctx, c.workerFlags, fileTiming, connection, shown, runner.Worker[[]dataset.Archived]{
			Name: name, Options: c.peerOptions(map[string]string{"--out": folder}),
			Open: func(partition int) (stage.Stage[[]dataset.Archived], stage.Sink[[]dataset.Archived], error) {
				sink, err := processors.NewArchiveSink(processors.Destination{Folder: c.Out, StreamID: connection.ID(), Partition: partition, Observe: observe})
				return new(processors.Archiver), sink, err
			},
		}, func(counts stage.Counts) {
			log.Info().Msgf("%s; wrote %d records to %s", describe(counts), written.Load(), c.Out)
		})
	})
}
