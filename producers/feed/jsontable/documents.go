package jsontable

import (
	"bufio"
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/valyala/fastjson"

	"eshop/producers/feed/input"
	"eshop/schemas"
)

// MaxDocumentBytes bounds one JSON value: a line, or an entry of the file's outermost list.
const MaxDocumentBytes = 16 << 20

// Document is one JSON value.
type Document struct {
	Text string
	// Value is set in place of text by a format that is not JSON text.
	Value  *fastjson.Value
	Origin schemas.Origin
	Source input.File
	// A dead letter may hold a finished record instead of text.
	Record   *schemas.Record
	IsHashed bool
}

// Documents yields the next one, and at the end io.EOF.
type Documents func() (Document, error)

// jsonStart takes no title in square brackets for a list.
var jsonStart = regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*(\{|\]\s*$))`)

// IsJSON goes by a file's first bytes.
func IsJSON(head []byte) bool { return jsonStart.Match(head) || isSecondLineWhole(firstLines(head)) }

// firstLines gives the first two, and then the rest.
func firstLines(head []byte) [][]byte { return bytes.SplitN(bytes.TrimSpace(head), []byte("\n"), 3) }

// isSecondLineWhole shows JSON Lines even where the first line is cut.
func isSecondLineWhole(lines [][]byte) bool {
	return len(lines) > 1 && bytes.HasPrefix(lines[1], []byte("{")) && json.Valid(withNulls(lines[1]))
}

// IsLines reports whether either of the first two lines is a whole value, and so the rest will be.
func IsLines(head []byte) bool {
	lines := firstLines(head)
	isWhole := json.Valid(withNulls(lines[0]))
	if lines[0][0] == '[' {
		// This may be a line that was cut at the start of a list. Such a line still ends as an object does.
		return len(lines) > 1 && isWhole || bytes.HasSuffix(bytes.TrimSpace(lines[0]), []byte("}")) && isSecondLineWhole(lines)
	}
	return isWhole || isSecondLineWhole(lines)
}

// LineDocuments reads JSON Lines.
func LineDocuments(reader *bufio.Reader, s input.File) Documents {
	lines := input.LineReader{Reader: reader, Limit: MaxDocumentBytes}
	return func() (Document, error) {
		for {
			text, err := lines.Next()
			if err != nil || strings.TrimSpace(text) != "" {
				return Document{Text: text, Origin: schemas.Origin{File: s.Path, Line: lines.Number}, Source: s}, err
			}
		}
	}
}
