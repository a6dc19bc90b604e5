package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"eshop/internal/bus"
	"eshop/internal/bus/copier"
	"eshop/internal/cli"
	"eshop/internal/stage"
	"eshop/processors"
	"eshop/schemas"
)

// triggerArchiveName is that of its commit and its dead letters.
const triggerArchiveName = "trigger-archive"

// ArchiveTriggers keeps every trigger in Parquet files in the folder.
func (w Worker) ArchiveTriggers(ctx context.Context, folder string) error {
	archive, err := w.joinTriggerArchive(ctx, folder)
	if err != nil {
		return err
	}
	return archive.run(ctx)
}

// ArchiveBoth is Archive and ArchiveTriggers at once.
func (w Worker) ArchiveBoth(ctx context.Context, recordsFolder, triggersFolder string) error {
	// A command that fails for its other folder must not have bound the namespace to this one.
	if _, err := processors.PrepareFolder(recordsFolder); err != nil {
		return err
	}
	archive, err := w.joinTriggerArchive(ctx, triggersFolder)
	if err != nil {
		return err
	}
	return w.runTogether(ctx, archive.run, func(ctx context.Context) error { return w.Archive(ctx, recordsFolder) })
}

// runTogether stops each job when another fails, so that a process never does a part of its work unnoticed.
func (w Worker) runTogether(ctx context.Context, jobs ...func(context.Context) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	interruptions := make([]error, len(jobs))
	failure := bus.Each(len(jobs), func(i int) error {
		err := jobs[i](ctx)
		if cli.IsInterruption(err) {
			interruptions[i] = err
			return nil
		}
		// A drain ends by itself, and a loss in one job must not cut another short.
		if err != nil && !w.Drain {
			stop()
		}
		return err
	})
	return cmp.Or(failure, cmp.Or(interruptions...))
}

// triggerArchive is one worker's part in archiving the triggers.
type triggerArchive struct {
	Worker
	// copiers has one for each stream of triggers.
	copiers []copier.Copier[schemas.Trigger]
	folder  string

	lock    sync.Mutex
	written int
	lost    stage.Counts
}

func (w Worker) joinTriggerArchive(ctx context.Context, folder string) (*triggerArchive, error) {
	id, err := processors.PrepareFolder(folder)
	if err != nil {
		return nil, err
	}
	archive := &triggerArchive{Worker: w, folder: folder}
	written := w.Metrics.Counter("archived_triggers_total", "Triggers in the Parquet files that have appeared.").WithLabelValues()
	gaps := w.Metrics.Counter("trigger_gaps_total", "Places where triggers were lost before they were archived.").WithLabelValues()
	destination := processors.Destination{Folder: folder, StreamID: w.Bus.ID(), Observe: func(file processors.Summary) {
		archive.lock.Lock()
		defer archive.lock.Unlock()
		archive.written += file.Rows
		written.Add(float64(file.Rows))
	}}
	common := copier.Copier[schemas.Trigger]{
		Bus: w.Bus, Topic: schemas.Triggers, Name: triggerArchiveName, FolderID: id, Decode: schemas.UnmarshalTrigger,
		Checkpoint: *cmp.Or(w.Checkpoint, &fileTiming.checkpoint), Drain: w.Drain,
		Lost: func(lost stage.Counts) {
			archive.lock.Lock()
			defer archive.lock.Unlock()
			archive.lost.Add(lost)
			gaps.Add(float64(lost.Gaps))
		},
	}
	// They join in turn, so that the first stream alone decides between two archivers with different folders.
	for stream := 0; stream < w.Bus.Layout.Streams && err == nil; stream++ {
		own, to := common, destination
		own.Stream, to.Partition = stream, stream
		own.Open = func() (copier.Sink[schemas.Trigger], error) { return processors.NewTriggerSink(to) }
		archive.copiers = append(archive.copiers, own)
		err = own.Join(ctx, w.IsRollingUpdate)
	}
	if errors.Is(err, copier.ErrOtherFolder) {
		return nil, fmt.Errorf("--triggers %s: %w; give the same, or to go on in this one add --rolling-update", folder, err)
	}
	return archive, err
}

// run fails for gaps and broken messages too, once all else is archived.
func (a *triggerArchive) run(ctx context.Context) error {
	a.Bus.Logger.Info().Msgf("archiving the triggers of namespace %s into %s", a.Bus.Namespace, a.folder)
	var jobs []func(context.Context) error
	for _, each := range a.copiers {
		jobs = append(jobs, each.Run)
	}
	err := a.runTogether(ctx, jobs...)
	if errors.Is(err, copier.ErrOtherFolder) {
		return fmt.Errorf("another archiver has moved the archive of triggers away from %s", a.folder)
	}
	if err != nil && !cli.IsInterruption(err) {
		return err
	}
	a.Bus.Logger.Info().Msgf("wrote %d triggers to %s", a.written, a.folder)
	return cmp.Or(LossError(a.lost), err)
}
