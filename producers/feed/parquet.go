package feed

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	parquetformat "github.com/parquet-go/parquet-go/format"

	"eshop/schemas"
)

// parquetTable reads whole pages of each column. The library's row reader is many times slower.
type parquetTable struct {
	file        *parquet.File
	first, next int64 // row numbers of the last read
}

// parquetBinding is the part of a binding that a Parquet table needs.
type parquetBinding interface {
	readPages(file *parquet.File, rows int) error
}

func newParquetTable(file *parquet.File) *parquetTable { return &parquetTable{file: file} }

func (t *parquetTable) header() (names []string) {
	for _, column := range t.file.Root().Columns() {
		names = append(names, column.Name())
	}
	return names
}

func (t *parquetTable) read(columns []binding) (int, error) {
	rows := max(min(chunkRows, t.file.NumRows()-t.next), 0)
	t.first, t.next = t.next, t.next+rows
	for _, column := range columns {
		if err := column.readPages(t.file, int(rows)); err != nil {
			return 0, err
		}
	}
	return int(rows), nil
}

func (t *parquetTable) locate(row int) string { return fmt.Sprintf("row %d", t.first+int64(row)+1) }

// pageCursor is a column's place in a Parquet file.
type pageCursor[T any] struct {
	// Row groups are opened one at a time; the library would hold a buffer for each to the end.
	groups     []parquet.RowGroup
	source     *parquet.Column
	pages      parquet.Pages
	logical    parquetformat.LogicalTypeValue // a page does not know it
	page       []T                            // the page in hand, decoded
	unread     []T                            // its tail
	dictionary parquet.Dictionary
	entries    []T // the dictionary, decoded
}

func (c *column[T]) readPages(file *parquet.File, rows int) error {
	cursor := &c.pages
	if cursor.source == nil {
		source := file.Root().Columns()[c.index]
		if !source.Leaf() || source.Repeated() {
			return c.blame(errors.New("it holds lists or records, not plain values"))
		}
		cursor.source, cursor.groups = source, file.RowGroups()
		if annotation := source.Type().LogicalType(); annotation != nil {
			cursor.logical = annotation.Value
		}
	}
	for c.clear(); len(c.values) < rows; {
		if len(cursor.unread) == 0 {
			if err := c.nextPage(); err != nil {
				return c.blame(err)
			}
		}
		count := min(rows-len(c.values), len(cursor.unread))
		c.values, cursor.unread = append(c.values, cursor.unread[:count]...), cursor.unread[count:]
	}
	return nil
}

func (c *pageCursor[T]) readPage() (parquet.Page, error) {
	for c.pages != nil || len(c.groups) > 0 {
		if c.pages == nil {
			c.pages, c.groups = c.groups[0].ColumnChunks()[c.source.Index()].Pages(), c.groups[1:]
		}
		if page, err := c.pages.ReadPage(); !errors.Is(err, io.EOF) {
			return page, err
		}
		_ = c.pages.Close() // it was only read
		c.pages = nil
	}
	return nil, io.EOF
}

func (c *column[T]) nextPage() error {
	cursor := &c.pages
	page, err := cursor.readPage()
	if errors.Is(err, io.EOF) {
		return errors.New("damaged Parquet file: the column ends early")
	} else if err != nil {
		return fmt.Errorf("damaged Parquet file: %w", err)
	}
	defer parquet.Release(page)
	values := cursor.page[:0]
	switch dictionary := page.Dictionary(); {
	case page.NumNulls() == page.NumValues():
	case dictionary == nil:
		values, err = c.decodePage(values, page, cursor.logical)
	default:
		if dictionary != cursor.dictionary {
			cursor.dictionary = dictionary
			if cursor.entries, err = c.decodePage(cursor.entries[:0], dictionary.Page(), cursor.logical); err != nil {
				return err
			}
		}
		data := page.Data()
		for _, index := range data.Int32() {
			values = append(values, cursor.entries[index])
		}
	}
	if err == nil && page.NumNulls() > 0 {
		values = spread(values, page.DefinitionLevels(), c.null)
	}
	cursor.page, cursor.unread = values, values
	return err
}

// spread moves the values to the rows that have one, and fills the others with null.
func spread[T any](values []T, defined []byte, null T) []T {
	from := len(values)
	values = slices.Grow(values, len(defined)-from)[:len(defined)]
	for row := len(defined) - 1; row >= from; row-- {
		if defined[row] == 0 {
			values[row] = null
		} else {
			from--
			values[row] = values[from]
		}
	}
	return values
}

