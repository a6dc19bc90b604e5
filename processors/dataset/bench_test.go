package dataset_test

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/internal/stage"
	"eshop/processors/dataset"
	"eshop/processors/labels"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

func simulatedRows(b *testing.B) (all []schemas.Row) {
	source := fixture.Simulator(b, "base: paper-los", sim.Config{UEs: 64, Duration: 30 * time.Second, ByUE: true})
	_, err := stage.Run(b.Context(), source, labels.New(labels.DefaultMaxCountdown), func(rows []schemas.Row) error {
		all = append(all, rows...)
		return nil
	})
	require.NoError(b, err)
	return all
}

func liveBytes() float64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&memory)
	return float64(memory.HeapAlloc)
}

// BenchmarkWriteRows feeds a file for each partition in small slices, as a worker on the bus does.
func BenchmarkWriteRows(b *testing.B) {
	rows, folder := simulatedRows(b), b.TempDir()
	var held float64
	for b.Loop() {
		b.StopTimer()
		before := liveBytes()
		b.StartTimer()
		var writers [schemas.Partitions]*dataset.Writer[schemas.Row]
		for i := range writers {
			var err error
			writers[i], err = dataset.CreateRows(filepath.Join(folder, dataset.PartitionTag(i)))
			require.NoError(b, err)
		}
		for some := range slices.Chunk(rows, 32) {
			for _, writer := range writers {
				require.NoError(b, writer.Write(some))
			}
		}
		b.StopTimer()
		held = liveBytes() - before
		b.StartTimer()
		for _, writer := range writers {
			require.NoError(b, writer.Commit())
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(rows)*schemas.Partitions), "ns/row")
	info, err := os.Stat(filepath.Join(folder, dataset.PartitionTag(0)))
	require.NoError(b, err)
	b.ReportMetric(float64(info.Size())/float64(len(rows)), "B/row")
	b.ReportMetric(held/schemas.Partitions, "B/writer")
}

func BenchmarkReadRows(b *testing.B) {
	rows, path := simulatedRows(b), filepath.Join(b.TempDir(), "rows.parquet")
	writer, err := dataset.CreateRows(path)
	require.NoError(b, err)
	require.NoError(b, writer.Write(rows))
	require.NoError(b, writer.Commit())
	for b.Loop() {
		require.NoError(b, dataset.ReadRows(path, func(schemas.Row) {}))
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(rows)), "ns/row")
}
