package feed

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unsafe"

	"github.com/valyala/fastjson"
)

// Limits of a JSON Lines file.
const (
	maxLineBytes = 1 << 20
	maxKeys      = 1 << 14
)

// jsonLines yields each line's object.
type jsonLines struct {
	scanner *bufio.Scanner
	parser  fastjson.Parser
	line    int
}

func newJSONLines(reader io.Reader) jsonLines {
	scanner := bufio.NewScanner(reader)
	scanner.Buffer(make([]byte, 64<<10), maxLineBytes)
	return jsonLines{scanner: scanner}
}

func (j *jsonLines) object() (*fastjson.Object, error) {
	for j.line++; j.scanner.Scan(); j.line++ {
		if len(bytes.TrimSpace(j.scanner.Bytes())) == 0 {
			continue
		}
		value, err := j.parser.ParseBytes(j.scanner.Bytes())
		if err != nil || value.Type() != fastjson.TypeObject {
			return nil, errors.New("not a whole JSON object; JSON Lines has one on each line")
		}
		return value.Object()
	}
	if err := j.scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
		return nil, fmt.Errorf("longer than the limit of %d bytes", maxLineBytes)
	} else if err != nil {
		return nil, err
	}
	return nil, io.EOF
}

// jsonKeys lists every key in the file. A sample would not do: "event" may first appear anywhere.
func jsonKeys(reader io.Reader) (keys []string, err error) {
	lines, seen := newJSONLines(reader), map[string]bool{}
	for len(keys) <= maxKeys {
		object, err := lines.object()
		if errors.Is(err, io.EOF) {
			return keys, nil
		} else if err != nil {
			return nil, fmt.Errorf("line %d: %w", lines.line, err)
		}
		object.Visit(func(key []byte, _ *fastjson.Value) {
			if !seen[string(key)] {
				seen[string(key)], keys = true, append(keys, string(key))
			}
		})
	}
	return nil, fmt.Errorf("line %d: more than %d different keys", lines.line, maxKeys)
}

type jsonRows struct {
	jsonLines
	keys      []string
	positions map[string]int
	fields    []string
	text      []byte // what the fields point into
}

func newJSONRows(reader io.Reader, keys []string) *jsonRows {
	rows := &jsonRows{jsonLines: newJSONLines(reader), keys: keys, positions: map[string]int{}, fields: make([]string, len(keys))}
	for i, key := range keys {
		rows.positions[key] = i
	}
	return rows
}

func (r *jsonRows) header() []string { return r.keys }

func (r *jsonRows) next() ([]string, int, error) {
	object, err := r.object()
	if err != nil {
		return nil, r.line, err
	}
	clear(r.fields)
	r.text = make([]byte, 0, len(r.scanner.Bytes())) // anew, so that the fields stay as they are
	object.Visit(func(key []byte, value *fastjson.Value) {
		position, known := r.positions[string(key)]
		start := len(r.text)
		switch kind := value.Type(); {
		case !known || kind == fastjson.TypeNull:
			return
		case kind == fastjson.TypeString:
			r.text = append(r.text, value.GetStringBytes()...)
		default:
			// pandas writes the id 101 as 101.0 in a column with gaps.
			r.text = value.MarshalTo(r.text)
			r.text = r.text[:start+len(bytes.TrimSuffix(r.text[start:], []byte(".0")))]
		}
		r.fields[position] = unsafe.String(unsafe.SliceData(r.text[start:]), len(r.text)-start)
	})
	return r.fields, r.line, nil
}
