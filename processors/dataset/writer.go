package dataset

import (
	"io"
	"slices"
	"strconv"

	"github.com/parquet-go/parquet-go"

	"eshop/internal/atomicfile"
	"eshop/internal/parquetfile"
	"eshop/schemas"
)

// rowsPerGroup is about half a megabyte of labelled rows, which a writer holds until the group is full.
const rowsPerGroup = 1 << 14

// Writer writes one Parquet file, which appears at Commit.
type Writer[T any] struct {
	File    *atomicfile.File
	encoder encoder[T] // nil until there are values to suit it to
	begin   func(first []T) encoder[T]
}

// encoder turns values into a Parquet file's bytes.
type encoder[T any] interface {
	Write(values []T) error
	Close() error
}

func newWriter[T any](path string, begin func(to io.Writer, first []T) encoder[T]) (*Writer[T], error) {
	file, err := atomicfile.Create(path)
	if err != nil {
		return nil, err
	}
	return &Writer[T]{File: file, begin: func(first []T) encoder[T] { return begin(file, first) }}, nil
}

func (f format[T, S]) create(path string) (*Writer[T], error) {
	return newWriter(path, func(to io.Writer, first []T) encoder[T] { return f.newEncoder(to, f.options(first)) })
}

// Write appends values.
func (w *Writer[T]) Write(values []T) error {
	if len(values) == 0 {
		return nil
	} else if w.encoder == nil {
		w.encoder = w.begin(values)
	}
	return w.encoder.Write(values)
}

func (w *Writer[T]) close() error {
	if w.encoder == nil {
		w.encoder = w.begin(nil)
	}
	return w.encoder.Close()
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

func (f format[T, S]) options(first []T) []parquet.WriterOption {
	options := append(parquetfile.Options(rowsPerGroup),
		parquet.KeyValueMetadata(contentKey, f.content), parquet.KeyValueMetadata(versionKey, strconv.Itoa(schemas.Version)))
	if f.suit != nil {
		options = append(options, f.suit(first)...)
	}
	return options
}

// streamEncoder encodes values as they come, and keeps none of them.
type streamEncoder[T, S any] struct {
	library *parquet.GenericWriter[S]
	encode  func(from *T, to *S)
	stored  [64]S // the library takes no more at once
}

func (f format[T, S]) newEncoder(to io.Writer, options []parquet.WriterOption) *streamEncoder[T, S] {
	return &streamEncoder[T, S]{library: parquet.NewGenericWriter[S](to, options...), encode: f.encode}
}

func (e *streamEncoder[T, S]) Write(values []T) error {
	for some := range slices.Chunk(values, len(e.stored)) {
		for i := range some {
			e.encode(&some[i], &e.stored[i])
		}
		if _, err := e.library.Write(e.stored[:len(some)]); err != nil {
			return err
		}
	}
	return nil
}

func (e *streamEncoder[T, S]) Close() error { return e.library.Close() }
