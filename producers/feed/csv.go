package feed

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// titleLines is how far down the header may be.
const titleLines = 50

// csvRows reads delimited text as people save it: any common separator, a title, a footer, empty rows.
type csvRows struct {
	reader  *csv.Reader
	names   []string
	skipped int // lines up to and including the header
	note    int // the line at which the footer began
}

// newCSVRows takes as the header the first line with the time column, or failing that, for the
// sake of the error that follows, the line with the most fields. head is the reader's first bytes.
func newCSVRows(reader *bufio.Reader, head []byte, timeColumn string) *csvRows {
	rows, separator, headerEnd := &csvRows{}, ',', 0
	number, end := 0, 0
search:
	for line := range bytes.Lines(head) {
		if number, end = number+1, end+len(line); number > titleLines {
			break
		}
		for _, candidate := range ",;\t|" {
			names, _ := newCSVReader(bufio.NewReader(bytes.NewReader(line)), candidate).Read()
			found := len(names) > 1 && slices.ContainsFunc(names, func(name string) bool { return nameKey(name) == nameKey(timeColumn) })
			if found || len(names) > len(rows.names) {
				rows.names, rows.skipped, separator, headerEnd = names, number, candidate, end
			}
			if found {
				break search
			}
		}
	}
	for i, name := range rows.names {
		rows.names[i] = strings.TrimSpace(name)
	}
	for len(rows.names) > 0 && rows.names[len(rows.names)-1] == "" {
		rows.names = rows.names[:len(rows.names)-1]
	}
	_, _ = reader.Discard(headerEnd) // it is all in the buffer
	rows.reader = newCSVReader(reader, separator)
	return rows
}

func newCSVReader(text *bufio.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord, reader.TrimLeadingSpace = separator, -1, true, separator != '\t'
	return reader
}

func (r *csvRows) header() []string { return r.names }

func (r *csvRows) next() ([]string, int, error) {
	for {
		fields, err := r.reader.Read()
		if broken := (*csv.ParseError)(nil); err != nil {
			if errors.As(err, &broken) {
				return nil, r.skipped + broken.StartLine, broken.Err
			}
			return nil, 0, err
		}
		filled, last := 0, 0
		for i, field := range fields {
			if fields[i] = strings.TrimSpace(field); fields[i] != "" {
				filled, last = filled+1, i
			}
		}
		if filled == 1 && strings.HasPrefix(fields[0], "#") {
			continue
		}
		if isNote(fields, filled) {
			r.note = cmp.Or(r.note, r.line())
			continue
		}
		if filled == 0 || len(fields) >= len(r.names) && slices.Equal(fields[:len(r.names)], r.names) {
			continue
		}
		if r.note > 0 {
			return nil, r.note, errors.New("one field only, in the midst of the table; start a remark with #")
		}
		if len(fields) < len(r.names) || last >= len(r.names) {
			return nil, r.line(), fmt.Errorf("%d fields, but the header has %d", len(fields), len(r.names))
		}
		return fields, r.line(), nil
	}
}

func (r *csvRows) line() int {
	line, _ := r.reader.FieldPos(0)
	return r.skipped + line
}

// isNote recognises a footer: words alone in the first field. One number there is a row cut short.
func isNote(fields []string, filled int) bool {
	return filled == 1 && fields[0] != "" && !unicode.IsDigit(rune(fields[0][0]))
}
