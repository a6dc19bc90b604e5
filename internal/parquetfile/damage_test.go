package parquetfile_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"eshop/internal/parquetfile"
)

func TestOnlyTheLibrarysPanicsAreCalledDamage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file.parquet")
	require.NoError(t, parquet.WriteFile(path, []struct{ Number int64 }{{1}}))
	read := func(use func(*parquet.File)) error {
		return parquetfile.Open(path, func(file *parquet.File) error {
			use(file)
			return nil
		})
	}
	require.Panics(t, func() { _ = read(func(file *parquet.File) { _ = file.RowGroups()[1] }) })
	require.Panics(t, func() { _ = read(func(*parquet.File) { _ = slices.Max([]int{}) }) })

	err := read(func(file *parquet.File) {
		page, err := parquetfile.PagesOf(file, file.Root().Columns()[0]).Next()
		require.NoError(t, err)
		_ = new(page.Data()).Float()
	})
	require.ErrorContains(t, err, "damaged Parquet file")
}
