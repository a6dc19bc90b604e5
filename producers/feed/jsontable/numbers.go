package jsontable

import (
	"cmp"
	"math"

	"github.com/valyala/fastjson"

	"eshop/producers/feed/reject"
	"eshop/producers/feed/table"
)

// ErrNotNumbers is the fault of a value that should hold a UE's own numbers.
var ErrNotNumbers = reject.Errorf("bad value", `it is not a JSON object of numbers, such as {"speed": 12.5}`)

// Numbers reads an object, or the list of names and values that Parquet stores one as. It leaves out nulls,
// and gives NaN for any other value that is no number.
func Numbers(value *fastjson.Value) (numbers []table.Number, err error) {
	if !isNested(value) {
		return nil, ErrNotNumbers
	}
	add := func(name []byte, entry *fastjson.Value) {
		if entry == nil || len(name) == 0 {
			err = ErrNotNumbers
			return
		}
		if entry.Type() == fastjson.TypeNull {
			return
		}
		// The library's own conversion can be off in the last digit.
		exact, fault := table.ParseNumber(entry.String())
		if fault != nil {
			exact = math.NaN()
		}
		numbers = append(numbers, table.Number{Name: string(name), Value: exact})
	}
	value.GetObject().Visit(add)
	for _, pair := range value.GetArray() {
		add(cmp.Or(pair.Get("name"), pair.Get("key")).GetStringBytes(), pair.Get("value"))
	}
	return numbers, err
}

func isNested(value *fastjson.Value) bool {
	return value != nil && (value.Type() == fastjson.TypeArray || value.Type() == fastjson.TypeObject)
}
