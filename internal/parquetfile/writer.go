package parquetfile

import (
	"cmp"
	"encoding/binary"
	"io"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"
)

// Writer writes a file column by column, with the library's schema, metadata and codecs. The library's own
// writer takes several times as long over short lists, and in v0.32.1 writes some NULLs of an optional
// field as zero values.
type Writer struct {
	// empty is a file of the same schema, with no rows.
	empty    *parquet.File
	columns  []*Column
	sparse   []*Sparse
	rows     int
	mostRows int
	// A full row group is compressed and written while the next one fills. Until storing is done, file is its alone.
	storing errgroup.Group
	file    file
}

// file is what has been written.
type file struct {
	to      io.Writer
	footer  format.FileMetaData
	written int64
	// full holds the row group that is being written. Its memory then serves the one after the next.
	full []Column
}

const (
	magic = "PAR1"
	// mostEntries ends a row group of very wide rows early.
	mostEntries = 1 << 20
	// A file can have only 32,767 row groups, so after each groupsPerSize of them they are twice as long.
	groupsPerSize = 1 << 12
)

// NewWriter is Schema.NewWriter for the schema that the tags of the struct S give.
func NewWriter[S any](to io.Writer, rowsPerGroup int, metadata ...parquet.WriterOption) (*Writer, error) {
	schema, err := NewSchema(parquet.SchemaOf(new(S)), metadata...)
	if err != nil {
		return nil, err
	}
	return schema.NewWriter(to, rowsPerGroup)
}

// NewWriter begins a file. A row group bounds the memory of a writer and of its readers.
func (s Schema) NewWriter(to io.Writer, rowsPerGroup int) (*Writer, error) {
	footer := *s.empty.Metadata()
	footer.RowGroups = slices.Clip(footer.RowGroups) // Other writers have the same slice.
	_, err := io.WriteString(to, magic)
	return &Writer{empty: s.empty, mostRows: rowsPerGroup, file: file{to: to, footer: footer, written: int64(len(magic))}}, err
}

// Column must be called once for each of the schema's leaves, with its path as for LeafAt.
func (w *Writer) Column(path string) *Column {
	leaf := LeafAt(w.empty, path)
	column := &Column{leaf: leaf, deepest: byte(leaf.MaxRepetitionLevel()), present: byte(leaf.MaxDefinitionLevel())}
	w.columns = append(w.columns, column)
	slices.SortFunc(w.columns, func(a, b *Column) int { return a.leaf.Index() - b.leaf.Index() })
	return column
}

// EndRow follows the adding of a row to every column.
func (w *Writer) EndRow() error {
	const every = 16
	w.rows++
	if w.rows == w.mostRows || w.rows%every == 0 && slices.ContainsFunc(w.columns, func(c *Column) bool { return c.entries >= mostEntries }) {
		return w.endGroup()
	}
	return nil
}

func (w *Writer) endGroup() error {
	if err := w.Wait(); err != nil {
		return err
	}
	groups := len(w.file.footer.RowGroups)
	switch {
	case w.rows == 0:
		return nil
	case groups == parquet.MaxRowGroups:
		return parquet.ErrTooManyRowGroups
	case groups%groupsPerSize == groupsPerSize-1:
		w.mostRows *= 2
	}
	for _, sparse := range w.sparse {
		sparse.complete()
	}
	for i, column := range w.columns {
		if groups == 0 {
			w.file.full = append(w.file.full, Column{leaf: column.leaf, deepest: column.deepest, present: column.present})
		}
		w.file.full[i], *column = *column, w.file.full[i]
		column.clear()
	}
	for _, sparse := range w.sparse {
		sparse.clear()
	}
	rows := w.rows
	w.rows = 0
	w.storing.Go(func() error { return w.file.addGroup(rows) })
	return nil
}

// Wait returns once nothing is being written to the file. It must come before a file is given up without Close.
func (w *Writer) Wait() error { return w.storing.Wait() }

var chunkers = sync.Pool{New: func() any { return new(chunker) }}

func (f *file) addGroup(rows int) error {
	k := chunkers.Get().(*chunker)
	defer chunkers.Put(k)
	k.group, k.start, k.err = k.group[:0], f.written, nil
	group := format.RowGroup{NumRows: int64(rows), FileOffset: f.written, Ordinal: int16(len(f.footer.RowGroups))}
	for i := range f.full {
		chunk := k.add(&f.full[i])
		group.Columns, group.TotalByteSize = append(group.Columns, chunk), group.TotalByteSize+chunk.MetaData.TotalUncompressedSize
	}
	group.TotalCompressedSize = int64(len(k.group))
	f.footer.RowGroups, f.footer.NumRows = append(f.footer.RowGroups, group), f.footer.NumRows+group.NumRows
	f.written += group.TotalCompressedSize
	_, err := f.to.Write(k.group)
	return cmp.Or(k.err, err)
}

// Close writes the last row group and the footer.
func (w *Writer) Close() error {
	if err := cmp.Or(w.endGroup(), w.Wait()); err != nil {
		return err
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &w.file.footer)
	if err == nil {
		_, err = w.file.to.Write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	}
	return err
}
