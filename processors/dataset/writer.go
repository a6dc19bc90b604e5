package dataset

import (
	"eshop/internal/parquetfile"
	"eshop/internal/storage"
)

// rowsPerGroup is about half a megabyte of labelled rows, which a writer holds until the group is full.
const rowsPerGroup = 1 << 14

// Writer writes one Parquet file, which appears at Commit.
type Writer[T any] struct {
	File    *storage.File
	columns *parquetfile.Writer
	encode  func(*T)
}

func (f format[T, S]) create(path string) (*Writer[T], error) {
	schema, err := f.schema()
	if err != nil {
		return nil, err
	}
	file, err := storage.Create(path)
	if err != nil {
		return nil, err
	}
	columns, err := schema.NewWriter(file, rowsPerGroup)
	if err != nil {
		file.Abort()
		return nil, err
	}
	return &Writer[T]{file, columns, f.encoder(columns)}, nil
}

// Write appends values, and keeps none of them.
func (w *Writer[T]) Write(values []T) error {
	for i := range values {
		w.encode(&values[i])
		if err := w.columns.EndRow(); err != nil {
			return err
		}
	}
	return nil
}

// Seal finishes the file without revealing it.
func (w *Writer[T]) Seal() error {
	if err := w.columns.Close(); err != nil {
		return err
	}
	return w.File.Seal()
}

// Commit finishes the file and gives it its name.
func (w *Writer[T]) Commit() error {
	if err := w.columns.Close(); err != nil {
		return err
	}
	return w.File.Commit()
}

// Abort removes an uncommitted file.
func (w *Writer[T]) Abort() {
	_ = w.columns.Wait() // The file is given up in any case.
	w.File.Abort()
}

// listEncoder returns what adds a row's list to the columns under it, given what adds an item.
func listEncoder[T any](add func(repetition byte, item *T), columns ...*parquetfile.Column) func([]T) {
	return func(items []T) {
		for i := range items {
			add(byte(min(i, 1)), &items[i])
		}
		for i := 0; len(items) == 0 && i < len(columns); i++ {
			columns[i].Absent()
		}
	}
}
