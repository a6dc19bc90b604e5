package feed

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"

	"github.com/valyala/fastjson"

	"eshop/schemas"
)

// In eshop's own forms, a UE's numbers are a JSON object in one column, or each in a column such as numbers.speed.
const numbersColumn = "numbers"

var (
	numberColumn = regexp.MustCompile(`(?i)^numbers[._](.+)$`)
	numberKey    = regexp.MustCompile(`(?i)"(numbers[._][^"\\]+)"\s*:`)
)

// numberKeys finds those columns in a table that was exported as JSON, which has no header.
func numberKeys(head []byte) (keys []string) {
	for _, match := range numberKey.FindAllSubmatch(head, -1) {
		keys = append(keys, string(match[1]))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// number is one of a UE's own numbers.
type number struct {
	name  string
	value float64
}

// boundNumber is the column of one number.
type boundNumber struct {
	name   string
	column *column[float64]
}

func (b *binder) bindNumbers() {
	columns := b.mapping.Numbers
	if b.mapping.own {
		columns = map[string]string{}
		for _, name := range b.table.header() {
			if match := numberColumn.FindStringSubmatch(name); match != nil {
				columns[match[1]] = name
			}
		}
		b.numberObject = bindColumn(b, nil, numbersColumn, false, numberObjectDecoder())
	}
	if b.numberObject != nil && b.json != nil {
		b.json.fields[b.numberObject.index].isObject = true
	}
	for _, name := range slices.Sorted(maps.Keys(columns)) {
		b.numbers = append(b.numbers, boundNumber{name, b.number(nil, columns[name], true)})
	}
}

func numberObjectDecoder() decoder[[]number] {
	notAnObject := faultf("bad value", `it is not a JSON object of numbers, such as {"speed": 12.5}`)
	isMissing := among(missingWords)
	var parser fastjson.Parser
	return decoder[[]number]{
		fromText: func(text string) ([]number, error) {
			if isMissing(text) {
				return nil, nil
			}
			value, err := parseJSON(&parser, text)
			if err != nil {
				return nil, notAnObject
			}
			numbers, isSound := numbersIn(value)
			if !isSound {
				return nil, notAnObject
			}
			return numbers, nil
		},
		fromInteger: func(int64) ([]number, error) { return nil, notAnObject },
		fromFloat:   func(float64, int) ([]number, error) { return nil, notAnObject },
		fromTime:    func(schemas.Time, bool) ([]number, error) { return nil, notAnObject },
	}
}

// numbersIn reads an object, or the list of names and values that Parquet stores one as. It leaves out nulls.
func numbersIn(value *fastjson.Value) (numbers []number, isSound bool) {
	isSound = value.Type() == fastjson.TypeObject || value.Type() == fastjson.TypeArray
	add := func(name []byte, entry *fastjson.Value) {
		if entry == nil || len(name) == 0 {
			isSound = false
			return
		}
		if entry.Type() == fastjson.TypeNull {
			return
		}
		// The library's own conversion can be off in the last digit.
		exact, err := parseNumber(entry.String())
		isSound = isSound && err == nil
		numbers = append(numbers, number{string(name), exact})
	}
	value.GetObject().Visit(add)
	for _, pair := range value.GetArray() {
		add(cmp.Or(pair.Get("name"), pair.Get("key")).GetStringBytes(), pair.Get("value"))
	}
	return numbers, isSound
}

// readNumbers adds a row's numbers to the fragment.
func (r *rowReader) readNumbers(c *chunk, row int) error {
	if err := r.numberObject.fault(row); err != nil {
		return err
	}
	r.rowNumbers = append(r.rowNumbers[:0], r.numberObject.at(row)...)
	for _, bound := range r.numbers {
		if err := bound.column.fault(row); err != nil {
			return err
		}
		value := bound.column.values[row]
		if !math.IsNaN(value) && value != androidUnavailable {
			r.rowNumbers = append(r.rowNumbers, number{bound.name, value})
		}
	}
	if len(r.rowNumbers) == 0 {
		return nil
	}
	if err := r.begin(c, row); err != nil {
		return err
	}
	if r.mapping.own && r.mapping.isNested() { // A record is a report even if it measures no cell.
		r.report(row)
	}
	for _, n := range r.rowNumbers {
		if math.IsInf(n.value, 0) || math.IsNaN(n.value) {
			return faultf("not a number", "number %.40q is %v", n.name, n.value)
		}
		r.fragment.measure(subject{number: n.name}, n.value)
	}
	return nil
}
