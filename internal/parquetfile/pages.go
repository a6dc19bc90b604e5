package parquetfile

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"
)

// Pages reads one column's pages in turn. It opens row groups one at a time; the library would hold a buffer for each to the end.
type Pages struct {
	column int
	groups []parquet.RowGroup
	open   parquet.Pages
}

// PagesOf begins at the first page of a leaf column.
func PagesOf(file *parquet.File, leaf *parquet.Column) *Pages {
	return &Pages{column: leaf.Index(), groups: file.RowGroups()}
}

// ErrNoMorePages means damage to a reader that still needs values.
var ErrNoMorePages = errors.New("the column ends early")

// Next returns a page, which the caller should release.
func (p *Pages) Next() (parquet.Page, error) {
	for p.open != nil || len(p.groups) > 0 {
		if p.open == nil {
			p.open, p.groups = p.groups[0].ColumnChunks()[p.column].Pages(), p.groups[1:]
		}
		if page, err := p.open.ReadPage(); !errors.Is(err, io.EOF) {
			return page, err
		}
		_ = p.open.Close() // it was only read
		p.open = nil
	}
	return nil, ErrNoMorePages
}

// Texts copies byte arrays out of a page.
func Texts(bytes []byte, offsets []uint32) []string {
	text, texts := string(bytes), make([]string, max(len(offsets)-1, 0))
	for i := range texts {
		texts[i] = text[offsets[i]:offsets[i+1]]
	}
	return texts
}
