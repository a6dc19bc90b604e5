package dataset

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"sync"

	"github.com/parquet-go/parquet-go"

	"eshop/internal/parquetfile"
	"eshop/schemas"
)

// knownSchemas holds each format's schema by its content, because a worker begins a file at every checkpoint.
var knownSchemas sync.Map

func (f format[T, S]) schema() (parquetfile.Schema, error) {
	known, isKnown := knownSchemas.Load(f.content)
	if isKnown {
		return known.(parquetfile.Schema), nil
	}
	stored := reflect.TypeFor[S]()
	columns := parquet.NewSchema(stored.Name(), parquet.SchemaOf(reflect.New(extend(stored)).Interface()))
	schema, err := parquetfile.NewSchema(columns,
		parquet.KeyValueMetadata(contentKey, f.content), parquet.KeyValueMetadata(versionKey, strconv.Itoa(schemas.Version)))
	if err == nil {
		knownSchemas.Store(f.content, schema)
	}
	return schema, err
}

// extensible is a stored struct that has further columns, which one of the tables in package schemas lists.
type extensible interface{ furtherColumns() []column }

// column is a field of a stored struct.
type column struct {
	tag  string
	kind reflect.Type
}

// extend returns a stored type in which every extensible struct has its further columns as fields.
func extend(stored reflect.Type) reflect.Type {
	switch stored.Kind() {
	case reflect.Pointer:
		return reflect.PointerTo(extend(stored.Elem()))
	case reflect.Slice:
		return reflect.SliceOf(extend(stored.Elem()))
	case reflect.Struct:
		return extendStruct(stored)
	default:
		return stored
	}
}

func extendStruct(stored reflect.Type) reflect.Type {
	fields := slices.Collect(stored.Fields())
	for i := range fields {
		fields[i].Type = extend(fields[i].Type)
	}
	value, isExtensible := reflect.Zero(stored).Interface().(extensible)
	if isExtensible {
		for i, further := range value.furtherColumns() {
			tag := reflect.StructTag(fmt.Sprintf("parquet:%q", further.tag))
			fields = append(fields, reflect.StructField{Name: fmt.Sprint("Further", i), Type: further.kind, Tag: tag})
		}
	}
	return reflect.StructOf(fields)
}
