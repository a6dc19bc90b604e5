// Package parquetfile holds what all of eshop's Parquet readers and writers share. Of eshop it imports only schemas and storage.
package parquetfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go"

	"eshop/internal/storage"
)

// Open is Read for a path.
func Open(path string, use func(*parquet.File) error) error {
	file, err := storage.Open(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer file.Close()
	return Read(file, use)
}

// Read gives use any Parquet file. The library panics on some damaged files; that becomes an error.
func Read(file storage.Reader, use func(*parquet.File) error) (err error) {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	defer RecoverDamage(&err)
	opened, err := parquet.OpenFile(file, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(1<<16))
	if storage.IsStoreFault(err) {
		return err
	}
	if err != nil {
		return fmt.Errorf("not a whole Parquet file: %w", err)
	}
	useOwnLZ4(opened.Root())
	return use(opened)
}

// IsOwn reports whether the file names eshop's Parquet library as its writer. The metadata that eshop adds
// does not show that, as pyarrow keeps it when it rewrites a file.
func IsOwn(file *parquet.File) bool {
	return strings.HasPrefix(file.Metadata().CreatedBy, "github.com/parquet-go/parquet-go")
}
