package bus_test

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"eshop/internal/bus"
	"eshop/internal/bus/broker"
	"eshop/internal/bus/checkpoint"
	"eshop/internal/bus/runner"
	"eshop/internal/fixture"
	"eshop/internal/stage"
	"eshop/processors"
	"eshop/processors/dataset"
	"eshop/schemas"
)

// whileDown stops the broker for the time of change, which is given the folder of its streams.
func (r *rig) whileDown(change func(streams string)) {
	r.Close()
	r.broker.Close()
	change(filepath.Join(r.store, "jetstream", "$G", "streams"))
	r.start(broker.AnyPort)
	r.use(r.connect(0, zerolog.Nop()))
}

// sync returns what takes some streams back to this moment, as a power cut does.
func (r *rig) sync() (cut func(...schemas.Topic)) {
	synced := r.TempDir()
	r.whileDown(func(streams string) { require.NoError(r, os.CopyFS(synced, os.DirFS(streams))) })
	return func(topics ...schemas.Topic) {
		r.whileDown(func(streams string) {
			for _, topic := range topics {
				name := r.Namespace.Stream(topic)
				require.NoError(r, os.RemoveAll(filepath.Join(streams, name)))
				require.NoError(r, os.CopyFS(filepath.Join(streams, name), os.DirFS(filepath.Join(synced, name))))
			}
		})
	}
}

func (r *rig) archiver(folder string) runner.Worker[[]dataset.Archived] {
	return runner.Worker[[]dataset.Archived]{
		Name: "archiver", Checkpoint: time.Hour, Drain: true,
		Open: func(partition int) (stage.Stage[[]dataset.Archived], stage.Sink[[]dataset.Archived], error) {
			sink, err := processors.NewArchiveSink(processors.Destination{Folder: folder, StreamID: r.ID(), Partition: partition, Observe: func(processors.Summary) {}})
			return new(processors.Archiver), sink, err
		},
	}
}

// runAll drains the three stages, and returns the processor's gaps.
func (r *rig) runAll(archive string) (gaps int) {
	rows, err := runner.Run(r.Context(), r.Bus, r.processor())
	require.NoError(r, err)
	_, err = runner.Run(r.Context(), r.Bus, r.predictor())
	require.NoError(r, err)
	_, err = runner.Run(r.Context(), r.Bus, r.archiver(archive))
	require.NoError(r, err)
	return rows.Gaps
}

func TestNothingAppearsTwiceAfterAPowerCut(t *testing.T) {
	for name, lost := range map[string][]schemas.Topic{
		"commits":    {schemas.Commits, schemas.Snapshots},
		"and output": {schemas.Commits, schemas.Snapshots, schemas.Datasets, schemas.Triggers},
		"everything": {schemas.Commits, schemas.Snapshots, schemas.Datasets, schemas.Triggers, schemas.Reports},
	} {
		t.Run(name, func(t *testing.T) {
			r, archive := newRig(t), t.TempDir()
			r.drives = fixture.Drives(t, 3, 20*time.Second)
			parts := fixture.Cut(r.drives, len(r.drives.Records)/4+1)
			r.publish(parts[0].Records)
			r.runAll(archive)
			cut := r.sync()
			for _, part := range parts[1:3] {
				r.publish(part.Records)
				r.runAll(archive)
			}
			cut(lost...)
			gaps := r.runAll(archive)
			require.Positive(t, gaps)

			areReportsLost := slices.Contains(lost, schemas.Reports)
			if areReportsLost { // The feed is ingested again, to workers that have restarted since the cut.
				r.publish(slices.Concat(parts[1].Records, parts[2].Records))
			}
			r.publish(parts[3].Records)
			gaps = r.runAll(archive)
			require.Zero(t, gaps, "it is reported once")
			r.requireExactlyOnce()

			files, err := dataset.OpenArchive([]string{archive})
			require.NoError(t, err)
			require.Empty(t, files.Missing)
			var archived []schemas.Record
			for _, path := range slices.Concat(files.Files...) {
				require.NoError(t, dataset.ReadArchive(path, func(a dataset.Archived) error {
					archived = append(archived, a.Record)
					return nil
				}))
			}
			stored := len(r.drives.Records)
			if areReportsLost {
				stored += len(parts[1].Records) + len(parts[2].Records)
			}
			require.Len(t, archived, stored)
		})
	}
}

