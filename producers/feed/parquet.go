package feed

import (
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
	parquetformat "github.com/parquet-go/parquet-go/format"

	"eshop/schemas"
)

// parquetTable reads whole pages of each column. The library's row reader is many times slower.
type parquetTable struct {
	flatHeader
	file  *parquet.File
	chunk chunk
	// rows is for dead letters, which need every column.
	rows   *parquet.GenericReader[any]
	unread int // the next row of rows
}

// parquetBinding is the part of a binding that a Parquet table needs.
type parquetBinding interface {
	readPages(file *parquet.File, rows int) error
}

func newParquetTable(file *parquet.File) *parquetTable {
	var names []string
	for _, column := range file.Root().Columns() {
		names = append(names, column.Name())
	}
	return &parquetTable{flatHeader: newFlatHeader(names), file: file, chunk: chunk{first: 1}}
}

func (t *parquetTable) read(columns []binding) (*chunk, error) {
	first := t.chunk.first + t.chunk.rows
	t.chunk = chunk{first: first, rows: int(max(min(chunkRows, t.file.NumRows()-int64(first-1)), 0))}
	for _, column := range columns {
		if err := column.readPages(t.file, t.chunk.rows); err != nil {
			return nil, err
		}
	}
	return &t.chunk, nil
}

func (t *parquetTable) letter(row int) (schemas.Reject, bool) {
	letter, wanted := schemas.Reject{Origin: schemas.Origin{Line: t.chunk.line(row)}}, t.chunk.line(row)-1
	if t.rows == nil {
		t.rows = parquet.NewGenericReader[any](t.file)
	}
	// Seeking reads a row group's pages from its start, so it pays only over a long way.
	if wanted-t.unread > 16*chunkRows && t.rows.SeekToRow(int64(wanted)) == nil {
		t.unread = wanted
	}
	buffer := make([]parquet.Row, 1)
	for ; t.unread <= wanted; t.unread++ {
		if count, _ := t.rows.ReadRows(buffer); count == 0 {
			return letter, false // damage in a column that is not mapped; the origin still tells the row
		}
	}
	texts := make([]string, len(t.names))
	for i, source := range t.file.Root().Columns() {
		if index := slices.IndexFunc(buffer[0], func(v parquet.Value) bool { return v.Column() == source.Index() }); index >= 0 && !source.Repeated() && !buffer[0][index].IsNull() {
			texts[i] = spellValue(source, buffer[0][index])
		}
	}
	letter.Record = t.object(texts)
	return letter, false
}

// spellValue gives a value as text that reads back the same, or as nothing if no column of its type can be read.
func spellValue(source *parquet.Column, value parquet.Value) string {
	buffer := source.Type().NewColumnBuffer(source.Index(), 1)
	_, _ = buffer.WriteValues([]parquet.Value{value}) // it is of the buffer's type
	texts, _, _ := verbatim.decodePage(nil, buffer.Page(), logicalTypeOf(source))
	return strings.Join(texts, "")
}

var verbatim = decoder[string]{
	fromText:    func(text string) (string, error) { return text, nil },
	fromInteger: func(value int64) (string, error) { return strconv.FormatInt(value, 10), nil },
	fromFloat:   func(value float64, bits int) (string, error) { return strconv.FormatFloat(value, 'f', -1, bits), nil },
	fromTime: func(value schemas.Time, isUTC bool) (string, error) {
		if isUTC {
			return value.String(), nil
		}
		return strings.TrimSuffix(value.String(), "Z"), nil
	},
}

func logicalTypeOf(source *parquet.Column) parquetformat.LogicalTypeValue {
	if annotation := source.Type().LogicalType(); annotation != nil {
		return annotation.Value
	}
	return nil
}
