package jsontable

import (
	"bytes"

	"github.com/valyala/fastjson"
	"golang.org/x/text/transform"
)

// notNumbers are what Python writes for the floats that JSON lacks.
var notNumbers = [][]byte{[]byte("NaN"), []byte("Infinity"), []byte("-Infinity")}

// nulls is a transform.Transformer that turns those into null.
type nulls struct{ inString, escaped bool }

func (n *nulls) Reset() { *n = nulls{} }

func (n *nulls) Transform(to, from []byte, atEOF bool) (written, read int, err error) {
next:
	for read < len(from) {
		if len(to)-written < len("null") {
			return written, read, transform.ErrShortDst
		}
		c := from[read]
		switch {
		case n.escaped:
			n.escaped = false
		case c == '"':
			n.inString = !n.inString
		case n.inString:
			n.escaped = c == '\\'
		case c == 'N' || c == 'I' || c == '-':
			for _, word := range notNumbers {
				if bytes.HasPrefix(from[read:], word) {
					written, read = written+copy(to[written:], "null"), read+len(word)
					continue next
				} else if !atEOF && bytes.HasPrefix(word, from[read:]) {
					return written, read, transform.ErrShortSrc
				}
			}
		}
		to[written], written, read = from[read], written+1, read+1
	}
	return written, read, nil
}

func withNulls(text []byte) []byte {
	text, _, _ = transform.Bytes(new(nulls), text) // This transformer accepts any text.
	return text
}

// Parse parses JSON in which NaN and Infinity stand for null. Only text that fails to parse is searched for those words.
func Parse(parser *fastjson.Parser, text string) (*fastjson.Value, error) {
	if value, err := parser.Parse(text); err == nil {
		return value, nil
	}
	return parser.ParseBytes(withNulls([]byte(text)))
}
