// Package dataset owns eshop's Parquet files: labelled rows, the archive, predictions and triggers.
// Of eshop it imports schemas, storage and parquetfile.
package dataset

import (
	"cmp"
	"fmt"

	"github.com/parquet-go/parquet-go"

	"eshop/internal/parquetfile"
)

// format says how values of type T are stored, in the schema that the tags of the struct S give.
type format[T, S any] struct {
	content string
	// marks are columns by which a file is known that another program has rewritten. Without them, only eshop's own files are read.
	marks []string
	// editions lists the columns that the decoder needs: those of the oldest files, and then each set that was added later.
	editions [][]string
	// encoder returns what adds a value to every column.
	encoder func(*parquetfile.Writer) func(*T)
	// decoder returns what reads the next value. It is nil for a file that eshop only writes.
	decoder func(*leaves) func() (T, error)
}

func (f format[T, S]) read(path string, each func(T) error) error {
	return f.open(path, func(file *parquet.File) error { return f.readRows(file, each) })
}

func (f format[T, S]) open(path string, use func(*parquet.File) error) error {
	err := parquetfile.Open(path, func(file *parquet.File) error {
		if err := f.check(file); err != nil {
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
	schema, err := f.schema()
	if err != nil {
		return err
	}
	all := &leaves{file: file, own: schema}
	next := f.decoder(all)
	for range file.NumRows() {
		value, err := next()
		err = cmp.Or(all.err, err)
		if err == nil {
			err = each(value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// always is for a reader that never stops early.
func always[T any](each func(T)) func(T) error {
	return func(value T) error {
		each(value)
		return nil
	}
}
