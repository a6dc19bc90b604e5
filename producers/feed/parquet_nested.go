package feed

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"eshop/schemas"
)

// parquetTableFor reads the rows as JSON if the mapping reaches into a list or a record, and else the much faster way.
func parquetTableFor(file *parquet.File, s source, options *Options) (table, *Mapping) {
	flat := newParquetTable(file)
	var nested []string
	for _, column := range file.Root().Columns() {
		if !column.Leaf() || column.Repeated() {
			nested = append(nested, nameKey(column.Name()))
		}
	}
	mapping := options.mappingOr(longTable)
	if _, hasLevels := flat.positions[nameKey("rsrp")]; options.Mapping == nil && !hasLevels && slices.Contains(nested, nameKey("cells")) {
		mapping = records()
	}
	if !slices.ContainsFunc(nested, func(key string) bool {
		return mapping.isNested() || slices.ContainsFunc(mapping.reportNames(), func(name string) bool { return strings.HasPrefix(nameKey(name)+" ", key+" ") })
	}) {
		return flat, mapping
	}
	return newJSONTable(parquetDocuments(file, s), mapping.Each, flat.names), mapping
}

func parquetDocuments(file *parquet.File, s source) documents {
	rows, buffer, number := parquet.NewGenericReader[any](file), make([]parquet.Row, 1), 0
	w := rowSpeller{leaves: make([][]parquet.Value, len(file.Schema().Columns()))}
	return func() (document, error) {
		if count, err := rows.ReadRows(buffer); count == 0 && (err == nil || errors.Is(err, io.EOF)) {
			return document{}, io.EOF
		} else if count == 0 {
			return document{}, fmt.Errorf("damaged Parquet file: %w", err)
		}
		clear(w.leaves)
		buffer[0].Range(func(leaf int, values []parquet.Value) bool {
			if leaf < len(w.leaves) {
				w.leaves[leaf] = values
			}
			return true
		})
		number, w.text = number+1, w.text[:0]
		w.object(file.Root())
		if w.isShort {
			return document{}, fmt.Errorf("damaged Parquet file: row %d lacks some of its values", number)
		}
		return document{text: string(w.text), origin: schemas.Origin{File: s.path, Line: number}, source: s}, nil
	}
}

// rowSpeller writes a row as JSON. The library's own way to do so loses what marks a number as a time or a decimal.
type rowSpeller struct {
	leaves  [][]parquet.Value // the values of each leaf column that are still to be written
	text    []byte
	isShort bool // a leaf had fewer values than the levels call for
}

func (w *rowSpeller) object(group *parquet.Column) {
	w.text = append(w.text, '{')
	for i, column := range group.Columns() {
		if i > 0 {
			w.text = append(w.text, ',')
		}
		w.quote(column.Name())
		w.text = append(w.text, ':')
		w.field(column, false)
	}
	w.text = append(w.text, '}')
}

// field goes by the levels of a column's first leaf, which tell whether it is there and whether it goes on.
func (w *rowSpeller) field(column *parquet.Column, isWrapped bool) {
	leaf := column
	for len(leaf.Columns()) > 0 {
		leaf = leaf.Columns()[0]
	}
	if !w.hasValue(leaf) {
		return
	}
	values := &w.leaves[leaf.Index()]
	switch {
	case (*values)[0].DefinitionLevel() < column.MaxDefinitionLevel():
		w.skip(column)
		w.text = append(w.text, "null"...)
	case column.Repeated():
		w.text = append(w.text, '[')
		w.value(column, isWrapped)
		for !w.isShort && len(*values) > 0 && (*values)[0].RepetitionLevel() >= column.MaxRepetitionLevel() {
			w.text = append(w.text, ',')
			w.value(column, isWrapped)
		}
		w.text = append(w.text, ']')
	default:
		w.value(column, false)
	}
}

func (w *rowSpeller) value(column *parquet.Column, isWrapped bool) {
	switch inner := column.Columns(); {
	case column.Leaf():
		value := w.leaves[column.Index()][0]
		if text := spellValue(column, value); value.Kind() != parquet.ByteArray && json.Valid([]byte(text)) {
			w.text = append(w.text, text...)
		} else {
			w.quote(text)
		}
		w.skip(column)
	case len(inner) == 1 && (isWrapped || inner[0].Repeated()): // a list is stored within two groups, as in cells.list.element
		w.field(inner[0], !isWrapped)
	default:
		w.object(column)
	}
}

// hasValue reports whether the leaf has a value left, as it must in a sound file.
func (w *rowSpeller) hasValue(leaf *parquet.Column) bool {
	index := leaf.Index()
	if !leaf.Leaf() || index < 0 || index >= len(w.leaves) || len(w.leaves[index]) == 0 {
		w.isShort = true
	}
	return !w.isShort
}

// skip passes one value of each leaf.
func (w *rowSpeller) skip(column *parquet.Column) {
	if column.Leaf() && w.hasValue(column) {
		w.leaves[column.Index()] = w.leaves[column.Index()][1:]
	}
	for _, inner := range column.Columns() {
		w.skip(inner)
	}
}

func (w *rowSpeller) quote(text string) {
	quoted, _ := json.Marshal(text) // text always can be
	w.text = append(w.text, quoted...)
}
