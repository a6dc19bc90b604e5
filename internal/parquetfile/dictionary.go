package parquetfile

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/parquet-go/parquet-go"
)

// Dictionary decodes a column's dictionary once for all the pages that share it. The zero value is ready.
type Dictionary[V any] struct {
	source  parquet.Dictionary
	entries []V
}

// Of returns the entries of a dictionary-encoded page, and its indices into those. The entries stay valid.
func (d *Dictionary[V]) Of(page parquet.Page, decode func(parquet.Page) []V) (entries []V, indices []int32) {
	source := page.Dictionary()
	if source != d.source {
		d.source, d.entries = source, decode(source.Page())
	}
	return d.entries, new(page.Data()).Int32()
}

// AppendEntries appends the entry at each index.
func AppendEntries[V any](to, entries []V, indices []int32) []V {
	to = slices.Grow(to, len(indices))
	added := to[len(to):][:len(indices)]
	for i, index := range indices {
		added[i] = entries[index]
	}
	return to[:len(to)+len(indices)]
}

// IsOneRun reports whether at least one index, and all others, are the same. As bytes, many are compared at a step.
func IsOneRun(indices []int32) bool {
	const size = 4
	all := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(indices))), size*len(indices))
	return len(indices) > 0 && bytes.Equal(all[size:], all[:len(all)-size])
}
