package parquetfile

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"
)

// Pages reads one column's pages in turn. It opens row groups one at a time; the library would hold a buffer for each to the end.
type Pages struct {
	leaf   *parquet.Column
	groups []parquet.RowGroup
	open   parquet.Pages
	// checked is the last dictionary that was found to be sound.
	checked parquet.Dictionary
}

// PagesOf begins at the first page of a leaf column.
func PagesOf(file *parquet.File, leaf *parquet.Column) *Pages {
	return &Pages{leaf: leaf, groups: file.RowGroups()}
}

// ErrNoMorePages means damage to a reader that still needs values.
var ErrNoMorePages = errors.New("the column ends early")

// Next returns a page whose levels, values and dictionary agree. The caller should release it.
func (p *Pages) Next() (parquet.Page, error) {
	for p.open != nil || len(p.groups) > 0 {
		if p.open == nil {
			chunks := p.groups[0].ColumnChunks()
			if p.leaf.Index() < 0 || p.leaf.Index() >= len(chunks) {
				return nil, errors.New("a row group lacks the column")
			}
			p.open, p.groups = chunks[p.leaf.Index()].Pages(), p.groups[1:]
		}
		page, err := p.open.ReadPage()
		if err == nil {
			return page, p.check(page)
		}
		if !errors.Is(err, io.EOF) {
			return nil, err
		}
		_ = p.open.Close() // The pages were only read, so a failure loses nothing.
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
