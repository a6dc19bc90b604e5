//go:build linux

package storage_test

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"eshop/internal/fixture"
	"eshop/internal/testbed"
	"eshop/processors"
	"eshop/processors/dataset"
	"eshop/schemas"
)

// The tests of the sinks in a bucket are here so that they share a server, which takes long to start.

func openSink(folder string, partition int) (*processors.FileSink[schemas.Row], error) {
	return processors.NewRowSink(processors.Destination{Folder: folder, StreamID: "s", Partition: partition, Observe: func(processors.Summary) {}})
}

func successor(t *testing.T, server *testbed.S3) {
	bucket := newBucket(t, server)
	folder := bucket + "/rows"
	open := func() *processors.FileSink[schemas.Row] {
		sink, err := openSink(folder, 3)
		require.NoError(t, err)
		return sink
	}
	seal := func(sink *processors.FileSink[schemas.Row], times ...int) []byte {
		for _, ms := range times {
			require.NoError(t, sink.Add([]schemas.Row{{UE: "u", Time: fixture.At(ms)}}))
		}
		receipt, err := sink.Seal()
		require.NoError(t, err)
		return receipt
	}
	keysEndingIn := func(suffix string) []string {
		keys, err := server.Keys(t.Context(), bucket)
		require.NoError(t, err)
		return slices.DeleteFunc(keys, func(key string) bool { return !strings.HasSuffix(key, suffix) })
	}
	deliver := func(sink *processors.FileSink[schemas.Row], number uint64, receipt []byte) {
		require.NoError(t, sink.Record(number, receipt))
		_, err := sink.Reveal(receipt)
		require.NoError(t, err)
	}

	// One worker freezes after its commit, one dies before its own, and one wakes only to be refused.
	frozen, dead, refused := open(), open(), open()
	committed := seal(frozen, 1, 2)
	seal(dead, 1, 2, 3)
	require.Empty(t, keysEndingIn(".parquet"))
	require.Len(t, keysEndingIn(".tmp"), 2)
	next := open()
	deliver(next, 1, committed)
	next.Claimed()
	deliver(next, 2, seal(next, 3))
	deliver(frozen, 1, committed)
	seal(refused, 3)
	refused.Discard(true)
	require.Empty(t, keysEndingIn(".tmp"))

	// A power cut takes the second commit, so its input comes again.
	recovered := open()
	lost, last, err := recovered.Recover(1)
	require.NoError(t, err)
	require.Equal(t, []any{1, uint64(2)}, []any{len(lost), last})
	_, missing, err := recovered.Adopt(lost)
	require.NoError(t, err)
	require.Empty(t, missing)
	restarted := open()
	_, _, err = restarted.Recover(2)
	require.NoError(t, err)
	deliver(restarted, 3, seal(restarted, 3, 4))

	files, err := dataset.Files(folder)
	require.NoError(t, err)
	var times []schemas.Time
	for _, file := range files {
		require.NoError(t, dataset.ReadRows(file, func(row schemas.Row) { times = append(times, row.Time) }))
	}
	require.ElementsMatch(t, []schemas.Time{fixture.At(1), fixture.At(2), fixture.At(3), fixture.At(4)}, times)
}

func idlePartitions(t *testing.T, server *testbed.S3) {
	const partitions = 1024
	var requests atomic.Int64
	server.Intercept(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		requests.Add(1)
		server.ServeHTTP(w, r)
	})
	folder := newBucket(t, server)
	_, err := processors.PrepareFolder(folder)
	require.NoError(t, err)
	var group errgroup.Group
	for partition := range partitions {
		group.Go(func() error {
			sink, err := openSink(folder, partition)
			if err != nil {
				return err
			}
			if _, _, err := sink.Recover(0); err != nil {
				return err
			}
			sink.Claimed()
			_, err = sink.Seal()
			return err
		})
	}
	require.NoError(t, group.Wait())
	require.Less(t, requests.Load(), int64(partitions/8))
}
