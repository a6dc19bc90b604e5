package feed

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	parquetformat "github.com/parquet-go/parquet-go/format"
)

// badValue is one that could not be converted, by its place in a page.
type badValue struct {
	index int
	err   error
}

// decodedPage is a page's values, one a row.
type decodedPage[T any] struct {
	values []T
	bad    []badValue // in order
	err    error
}

// pageCursor is a column's place in a Parquet file. The next page is decoded while this one is used.
type pageCursor[T any] struct {
	decodedPage[T]
	used   int
	next   chan decodedPage[T]
	reader *pageReader[T]
}

func (c *column[T]) readPages(file *parquet.File, rows int) error {
	cursor := &c.pages
	if cursor.reader == nil {
		source := file.Root().Columns()[c.index]
		if !source.Leaf() || source.Repeated() {
			return c.blame(errors.New("it holds lists or records, not plain values"))
		}
		cursor.reader, cursor.next = &pageReader[T]{decoder: c.decoder, source: source, groups: file.RowGroups(), logical: logicalTypeOf(source)}, make(chan decodedPage[T], 1)
		go cursor.reader.decode(nil, cursor.next)
	}
	for c.clear(); len(c.values) < rows; {
		if cursor.used == len(cursor.values) {
			spare := cursor.values
			if cursor.decodedPage, cursor.used = <-cursor.next, 0; cursor.err != nil {
				return c.blame(cursor.err)
			}
			go cursor.reader.decode(spare[:0], cursor.next)
		}
		end := min(cursor.used+rows-len(c.values), len(cursor.values))
		for ; len(cursor.bad) > 0 && cursor.bad[0].index < end; cursor.bad = cursor.bad[1:] {
			c.setFault(len(c.values)+cursor.bad[0].index-cursor.used, c.blame(cursor.bad[0].err))
		}
		c.values, cursor.used = append(c.values, cursor.values[cursor.used:end]...), end
	}
	return nil
}

// pageReader decodes one column's pages in turn.
type pageReader[T any] struct {
	decoder[T]
	source  *parquet.Column
	logical parquetformat.LogicalTypeValue // a page does not know it
	// Row groups are opened one at a time; the library would hold a buffer for each to the end.
	groups []parquet.RowGroup
	pages  parquet.Pages

	dictionary parquet.Dictionary
	entries    []T // the dictionary, decoded
	badEntries map[int32]error
}

func (r *pageReader[T]) decode(into []T, to chan<- decodedPage[T]) {
	var decoded decodedPage[T]
	defer func() {
		if cause := recover(); cause != nil { // the library panics on some damaged files
			decoded.err = fmt.Errorf("damaged Parquet file: %v", cause)
		}
		to <- decoded
	}()
	page, err := r.readPage()
	if err != nil {
		decoded.err = fmt.Errorf("damaged Parquet file: %w", err)
		return
	}
	defer parquet.Release(page)
	switch dictionary := page.Dictionary(); {
	case page.NumNulls() == page.NumValues():
		decoded.values = into
	case dictionary == nil:
		decoded.values, decoded.bad, decoded.err = r.decodePage(into, page, r.logical)
	default:
		decoded = r.lookUp(into, page, dictionary)
	}
	if decoded.err == nil && page.NumNulls() > 0 {
		decoded.spread(page.DefinitionLevels(), r.null)
	}
}

func (r *pageReader[T]) readPage() (parquet.Page, error) {
	for r.pages != nil || len(r.groups) > 0 {
		if r.pages == nil {
			r.pages, r.groups = r.groups[0].ColumnChunks()[r.source.Index()].Pages(), r.groups[1:]
		}
		if page, err := r.pages.ReadPage(); !errors.Is(err, io.EOF) {
			return page, err
		}
		_ = r.pages.Close() // it was only read
		r.pages = nil
	}
	return nil, errors.New("the column ends early")
}

// lookUp decodes a dictionary-encoded page.
func (r *pageReader[T]) lookUp(into []T, page parquet.Page, dictionary parquet.Dictionary) (decoded decodedPage[T]) {
	if dictionary != r.dictionary {
		var bad []badValue
		if r.entries, bad, decoded.err = r.decodePage(r.entries[:0], dictionary.Page(), r.logical); decoded.err != nil {
			return decoded
		}
		r.dictionary, r.badEntries = dictionary, map[int32]error{}
		for _, entry := range bad {
			r.badEntries[int32(entry.index)] = entry.err
		}
	}
	data := page.Data()
	indices, entries := data.Int32(), r.entries
	values := slices.Grow(into, len(indices))[:len(indices)]
	for i, index := range indices {
		values[i] = entries[index]
	}
	for i := 0; i < len(indices) && len(r.badEntries) > 0; i++ {
		if err := r.badEntries[indices[i]]; err != nil {
			decoded.bad = append(decoded.bad, badValue{i, err})
		}
	}
	decoded.values = values
	return decoded
}

// spread moves the values to the rows that have one, and fills the others with null.
func (p *decodedPage[T]) spread(defined []byte, null T) {
	from, bad := len(p.values), len(p.bad)-1
	values := slices.Grow(p.values, len(defined)-from)[:len(defined)]
	for row := len(defined) - 1; row >= from; row-- {
		if defined[row] == 0 {
			values[row] = null
			continue
		}
		if from--; bad >= 0 && p.bad[bad].index == from {
			p.bad[bad].index, bad = row, bad-1
		}
		values[row] = values[from]
	}
	p.values = values
}
