package feed

import (
	"bufio"
	"bytes"
	"encoding/json"
	"regexp"
	"strings"

	"eshop/schemas"
)

// maxDocumentBytes bounds one JSON value: a line, or an entry of the file's outermost list.
const maxDocumentBytes = 16 << 20

// document is one JSON value's text, not yet parsed.
type document struct {
	text   string
	origin schemas.Origin
	source source
	// A dead letter may hold a finished record instead of text.
	record   *schemas.Record
	isHashed bool
}

// documents yields the next one, and at the end io.EOF.
type documents func() (document, error)

var (
	// A title in square brackets is no list.
	jsonStart = regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*(\{|\]\s*$))`)
	// ownRecord finds what only eshop's JSON records have, and no row of the long table.
	ownRecord = regexp.MustCompile(`"cells"\s*:\s*\[|"kind"\s*:\s*"(report|a3|a5|handover|close|settings)"`)
)

func isJSON(head []byte) bool { return jsonStart.Match(head) || isSecondLineWhole(firstLines(head)) }

// firstLines gives the first two, and then the rest.
func firstLines(head []byte) [][]byte { return bytes.SplitN(bytes.TrimSpace(head), []byte("\n"), 3) }

// isSecondLineWhole shows JSON Lines even where the first line is cut.
func isSecondLineWhole(lines [][]byte) bool {
	return len(lines) > 1 && bytes.HasPrefix(lines[1], []byte("{")) && json.Valid(withNulls(lines[1]))
}

func ownFormOf(head []byte, options *Options) *Mapping {
	if options.Resend {
		head = inputOfLetters(head, options)
	}
	if ownRecord.Match(head) {
		return records()
	}
	return longTable()
}

// isLines reports whether either of the first two lines is a whole value, and so the rest will be.
func isLines(head []byte) bool {
	lines := firstLines(head)
	isWhole := json.Valid(withNulls(lines[0]))
	if lines[0][0] == '[' { // a line that was cut at a list's start still ends as an object does
		return len(lines) > 1 && isWhole || bytes.HasSuffix(bytes.TrimSpace(lines[0]), []byte("}")) && isSecondLineWhole(lines)
	}
	return isWhole || isSecondLineWhole(lines)
}

func newDocuments(reader *bufio.Reader, head []byte, s source, options *Options) documents {
	var next documents
	if isLines(head) {
		next = lineDocuments(reader, s)
	} else {
		next = streamDocuments(reader, s, bytes.TrimSpace(head)[0] == '[', options.mappingOr(longTable))
	}
	if options.Resend {
		return unwrapLetters(next, options.Key)
	}
	return next
}

func lineDocuments(reader *bufio.Reader, s source) documents {
	lines := lineReader{reader: reader, limit: maxDocumentBytes}
	return func() (document, error) {
		for {
			if text, err := lines.next(); err != nil || strings.TrimSpace(text) != "" {
				return document{text: text, origin: schemas.Origin{File: s.path, Line: lines.number}, source: s}, err
			}
		}
	}
}

// ownKeys lists the keys that eshop's own forms must know before they read JSON.
func ownKeys(head []byte, options *Options) []string {
	if options.Resend {
		head = inputOfLetters(head, options)
	}
	return numberKeys(head)
}
