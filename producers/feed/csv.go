package feed

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"

	"eshop/schemas"
)

// Limits of a CSV file.
const (
	maxLineBytes = 1 << 20
	titleLines   = 50 // how far down the header may be
	quotedLines  = 20 // how many lines a field in quotes may run over
	footerLines  = 1000
)

// csvTable reads delimited text as people save it: any common separator, a title, a footer, empty rows.
// It goes line by line, so that a stray quote costs one row and not the rest of the file.
type csvTable struct {
	flatHeader
	lines     lineReader
	separator string
	ahead     []textLine // read, and put back
	notes     []textLine // a footer, unless more rows follow
	fields    []string
	quoted    *bufio.Reader

	chunk chunk
	texts []string
}

type textLine struct {
	text   string
	number int
}

// newCSVTable takes as the header the first line with the time column, or failing that, for the
// sake of the error that follows, the line with the most fields. head is the reader's first bytes.
func newCSVTable(reader *bufio.Reader, head []byte, timeColumn string) *csvTable {
	t := &csvTable{lines: lineReader{reader: reader, limit: maxLineBytes}, quoted: bufio.NewReader(nil)}
	separator, headerEnd, number, end, wanted := ",", 0, 0, 0, nameKey(timeColumn)
search:
	for line := range bytes.Lines(head) {
		if number, end = number+1, end+len(line); number > titleLines {
			break
		}
		for _, t.separator = range []string{",", ";", "\t", "|"} {
			names, _ := t.split(string(line))
			found := len(names) > 1 && slices.ContainsFunc(names, func(name string) bool { return nameKey(name) == wanted })
			if found || len(names) > len(t.names) {
				t.names, t.lines.number, separator, headerEnd = slices.Clone(names), number, t.separator, end
			}
			if found {
				break search
			}
		}
	}
	for len(t.names) > 0 && t.names[len(t.names)-1] == "" {
		t.names = t.names[:len(t.names)-1]
	}
	t.separator = separator
	_, _ = reader.Discard(headerEnd) // it is all in the buffer
	return t
}

// split returns a record's fields without the space around them, valid until the next call.
func (t *csvTable) split(text string) ([]string, error) {
	t.fields = t.fields[:0]
	if !strings.Contains(text, `"`) {
		for field := range strings.SplitSeq(text, t.separator) {
			t.fields = append(t.fields, strings.TrimSpace(field))
		}
		return t.fields, nil
	}
	t.quoted.Reset(strings.NewReader(text))
	reader := csv.NewReader(t.quoted)
	reader.Comma, reader.TrimLeadingSpace = rune(t.separator[0]), t.separator != "\t"
	fields, err := reader.Read()
	for _, field := range fields {
		t.fields = append(t.fields, strings.TrimSpace(field))
	}
	return t.fields, err
}

func (t *csvTable) nextLine() (line textLine, err error) {
	if len(t.ahead) > 0 {
		line, t.ahead = t.ahead[0], t.ahead[1:]
		return line, nil
	}
	line.text, err = t.lines.next()
	line.number = t.lines.number
	return line, err
}

// nextRecord joins the lines that a field in quotes runs over. If that makes no row, they are put back.
func (t *csvTable) nextRecord() (line textLine, fields []string, broken, err error) {
	if line, err = t.nextLine(); err != nil {
		return line, nil, nil, err
	}
	if fields, broken = t.split(line.text); !errors.Is(broken, csv.ErrQuote) {
		return line, fields, errors.Unwrap(broken), nil
	}
	var taken []textLine
	text := line.text
	for len(taken) < quotedLines && len(text) < maxLineBytes && strings.Count(text, `"`)%2 == 1 {
		more, err := t.nextLine()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return line, nil, nil, err
		}
		taken, text = append(taken, more), text+"\n"+more.text
	}
	if fields, err := t.split(text); err == nil && len(fields) == len(t.names) {
		return textLine{text, line.number}, fields, nil, nil
	}
	t.ahead = append(taken, t.ahead...)
	return line, nil, csv.ErrQuote, nil
}

func (t *csvTable) read(columns []binding) (*chunk, error) {
	t.chunk.reset(columns)
	t.texts = t.texts[:0]
	add := func(line textLine, fields []string, broken error) {
		t.chunk.add(columns, fields, line.number, broken)
		t.texts = append(t.texts, line.text)
	}
	for size := 0; t.chunk.rows < chunkRows && size < chunkBytes; {
		line, fields, broken, err := t.nextRecord()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		filled, last := 0, 0
		for i, field := range fields {
			if field != "" {
				filled, last = filled+1, i
			}
		}
		switch isWhole := len(fields) >= len(t.names) && last < len(t.names); {
		case broken != nil:
			broken = faultf("malformed row", "%v", broken)
		case filled == 0 || strings.HasPrefix(fields[0], "#") && (filled == 1 || !isWhole) || isWhole && slices.Equal(fields[:len(t.names)], t.names):
			continue
		case isNote(fields, filled) && len(t.notes) < footerLines:
			t.notes = append(t.notes, textLine{line.text[:min(len(line.text), 1<<10)], line.number})
			continue
		case !isWhole:
			broken = faultf("malformed row", "%d fields, but the header has %d", len(fields), len(t.names))
		}
		for _, note := range t.notes {
			add(note, nil, faultf("malformed row", "one field only, in the midst of the table; start a remark with #"))
		}
		add(line, fields, broken)
		t.notes, size = t.notes[:0], size+len(line.text)
	}
	return &t.chunk, nil
}

func (t *csvTable) letter(row int) (schemas.Reject, bool) {
	letter := schemas.Reject{Origin: schemas.Origin{Line: t.chunk.line(row)}}
	if fields, _ := t.split(t.texts[row]); t.chunk.broken[row] == nil {
		letter.Record = t.object(fields)
	} else {
		letter.Text = t.texts[row]
	}
	return letter, false
}

// isNote recognises a footer: words alone in the first field. One number there is a row cut short.
func isNote(fields []string, filled int) bool {
	return filled == 1 && fields[0] != "" && !unicode.IsDigit(rune(fields[0][0]))
}
