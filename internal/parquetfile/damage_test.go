package parquetfile_test

import (
	"bytes"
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

func TestAnIndexBeyondItsDictionaryIsDamage(t *testing.T) {
	type row struct {
		Word string `parquet:"word,dict"`
	}
	for _, count := range []int{3, 16} {
		rows := make([]row, count)
		for i := range rows {
			rows[i].Word = string("abc"[i%3])
		}
		var content bytes.Buffer
		require.NoError(t, parquet.Write(&content, rows))
		file, err := parquet.OpenFile(bytes.NewReader(content.Bytes()), int64(content.Len()))
		require.NoError(t, err)
		page, err := parquetfile.PagesOf(file, file.Root().Columns()[0]).Next()
		require.NoError(t, err)
		new(page.Data()).Int32()[1] = 3
		require.ErrorContains(t, parquetfile.PagesOf(file, file.Root().Columns()[0]).Check(page), "not in its dictionary")
	}
}
