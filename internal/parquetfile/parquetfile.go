// Package parquetfile holds what all of eshop's Parquet readers and writers share. It imports nothing of eshop.
package parquetfile

import (
	"errors"
	"fmt"
	"os"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"
)

const (
	// pageBytes keeps a page within one zstd block, for which the encoder needs no 16 MB of history.
	pageBytes = 64 << 10
	// chunkBytes is the step by which a column's finished pages take memory. Most columns compress to very little.
	chunkBytes = 8 << 10
)

// All writers share these pools, so that one which is open but idle holds no encoder.
var (
	codec  = &zstd.Codec{Level: zstd.SpeedFastest}
	chunks = parquet.NewChunkBufferPool(chunkBytes)
)

// Options are the settings of every Parquet file that eshop writes. Version 1 pages and plain
// strings are what every reader understands. rowsPerGroup bounds the memory of a writer and of its readers.
func Options(rowsPerGroup int64) []parquet.WriterOption {
	return []parquet.WriterOption{
		parquet.Compression(codec),
		parquet.ColumnPageBuffers(chunks),
		parquet.PageBufferSize(pageBytes),
		parquet.MaxRowsPerRowGroup(rowsPerGroup),
		parquet.DataPageVersion(1),
		parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain),
	}
}

// Open is Read for a path.
func Open(path string, use func(*parquet.File) error) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer file.Close()
	return Read(file, use)
}

// Read gives use any Parquet file. The library panics on some damaged files; that becomes an error.
func Read(file *os.File, use func(*parquet.File) error) (err error) {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("damaged Parquet file: %v", cause)
		}
	}()
	opened, err := parquet.OpenFile(file, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(1<<16))
	if err != nil {
		return fmt.Errorf("not a whole Parquet file: %w", err)
	}
	return use(opened)
}
