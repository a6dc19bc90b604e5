package parquettable

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	parquetformat "github.com/parquet-go/parquet-go/format"

	"eshop/internal/parquetfile"
	"eshop/producers/feed/table"
	"eshop/schemas"
)

// decodePage appends the values of a page that is not dictionary-encoded.
func decodePage[T any](d *table.Decoder[T], to []T, page parquet.Page, logical parquetformat.LogicalTypeValue) ([]T, []badValue, error) {
	data := page.Data()
	integer := integers(d, logical)
	sized, _ := logical.(*parquetformat.IntType)
	unsigned := sized != nil && !sized.IsSigned
	switch page.Type().Kind() {
	case parquet.Int32:
		if unsigned {
			return convert(to, d.Null, data.Int32(), func(value int32) (T, error) { return integer(int64(uint32(value))) })
		}
		return convert(to, d.Null, data.Int32(), func(value int32) (T, error) { return integer(int64(value)) })
	case parquet.Int64:
		if unsigned {
			return convert(to, d.Null, data.Int64(), func(value int64) (T, error) { return d.FromText(strconv.FormatUint(uint64(value), 10)) })
		}
		return convert(to, d.Null, data.Int64(), integer)
	case parquet.Float:
		return convert(to, d.Null, data.Float(), func(value float32) (T, error) { return d.FromFloat(float64(value), 32) })
	case parquet.Double:
		return convert(to, d.Null, data.Double(), func(value float64) (T, error) { return d.FromFloat(value, 64) })
	case parquet.Int96:
		return convert(to, d.Null, data.Int96(), func(value deprecated.Int96) (T, error) { return d.FromTime(sparkTime(value), false) })
	case parquet.ByteArray:
		return convert(to, d.Null, parquetfile.Texts(data.ByteArray()), d.FromText)
	case parquet.Boolean:
		flags := make([]parquet.Value, page.NumValues())
		count, _ := page.Values().ReadValues(flags) // The page is in memory, so the read cannot fail.
		var texts []string
		for _, flag := range flags[:count] {
			if !flag.IsNull() {
				texts = append(texts, strconv.FormatBool(flag.Boolean()))
			}
		}
		return convert(to, d.Null, texts, d.FromText)
	case parquet.FixedLenByteArray:
		bytes, size := data.FixedLenByteArray()
		spell := spelling(logical, size)
		if spell != nil && size > 0 {
			return convert(to, d.Null, chunks(bytes, size), func(value string) (T, error) { return d.FromText(spell(value)) })
		}
	default:
	}
	return nil, nil, fmt.Errorf("values of type %s cannot be read; store them as text or numbers", page.Type())
}

// integers reads whole numbers as the column's annotation says: times, decimals, or just that.
func integers[T any](d *table.Decoder[T], logical parquetformat.LogicalTypeValue) func(int64) (T, error) {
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
		return times(logical.Unit, func(value schemas.Time) (T, error) { return d.FromTime(value, logical.IsAdjustedToUTC) })
	case *parquetformat.DateType:
		// A date is read as text, so that it can be joined to a time of day.
		return func(days int64) (T, error) { return d.FromText(time.Unix(days*86_400, 0).UTC().Format(time.DateOnly)) }
	case *parquetformat.TimeType:
		// A time of day is read as text, so that it passes midnight as it would in a CSV file.
		return times(logical.Unit, func(ofDay schemas.Time) (T, error) {
			return d.FromText(time.UnixMicro(int64(ofDay)).UTC().Format("15:04:05.000000"))
		})
	case *parquetformat.DecimalType:
		if logical.Scale != 0 {
			return func(value int64) (T, error) { return d.FromFloat(float64(value)/math.Pow10(int(logical.Scale)), 64) }
		}
	}
	return d.FromInteger
}

// spelling writes a fixed-length value as text, or is nil for a type that it does not know.
func spelling(logical parquetformat.LogicalTypeValue, size int) func(value string) string {
	switch logical := logical.(type) {
	case *parquetformat.UUIDType:
		if size != 16 {
			return nil
		}
		return func(id string) string {
			return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
		}
	case *parquetformat.DecimalType:
		// The digits are a big-endian integer in two's complement.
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

// sparkTime reads an INT96 timestamp: nanoseconds of the day, then the Julian day. It states no zone.
func sparkTime(value deprecated.Int96) schemas.Time {
	const unixEpochDay, microsPerDay = 2_440_588, 86_400_000_000
	return schemas.Time((int64(value[2])-unixEpochDay)*microsPerDay + (int64(value[1])<<32|int64(value[0]))/1000)
}

// convert appends each value's conversion. Most of a long table's columns come in runs, converted once.
//
//nolint:unparam // its results are decodePage's
func convert[S comparable, T any](to []T, null T, from []S, each func(S) (T, error)) (_ []T, bad []badValue, _ error) {
	before := len(to)
	to = slices.Grow(to, len(from))[:before+len(from)]
	added := to[before:][:len(from)]
	for i := 0; i < len(from); {
		first, source := i, from[i]
		value, err := each(source)
		if err != nil {
			value = null
		}
		for added[i], i = value, i+1; i < len(from) && from[i] == source; i++ {
			added[i] = value
		}
		for ; err != nil && first < i; first++ {
			bad = append(bad, badValue{first, err})
		}
	}
	return to, bad, nil
}
