package longtable

import (
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/parquet-go/parquet-go"

	"eshop/internal/parquetfile"
)

const longRowsPerGroup = 1 << 17

type parquetWriter struct {
	*parquetfile.Writer
	time, ue, serving, cell, beam, rsrp, event, timeToTrigger, threshold1, threshold2, configuredEvent *parquetfile.Column
	extras                                                                                             []extraColumn
	// columns holds all of the columns, in the file's order.
	columns []*parquetfile.Column
}

func newParquetWriter(file io.Writer, extras []extraColumn) (*parquetWriter, error) {
	schema := longSchema(extras)
	prepared, err := parquetfile.NewSchema(schema)
	if err != nil {
		return nil, err
	}
	writer, err := prepared.NewWriter(file, longRowsPerGroup)
	if err != nil {
		return nil, err
	}
	w := &parquetWriter{Writer: writer, extras: extras}
	for _, field := range schema.Fields() {
		w.columns = append(w.columns, writer.Column(field.Name()))
	}
	usual := []**parquetfile.Column{&w.time, &w.ue, &w.serving, &w.cell, &w.beam, &w.rsrp, &w.event, &w.timeToTrigger, &w.threshold1, &w.threshold2, &w.configuredEvent}
	for i, column := range usual {
		*column = w.columns[i]
	}
	return w, nil
}

// longSchema is made from a struct, as the library sorts the columns of any other group by name.
func longSchema(extras []extraColumn) *parquet.Schema {
	var fields []reflect.StructField
	for field := range reflect.TypeFor[longRow]().Fields() {
		if field.IsExported() {
			fields = append(fields, field)
		}
	}
	for _, extra := range extras {
		field := reflect.StructField{Name: fmt.Sprint("Extra", extra), Type: reflect.TypeFor[*float32](), Tag: reflect.StructTag(fmt.Sprintf("parquet:%q", extra.name()))}
		if extra.isText() {
			field.Type = reflect.TypeFor[*string]()
		}
		fields = append(fields, field)
	}
	return parquet.NewSchema("longRow", parquet.SchemaOf(reflect.New(reflect.StructOf(fields)).Interface()))
}

func (w *parquetWriter) Write(rows []longRow) error {
	for i := range rows {
		row := &rows[i]
		w.time.Int64(0, int64(row.Time))
		w.ue.Text(0, row.UE)
		w.serving.Text(0, row.Serving)
		w.cell.Text(0, row.Cell)
		w.beam.Beams(0, oneOrNone(row.Beam)...)
		w.rsrp.Floats(0, oneOrNone(row.RSRP)...)
		w.event.Text(0, row.Event)
		w.timeToTrigger.Floats(0, oneOrNone(row.TimeToTrigger)...)
		w.threshold1.FloatOrNull(0, row.Threshold1)
		w.threshold2.FloatOrNull(0, row.Threshold2)
		w.configuredEvent.Text(0, row.ConfiguredEvent)
		w.writeExtras(row.extras)
		if err := w.EndRow(); err != nil {
			return err
		}
	}
	return nil
}

func (w *parquetWriter) writeExtras(values *extraValues) {
	for i, extra := range w.extras {
		column, value := w.columns[len(w.columns)-len(w.extras)+i], values.find(extra)
		switch {
		case value == nil:
			column.Null(0)
		case extra.isText():
			column.Text(0, value.text)
		default:
			column.Floats(0, value.number)
		}
	}
}

func (w *parquetWriter) copyFrom(path string) error {
	return parquetfile.Open(path, func(file *parquet.File) error {
		reader, rows := parquet.NewGenericReader[any](file), make([]parquet.Row, 256)
		defer reader.Close() //nolint:errcheck // It only reads.
		for {
			count, failure := reader.ReadRows(rows)
			for _, row := range rows[:count] {
				if err := w.copyRow(row); err != nil {
					return err
				}
			}
			if errors.Is(failure, io.EOF) {
				return nil
			}
			if failure != nil {
				return failure
			}
		}
	})
}

func (w *parquetWriter) copyRow(row parquet.Row) error {
	for i, column := range w.columns {
		switch {
		case i >= len(row) || row[i].IsNull():
			column.Null(0)
		case row[i].Kind() == parquet.Int64:
			column.Int64(0, row[i].Int64())
		case row[i].Kind() == parquet.Int32:
			column.Beams(0, row[i].Int32())
		case row[i].Kind() == parquet.Float:
			column.Floats(0, row[i].Float())
		default:
			column.Text(0, string(row[i].ByteArray()))
		}
	}
	return w.EndRow()
}

func oneOrNone[T any](value *T) []T {
	if value == nil {
		return nil
	}
	return []T{*value}
}
