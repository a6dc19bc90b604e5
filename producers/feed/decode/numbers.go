package decode

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"

	"github.com/valyala/fastjson"

	"eshop/producers/feed/assemble"
	"eshop/producers/feed/jsontable"
	"eshop/producers/feed/mapping"
	"eshop/producers/feed/table"
	"eshop/schemas"
)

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

// boundNumber is the column of one number.
type boundNumber struct {
	name   string
	column *table.Column[float64]
}

func (b *binder) bindNumbers() {
	columns := b.mapping.Numbers
	if b.mapping.IsOwn {
		columns = map[string]string{}
		for _, name := range b.table.Header() {
			if match := numberColumn.FindStringSubmatch(name); match != nil {
				columns[match[1]] = name
			}
		}
		b.numberObject = bindColumn(b, nil, mapping.NumbersColumn, false, numberObjectDecoder())
	}
	if b.numberObject != nil && b.json != nil {
		b.json.MarkNumbers(b.numberObject.Index)
	}
	for _, name := range slices.Sorted(maps.Keys(columns)) {
		b.numbers = append(b.numbers, boundNumber{name, b.number(nil, columns[name], true)})
	}
}

func numberObjectDecoder() table.Decoder[[]table.Number] {
	isMissing := table.Among(table.MissingWords)
	var parser fastjson.Parser
	return table.Decoder[[]table.Number]{
		FromText: func(text string) ([]table.Number, error) {
			if isMissing(text) {
				return nil, nil
			}
			value, err := jsontable.Parse(&parser, text)
			if err != nil {
				return nil, jsontable.ErrNotNumbers
			}
			return jsontable.Numbers(value)
		},
		FromInteger: func(int64) ([]table.Number, error) { return nil, jsontable.ErrNotNumbers },
		FromFloat:   func(float64, int) ([]table.Number, error) { return nil, jsontable.ErrNotNumbers },
		FromTime:    func(schemas.Time, bool) ([]table.Number, error) { return nil, jsontable.ErrNotNumbers },
	}
}

// readNumbers adds a row's numbers to the fragment.
func (r *Decoder) readNumbers(c *table.Chunk, row int) error {
	if err := r.numberObject.Fault(row); err != nil {
		r.leaveOut(c.Line(row), r.numberObject.Name, mapping.NumbersColumn, err)
	}
	r.rowNumbers = r.rowNumbers[:0]
	for _, n := range r.numberObject.At(row) {
		r.addNumber(c, row, r.numberObject.Name, n)
	}
	for _, bound := range r.numbers {
		if err := bound.column.Fault(row); err != nil {
			r.leaveOut(c.Line(row), bound.column.Name, mapping.NumbersColumn, err)
		}
		value := bound.column.Values[row]
		if !math.IsNaN(value) && value != table.Unavailable {
			r.addNumber(c, row, bound.column.Name, table.Number{Name: bound.name, Value: value})
		}
	}
	if len(r.rowNumbers) == 0 {
		return nil
	}
	if err := r.begin(c, row); err != nil {
		return err
	}
	if r.mapping.IsOwn && r.mapping.IsNested() { // A record is a report even if it measures no cell.
		r.report(row)
	}
	for _, n := range r.rowNumbers {
		r.fragment.Measure(assemble.Subject{Number: n.Name}, n.Value)
	}
	return nil
}

func (r *Decoder) addNumber(c *table.Chunk, row int, column string, n table.Number) {
	if math.IsInf(n.Value, 0) || math.IsNaN(n.Value) {
		r.leaveOut(c.Line(row), column, mapping.NumbersColumn, fmt.Errorf("column %q: %.40q is not a finite number", column, n.Name))
		return
	}
	r.rowNumbers = append(r.rowNumbers, n)
}
