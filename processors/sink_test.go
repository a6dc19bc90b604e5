package processors_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/processors"
	"eshop/processors/dataset"
	"eshop/schemas"
)

const dayMS = 24 * 3600_000

func TestInterleavedDatesMakeOneFileEach(t *testing.T) {
	const dates, rounds = 70, 5 // more than twice as many as a sink keeps open
	folder := t.TempDir()
	sink, err := processors.NewRowSink(processors.Destination{Folder: folder, StreamID: "s", Observe: func(processors.Summary) {}})
	require.NoError(t, err)
	for round := range rounds {
		for date := range dates {
			require.NoError(t, sink.Add([]schemas.Row{{UE: "u", Time: fixture.At(date*dayMS + round)}}))
			require.False(t, sink.Due())
		}
	}
	receipt, err := sink.Seal()
	require.NoError(t, err)
	_, err = sink.Reveal(receipt)
	require.NoError(t, err)

	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	require.Len(t, entries, dates, "nothing unfinished is left")
	files, err := dataset.Files(folder)
	require.NoError(t, err)
	require.Len(t, files, dates)
	for date, file := range files {
		round := 0
		require.NoError(t, dataset.ReadRows(file, func(row schemas.Row) {
			require.Equal(t, fixture.At(date*dayMS+round), row.Time)
			round++
		}))
		require.Equal(t, rounds, round)
	}
}

// archiveFourDates gives the folder of an archive with one file on each date.
func archiveFourDates(t *testing.T, streamID string, shard int) string {
	folder := t.TempDir()
	sink, err := processors.NewArchiveSink(processors.Destination{Folder: folder, StreamID: streamID, Partition: shard, Observe: func(processors.Summary) {}})
	require.NoError(t, err)
	for date := range 4 {
		// The sequences fall, as they can across a power cut.
		record := dataset.Archived{Record: fixture.Report("u", date, "a", -80), Sequence: uint64(9 - date), Stored: fixture.At(date * dayMS)}
		require.NoError(t, sink.Add([]dataset.Archived{record}))
		receipt, err := sink.Seal()
		require.NoError(t, err)
		require.NoError(t, sink.Record(uint64(date+1), receipt))
		_, err = sink.Reveal(receipt)
		require.NoError(t, err)
	}
	return folder
}

func TestAnArchiveIsReadThroughLinkedDates(t *testing.T) {
	folder := archiveFourDates(t, "s", 0)
	for _, date := range []string{"date=2026-01-01", "date=2026-01-03"} {
		moved := filepath.Join(t.TempDir(), date)
		require.NoError(t, os.Rename(filepath.Join(folder, date), moved))
		require.NoError(t, os.Symlink(moved, filepath.Join(folder, date)))
	}
	archive, err := dataset.OpenArchive([]string{folder})
	require.NoError(t, err)
	require.Regexp(t, "01-01.* .*01-02.* .*01-03.* .*01-04", strings.Join(archive.Files[0], " "))
	require.Equal(t, &dataset.Archive{Files: archive.Files}, archive)
}

func TestOnlyTheNamedDatesOfAnArchiveAreRead(t *testing.T) {
	folder := archiveFourDates(t, "s", 0)
	archive, err := dataset.OpenArchive([]string{filepath.Join(folder, "date=2026-01-01"), filepath.Join(folder, "date=2026-01-04")})
	require.NoError(t, err)
	require.Len(t, archive.Files[0], 2)
	require.Empty(t, archive.Missing)
}

func TestANamespaceMayBeNamedLikeAShard(t *testing.T) {
	for _, namespace := range []string{"p01", "p05", "p99", "p2026", "of32"} {
		for _, shards := range []int{16, 64} {
			archive, err := dataset.OpenArchive([]string{archiveFourDates(t, namespace+".id"+dataset.ShardsTag(shards), 5)})
			require.NoError(t, err)
			require.Len(t, archive.Files, shards)
			require.Len(t, archive.Files[5], 4, namespace)
		}
	}
}

func TestAnArchiveMayLoseItsOldestDatesButNoOthers(t *testing.T) {
	folder := archiveFourDates(t, "", 0)
	require.NoError(t, os.RemoveAll(filepath.Join(folder, "date=2026-01-01")))
	require.NoError(t, os.RemoveAll(filepath.Join(folder, "date=2026-01-03")))

	whole, err := dataset.OpenArchive([]string{folder})
	require.NoError(t, err)
	require.Equal(t, 1, whole.Expired)
	require.Len(t, whole.Missing, 1)
	require.Contains(t, whole.Missing[0], "date=2026-01-03")
	require.Regexp(t, "01-02.* .*01-04", strings.Join(whole.Files[0], " "))

	oneDate, err := dataset.OpenArchive([]string{filepath.Join(folder, "date=2026-01-04")})
	require.NoError(t, err)
	require.Equal(t, &dataset.Archive{Files: slices.Concat([][]string{whole.Files[0][1:]}, whole.Files[1:])}, oneDate)

	moved := filepath.Join(t.TempDir(), "date=2026-01-02")
	require.NoError(t, os.Rename(filepath.Join(folder, "date=2026-01-02"), moved))
	both, err := dataset.OpenArchive([]string{folder, moved})
	require.NoError(t, err)
	require.Len(t, both.Files[0], 2)
	require.Equal(t, 2, both.Expired+len(both.Missing), "only the two that were deleted")
}
