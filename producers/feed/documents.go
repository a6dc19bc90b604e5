package feed

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
}

// documents yields the next one, and at the end io.EOF.
type documents func() (document, error)

var (
	// A title in square brackets is no list.
	jsonStart = regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*(\{|\]\s*$))`)
	// ownRecord finds what only eshop's JSON records have, and no row of the long table.
	ownRecord = regexp.MustCompile(`"cells"\s*:\s*\[|"kind"\s*:\s*"(report|a3|a5|handover|close)"`)
)

func isJSON(head []byte) bool { return jsonStart.Match(head) }

func ownFormOf(head []byte) *Mapping {
	if ownRecord.Match(head) {
		return records()
	}
	return longTable()
}

// isLines reports whether either of the first two lines is a whole value, and so the rest will be.
func isLines(head []byte) bool {
	lines := bytes.SplitN(bytes.TrimSpace(head), []byte("\n"), 3)
	if lines[0][0] == '[' {
		return len(lines) > 1 && json.Valid(lines[0])
	}
	return json.Valid(lines[0]) || len(lines) > 1 && bytes.HasPrefix(lines[1], []byte("{")) && json.Valid(lines[1])
}

func newDocuments(reader *bufio.Reader, head []byte, s source, options *Options) documents {
	var next documents
	if isLines(head) {
		next = lineDocuments(reader, s)
	} else {
		next = streamDocuments(reader, s, bytes.TrimSpace(head)[0] == '[')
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
				return document{text, schemas.Origin{File: s.path, Line: lines.number}, s}, err
			}
		}
	}
}

// streamDocuments reads values that run over lines: one after another, or in one list. After a
// fault in their syntax there is no telling where the next begins, so that ends the file.
func streamDocuments(reader io.Reader, s source, inList bool) documents {
	window := &window{reader: reader, line: 1}
	decoder := json.NewDecoder(window)
	if inList {
		_, _ = decoder.Token() // the bracket, which has been seen
	}
	return func() (document, error) {
		var raw json.RawMessage
		var err error
		if inList && !decoder.More() {
			if _, err = decoder.Token(); errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
			inList = false // but more may follow it
		}
		if err == nil {
			err = decoder.Decode(&raw)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return document{}, fmt.Errorf("the JSON after line %d: %w", window.line, err)
		}
		window.pass(decoder.InputOffset() - int64(len(raw)))
		origin := schemas.Origin{File: s.path, Line: window.line}
		window.pass(decoder.InputOffset())
		return document{string(raw), origin, s}, err
	}
}

// window keeps what a decoder has read ahead, to count its lines and to bound it.
type window struct {
	reader io.Reader
	ahead  []byte
	offset int64
	line   int
}

func (w *window) Read(into []byte) (int, error) {
	if len(w.ahead) > maxDocumentBytes {
		return 0, fmt.Errorf("a value is longer than the limit of %d bytes; write its entries one a line, or as the outermost list", maxDocumentBytes)
	}
	count, err := w.reader.Read(into[:min(len(into), headBytes)])
	w.ahead = append(w.ahead, into[:count]...)
	return count, err
}

func (w *window) pass(offset int64) {
	passed := w.ahead[:offset-w.offset]
	w.ahead, w.offset, w.line = w.ahead[len(passed):], offset, w.line+bytes.Count(passed, []byte("\n"))
}

// unwrapLetters gives the input of dead letters as if from its origin. Those that hold none are passed over.
func unwrapLetters(next documents, key *Key) documents {
	return func() (document, error) {
		for {
			wrapped, err := next()
			if err != nil {
				return wrapped, err
			}
			var letter schemas.Reject
			if err := json.Unmarshal([]byte(wrapped.text), &letter); err != nil || letter.Reason == "" {
				return wrapped, fmt.Errorf("line %d is not a dead letter", wrapped.origin.Line)
			}
			if letter, err = key.unseal(letter); err != nil {
				return wrapped, fmt.Errorf("line %d: %w", wrapped.origin.Line, err)
			}
			if text := string(letter.Record) + letter.Text; text != "" {
				return document{text, letter.Origin, source{path: letter.File, name: letter.Name}}, nil
			}
		}
	}
}