// decodePage appends the values of a page that is not dictionary-encoded.
func (d *decoder[T]) decodePage(to []T, page parquet.Page, logical parquetformat.LogicalTypeValue) ([]T, error) {
	data := page.Data()
	integer := d.integers(logical)
	sized, _ := logical.(*parquetformat.IntType)
	unsigned := sized != nil && !sized.IsSigned
	switch page.Type().Kind() {
	case parquet.Int32:
		if unsigned {
			return convert(to, data.Int32(), func(value int32) (T, error) { return integer(int64(uint32(value))) })
		}
		return convert(to, data.Int32(), func(value int32) (T, error) { return integer(int64(value)) })
	case parquet.Int64:
		if unsigned {
			return convert(to, data.Int64(), func(value int64) (T, error) { return d.fromText(strconv.FormatUint(uint64(value), 10)) })
		}
		return convert(to, data.Int64(), integer)
	case parquet.Float:
		return convert(to, data.Float(), func(value float32) (T, error) { return d.fromFloat(float64(value), 32) })
	case parquet.Double:
		return convert(to, data.Double(), func(value float64) (T, error) { return d.fromFloat(value, 64) })
	case parquet.Int96:
		return convert(to, data.Int96(), func(value deprecated.Int96) (T, error) { return d.fromTime(sparkTime(value)) })
	case parquet.ByteArray:
		bytes, offsets := data.ByteArray()
		text, start := string(bytes), offsets[0]
		for _, end := range offsets[1:] {
			value, err := d.fromText(text[start:end])
			if err != nil {
				return nil, err
			}
			to, start = append(to, value), end
		}
		return to, nil
	case parquet.FixedLenByteArray:
		bytes, size := data.FixedLenByteArray()
		if spell := spelling(logical); spell != nil && size > 0 {
			return convert(to, chunks(bytes, size), func(value string) (T, error) { return d.fromText(spell(value)) })
		}
	default:
	}
	return nil, fmt.Errorf("values of type %s cannot be read; store them as text or numbers", page.Type())
}

// integers reads whole numbers as the column's annotation says: times, decimals, or just that.
func (d *decoder[T]) integers(logical parquetformat.LogicalTypeValue) func(int64) (T, error) {
	times := func(unit parquetformat.TimeUnit, from func(schemas.Time) (T, error)) func(int64) (T, error) {
		switch unit.Value.(type) {
		case *parquetformat.MilliSeconds:
			return func(value int64) (T, error) { return from(schemas.Time(min(value, math.MaxInt64/1000) * 1000)) }
		case *parquetformat.NanoSeconds:
			return func(value int64) (T, error) { return from(schemas.Time(value / 1000)) }
		}
		return func(value int64) (T, error) { return from(schemas.Time(value)) }
	}
	switch logical := logical.(type) {
	case *parquetformat.TimestampType:
		return times(logical.Unit, d.fromTime)
	case *parquetformat.TimeType:
		// As text, so that it passes midnight as it would in a CSV file.
		return times(logical.Unit, func(ofDay schemas.Time) (T, error) {
			return d.fromText(time.UnixMicro(int64(ofDay)).UTC().Format("15:04:05.000000"))
		})
	case *parquetformat.DecimalType:
		if logical.Scale != 0 {
			return func(value int64) (T, error) { return d.fromFloat(float64(value)/math.Pow10(int(logical.Scale)), 64) }
		}
	}
	return d.fromInteger
}

// spelling writes a fixed-length value as text, or is nil for a type that it does not know.
func spelling(logical parquetformat.LogicalTypeValue) func(value string) string {
	switch logical := logical.(type) {
	case *parquetformat.UUIDType:
		return func(id string) string {
			return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
		}
	case *parquetformat.DecimalType: // big-endian two's complement
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(min(logical.Scale, 76))), nil)
		return func(digits string) string {
			number := new(big.Int).SetBytes([]byte(digits))
			if digits[0] >= 0x80 {
				number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
			}
			exact := new(big.Rat).SetFrac(number, unit)
			decimals, _ := exact.FloatPrec()
			return exact.FloatString(decimals)
		}
	}
	return nil
}

func chunks(bytes []byte, size int) (values []string) {
	for text := string(bytes); len(text) >= size; text = text[size:] {
		values = append(values, text[:size])
	}
	return values
}

// sparkTime reads an INT96 timestamp: nanoseconds of the day, then the Julian day.
func sparkTime(value deprecated.Int96) schemas.Time {
	const unixEpochDay, microsPerDay = 2_440_588, 86_400_000_000
	return schemas.Time((int64(value[2])-unixEpochDay)*microsPerDay + (int64(value[1])<<32|int64(value[0]))/1000)
}

// convert appends each value's conversion. Most of a long table's columns come in runs, converted once.
func convert[S comparable, T any](to []T, from []S, each func(S) (T, error)) ([]T, error) {
	to = slices.Grow(to, len(from))
	var value T
	var err error
	for i, source := range from {
		if i == 0 || source != from[i-1] {
			if value, err = each(source); err != nil {
				return nil, err
			}
		}
		to = append(to, value)
	}
	return to, nil
}
