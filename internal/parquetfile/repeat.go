package parquetfile

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go"
)

// mark is where a row begins in a column.
type mark struct{ repetitions, definitions, entries, nulls int }

func (c *Column) mark() mark {
	c.repetitions.end()
	c.definitions.end()
	return mark{len(c.repetitions.data), len(c.definitions.data), c.entries, c.nulls}
}

// repeat adds the row from that mark on again, so many times.
func (c *Column) repeat(from mark, times int) {
	entries, nulls := c.entries-from.entries, c.nulls-from.nulls
	values, stored := entries-nulls, c.entries-c.nulls
	switch {
	case values == 0:
	case len(c.indices) > 0:
		c.indices = repeatEnd(c.indices, values, times)
	case len(c.codes) > 0:
		c.codes = repeatEnd(c.codes, values, times)
	case c.leaf.Type().Kind() == parquet.Boolean:
		for i := stored; i < stored+values*times; i++ {
			c.setBit(i, c.plain[(i-values)/8]>>((i-values)%8)&1 == 1)
		}
	default:
		c.plain = repeatEnd(c.plain, values*len(c.plain)/stored, times)
	}
	c.repetitions.repeat(from.repetitions, times)
	c.definitions.repeat(from.definitions, times)
	c.entries += entries * times
	c.nulls += nulls * times
}

// repeat adds the levels from that place on again. One run only grows longer.
func (r *runs) repeat(from, times int) {
	r.end()
	row := r.data[from:]
	header, size := binary.Uvarint(row)
	if len(row) != size+1 {
		r.data = repeatEnd(r.data, len(row), times)
		return
	}
	r.data, r.count = r.data[:from], int(header>>1)*(times+1)
}

// repeatEnd appends the last count values that many times. Each step doubles the copies.
func repeatEnd[T any](values []T, count, times int) []T {
	first, end := len(values)-count, len(values)+count*times
	for len(values) < end {
		values = append(values, values[first:min(len(values), first+end-len(values))]...)
	}
	return values
}
