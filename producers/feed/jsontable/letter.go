package jsontable

import (
	"bytes"
	"encoding/json"

	"github.com/valyala/fastjson"

	"eshop/schemas"
)

// Letter implements table.Table.
func (t *Table) Letter(row int) (schemas.Reject, bool) {
	d := t.documents[row]
	letter := schemas.Reject{Origin: d.Origin, Name: d.Source.Name}
	if d == t.lettered {
		return letter, true
	}
	t.lettered, letter.Text = d, d.Text
	if d.Value != nil {
		letter.Record = appendJSON(nil, d.Value)
		return letter, false
	}
	compact := new(bytes.Buffer)
	if err := json.Compact(compact, []byte(d.Text)); err == nil {
		letter.Record, letter.Text = compact.Bytes(), ""
	}
	return letter, false
}

// appendJSON writes a value. The library's own way quotes text as Go does, which for a control character is not JSON.
func appendJSON(to []byte, value *fastjson.Value) []byte {
	quote := func(text []byte) {
		quoted, _ := json.Marshal(string(text)) // Text always can be.
		to = append(to, quoted...)
	}
	switch value.Type() {
	case fastjson.TypeString:
		quote(value.GetStringBytes())
		return to
	case fastjson.TypeObject:
		to = append(to, '{')
		value.GetObject().Visit(func(key []byte, entry *fastjson.Value) {
			quote(key)
			to = append(appendJSON(append(to, ':'), entry), ',')
		})
		return append(bytes.TrimSuffix(to, []byte(",")), '}')
	case fastjson.TypeArray:
		to = append(to, '[')
		for _, entry := range value.GetArray() {
			to = append(appendJSON(to, entry), ',')
		}
		return append(bytes.TrimSuffix(to, []byte(",")), ']')
	default:
		return value.MarshalTo(to)
	}
}
