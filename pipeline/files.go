package pipeline

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"eshop/internal/bus/group"
	"eshop/internal/bus/runner"
	"eshop/internal/stage"
	"eshop/processors"
	"eshop/processors/dataset"
	"eshop/processors/labels"
	"eshop/schemas"
)

// The names of the stages that write files.
const (
	ProcessorName = "processor"
	ArchiverName  = "archiver"
)

// fileOutput counts the files that a worker's sinks reveal in one folder.
type fileOutput struct {
	Worker
	folder string
	// options describe the folder to the worker's peers.
	options group.Options
	rows    prometheus.Counter

	lock  sync.Mutex
	total processors.Summary
}

func (w Worker) outputTo(folder string) (*fileOutput, error) {
	id, err := processors.PrepareFolder(folder)
	return &fileOutput{
		Worker: w, folder: folder, options: group.Options{Values: map[string]string{"--out": "the folder with id " + id}},
		rows: w.Metrics.Counter("rows_total", "Rows in the Parquet files that have appeared.").WithLabelValues(),
	}, err
}

func (o *fileOutput) destination(partition int) processors.Destination {
	return processors.Destination{Folder: o.folder, StreamID: o.Bus.ID(), Partition: partition, Observe: func(file processors.Summary) {
		o.lock.Lock()
		defer o.lock.Unlock()
		o.total.Rows += file.Rows
		o.total.Labelled += file.Labelled
		o.total.Handovers += file.Handovers
		o.rows.Add(float64(file.Rows))
	}}
}

// Process labels reports into Parquet files in the folder.
func (w Worker) Process(ctx context.Context, folder string, maxCountdown time.Duration) error {
	output, err := w.outputTo(folder)
	if err != nil {
		return err
	}
	output.options.Values["--max-countdown"] = maxCountdown.String()
	if !w.Drain {
		w.Log.Info().Msgf("labelling namespace %s into %s; files appear every %s, and on stopping", w.Bus.Namespace, folder, *cmp.Or(w.Checkpoint, &fileTiming.checkpoint))
	}
	job := runner.Worker[[]schemas.Row]{Name: ProcessorName, Topic: schemas.Datasets, Options: output.options}
	warnOnce := sync.OnceFunc(func() { w.Log.Warn().Msg("some " + lackingQuantity) })
	job.Open = func(partition int) (stage.Stage[[]schemas.Row], stage.Sink[[]schemas.Row], error) {
		sink, err := processors.NewRowSink(output.destination(partition))
		labeller := labels.New(maxCountdown)
		labeller.IsTransient = true
		labeller.OnLackingQuantity(warnOnce)
		return labeller, sink, err
	}
	return serve(ctx, w, fileTiming, job, func(counts stage.Counts) {
		output.total.Counts = counts
		LogRows(w.Log, output.total, folder)
		if w.Drain && output.total.Rows < counts.Reports {
			w.Log.Info().Msg("the rows of UEs that are still open wait for their labels, and follow with a later run")
		}
		if w.Drain && ctx.Err() == nil && counts == (stage.Counts{}) {
			w.Log.Info().Msgf("namespace %s has no reports that a processor has not committed already", w.Bus.Namespace)
		}
	})
}

const lackingQuantity = "reports lack the quantity that the settings give their event, so no handover could be found in them"

// LogRows says what a processor has done.
func LogRows(log zerolog.Logger, summary processors.Summary, folder string) {
	log.Info().Msgf("%s; wrote %d rows to %s, %d of them labelled, with %d handovers", describe(summary.Counts), summary.Rows, LastingPath(folder), summary.Labelled, summary.Handovers)
	if summary.LackingQuantity > 0 {
		log.Warn().Msgf("%d %s", summary.LackingQuantity, lackingQuantity)
	}
}

// Archive keeps the raw records in Parquet files in the folder.
func (w Worker) Archive(ctx context.Context, folder string) error {
	output, err := w.outputTo(folder)
	if err != nil {
		return err
	}
	w.Log.Info().Msgf("archiving namespace %s into %s", w.Bus.Namespace, folder)
	job := runner.Worker[[]dataset.Archived]{Name: ArchiverName, Options: output.options, IsByShard: true}
	job.Open = func(shard int) (stage.Stage[[]dataset.Archived], stage.Sink[[]dataset.Archived], error) {
		destination := output.destination(shard)
		destination.StreamID += dataset.ShardsTag(w.Bus.Layout.Shards)
		sink, err := processors.NewArchiveSink(destination)
		return new(processors.Archiver), sink, err
	}
	return serve(ctx, w, fileTiming, job, func(counts stage.Counts) {
		w.Log.Info().Msgf("%s; wrote %d records to %s", describe(counts), output.total.Rows, folder)
	})
}