func TestRowsWhoseReportsWereLostKeepTheirFirstLabels(t *testing.T) {
	r := newRig(t)
	r.drives = fixture.Drives(t, 1, 30*time.Second)
	r.publish(r.drives.Records[:210])
	r.drain()
	cut := r.sync()
	r.publish(r.drives.Records[210:500])
	r.drain()
	cut(schemas.Commits, schemas.Snapshots, schemas.Datasets, schemas.Reports)
	r.publish(r.drives.Records[500:])
	require.Contains(t, strings.Join(r.gaps(), "\n"), "commits were lost")

	var rows []schemas.Row
	for _, file := range messages[schemas.Announcement](r, schemas.Datasets) {
		require.NoError(t, dataset.ReadRows(file.Path, func(row schemas.Row) { rows = append(rows, row) }))
	}
	slices.SortFunc(rows, func(a, b schemas.Row) int { return cmp.Compare(a.Time, b.Time) })
	for i := range rows[1:] {
		require.Less(t, rows[i].Time, rows[i+1].Time)
	}
	require.True(t, rows[200].Labelled(), "it was still waiting for its label at the last sync")
}

func TestAPowerCutJustAfterAnUpgradeDoublesNothing(t *testing.T) {
	r := newRig(t)
	r.drives = fixture.Drives(t, 1, 20*time.Second)
	r.publish(r.drives.Records[:200])
	r.drain()
	store, err := checkpoint.Open(t.Context(), r.Bus, "processor", schemas.PartitionOf(r.drives.Records[0].UE))
	require.NoError(t, err)
	require.NoError(t, store.Update(t.Context(), func(next *checkpoint.Commit) { next.Receipts, next.Delivered = 0, 0 }))
	r.publish(r.drives.Records[200:])
	cut := r.sync()
	r.drain()
	cut(schemas.Commits, schemas.Snapshots)
	r.runAll(t.TempDir())
	r.requireExactlyOnce()
}

func TestALostTailOfTheTriggerStreamIsReported(t *testing.T) {
	r := newRig(t)
	r.drives = fixture.Drives(t, 1, 20*time.Second)
	cut := r.sync()
	r.publish(r.drives.Records)
	r.drain()
	cut(schemas.Triggers)
	counts, err := runner.Run(t.Context(), r.Bus, r.predictor())
	require.NoError(t, err)
	require.Equal(t, 1, counts.Gaps)
	require.Contains(t, messages[schemas.Reject](r, schemas.Rejects)[0].Detail, "the stream of triggers has lost")
	r.drain()
}

func TestALostDivisionIsReportedAndRepeatsNoTrigger(t *testing.T) {
	r := newRigWith(t, bus.Config{Layout: wide})
	r.drives = fixture.Drives(t, 200, 3*time.Second)
	parts := fixture.Cut(r.drives, len(r.drives.Records)/2+1)
	r.publish(parts[0].Records)
	r.drain()
	cut := r.sync()
	workers := r.launchPairs(16, 16, 16)
	r.publish(parts[1].Records)
	r.drain()
	require.NoError(t, bus.Each(len(workers), func(i int) error { return workers[i].stop() }))
	sent := messages[schemas.Trigger](r, schemas.Triggers)

	cut(schemas.Commits, schemas.Commits.Part(1), schemas.Commits.Part(2), schemas.Snapshots, schemas.Snapshots.Part(1), schemas.Snapshots.Part(2))
	counts, err := runner.Run(t.Context(), r.Bus, r.predictor())
	require.NoError(t, err)
	require.Positive(t, counts.Gaps)
	require.Len(t, messages[schemas.Trigger](r, schemas.Triggers), len(sent))
}
