// Package dataset owns eshop's Parquet files: labelled rows, the archive, predictions and triggers.
// Of eshop it imports schemas, atomicfile and parquetfile.
package dataset

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/parquet-go/parquet-go"

	"eshop/internal/atomicfile"
	"eshop/internal/parquetfile"
	"eshop/schemas"
)

// Keys of a file's metadata.
const (
	contentKey = "eshop.content"
	versionKey = "eshop.version"
)

// format says how values of type T are stored, as rows of the tagged struct S.
type format[T, S any] struct {
	content string
	encode  func(from *T, to *S)     // may reuse the slices that to already holds
	decode  func(from *S) (T, error) // nil for a file that eshop only writes
}

// Writer writes one Parquet file, which appears at Commit.
type Writer[T any] struct {
	File  *atomicfile.File
	write func([]T) error
	close func() error
}

func (f format[T, S]) create(path string) (*Writer[T], error) {
	file, err := atomicfile.Create(path)
	if err != nil {
		return nil, err
	}
	writer := parquet.NewGenericWriter[S](file, append(parquetfile.Options(),
		parquet.KeyValueMetadata(contentKey, f.content), parquet.KeyValueMetadata(versionKey, strconv.Itoa(schemas.Version)))...)
	stored := make([]S, 256)
	write := func(values []T) error {
		for len(values) > 0 {
			count := min(len(values), len(stored))
			for i := range count {
				f.encode(&values[i], &stored[i])
			}
			if _, err := writer.Write(stored[:count]); err != nil {
				return err
			}
			values = values[count:]
		}
		return nil
	}
	return &Writer[T]{File: file, write: write, close: writer.Close}, nil
}

// Write appends values.
func (w *Writer[T]) Write(values []T) error {
	return w.write(values)
}

// Seal finishes the file on disk without revealing it.
func (w *Writer[T]) Seal() error {
	if err := w.close(); err != nil {
		return err
	}
	return w.File.Seal()
}

// Commit finishes the file and gives it its name.
func (w *Writer[T]) Commit() error {
	if err := w.close(); err != nil {
		return err
	}
	return w.File.Commit()
}

// Abort removes an uncommitted file.
func (w *Writer[T]) Abort() { w.File.Abort() }

func (f format[T, S]) read(path string, each func(T) error) error {
	return f.open(path, func(file *parquet.File) error { return f.readRows(file, each) })
}

func (f format[T, S]) open(path string, use func(*parquet.File) error) error {
	err := parquetfile.Open(path, func(file *parquet.File) error {
		if content, _ := file.Lookup(contentKey); content != f.content {
			return fmt.Errorf("not a file of %s written by eshop", f.content)
		}
		text, _ := file.Lookup(versionKey)
		version, _ := strconv.Atoi(text)
		if err := schemas.CheckVersion("the file", version); err != nil {
			return err
		}
		return use(file)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (f format[T, S]) readRows(file *parquet.File, each func(T) error) error {
	reader := parquet.NewGenericReader[S](file)
	defer reader.Close()
	for {
		stored := make([]S, 1024) // anew, because decoded values keep its slices
		count, readErr := reader.Read(stored)
		for i := range count {
			value, err := f.decode(&stored[i])
			if err == nil {
				err = each(value)
			}
			if err != nil {
				return err
			}
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return readErr
		}
	}
}

// always is for a reader that never stops early.
func always[T any](each func(T)) func(T) error {
	return func(value T) error {
		each(value)
		return nil
	}
}
