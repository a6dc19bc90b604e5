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
)

// Writer writes a file column by column, with the library's schema, metadata and codecs. The library's own
// writer takes several times as long over short lists, and in v0.32.1 writes some NULLs of an optional
// field as zero values.
type Writer struct {
	to io.Writer
	// empty is a file of the same schema, with no rows.
	empty    *parquet.File
	footer   format.FileMetaData
	columns  []*Column
	sparse   []*Sparse
	rows     int
	mostRows int
	written  int64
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
	return &Writer{to: to, empty: s.empty, footer: footer, mostRows: rowsPerGroup, written: int64(len(magic))}, err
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

var chunkers = sync.Pool{New: func() any { return new(chunker) }}

func (w *Writer) endGroup() error {
	groups := len(w.footer.RowGroups)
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
	k := chunkers.Get().(*chunker)
	defer chunkers.Put(k)
	k.group, k.start, k.err = k.group[:0], w.written, nil
	group := format.RowGroup{NumRows: int64(w.rows), FileOffset: w.written, Ordinal: int16(len(w.footer.RowGroups))}
	for _, column := range w.columns {
		chunk := k.add(column)
		group.Columns, group.TotalByteSize = append(group.Columns, chunk), group.TotalByteSize+chunk.MetaData.TotalUncompressedSize
		column.clear()
	}
	for _, sparse := range w.sparse {
		sparse.clear()
	}
	group.TotalCompressedSize = int64(len(k.group))
	w.footer.RowGroups, w.footer.NumRows = append(w.footer.RowGroups, group), w.footer.NumRows+group.NumRows
	w.rows, w.written = 0, w.written+group.TotalCompressedSize
	_, err := w.to.Write(k.group)
	return cmp.Or(k.err, err)
}

// Close writes the last row group and the footer.
func (w *Writer) Close() error {
	if err := w.endGroup(); err != nil {
		return err
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &w.footer)
	if err == nil {
		_, err = w.to.Write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	}
	return err
}
