package feed

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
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
	footerBytes  = 1 << 10 // in a line
)

const fieldSeparators = ",;\t|"

// csvTable reads delimited text as people save it: any common separator, a title, a footer, empty rows.
// It goes line by line, so that a stray quote costs one row and not the rest of the file.
type csvTable struct {
	flatHeader
	written []string // the header as it stands
	timeAt  int      // the position of the time column, or -1
	// fewestFields is what a row needs that leaves off its empty slots. isRagged is set once one has.
	fewestFields int
	isRagged     bool
	// isSettings is set for a settings table, whose rows need no time and may have a single value.
	isSettings bool
	lines      lineReader
	separator  string
	ahead      []textLine // read, and put back
	notes      []csvRow   // a footer, unless more rows follow
	fields     []string
	quoted     *bufio.Reader

	chunk chunk
	texts []string
}

type textLine struct {
	text   string
	number int
	isOpen bool // it has no line end
}

type csvRow struct {
	textLine
	fields []string
	broken error
}

// newCSVTable takes as the header the first line with the time column and a level's. Failing that, for the sake of
// the error that follows, it takes the last with the time column, or else the one with the most fields.
// head is the reader's first bytes.
func newCSVTable(reader *bufio.Reader, head []byte, mapping *Mapping) *csvTable {
	const hasTime, hasBoth = 1, 2
	t := &csvTable{lines: lineReader{reader: reader, limit: maxLineBytes}, quoted: bufio.NewReader(nil), isSettings: mapping.isSettingsTable}
	separator, headerEnd, number, end, best, wanted := ",", 0, 0, 0, 0, nameKey(mapping.Time[0])
	for line := range bytes.Lines(head) {
		number, end = number+1, end+len(line)
		if number > titleLines || best == hasBoth {
			break
		}
		for _, t.separator = range strings.Split(fieldSeparators, "") {
			names, _ := t.split(string(line))
			rank, timeAt := 0, slices.IndexFunc(names, func(name string) bool { return nameKey(name) == wanted })
			if timeAt >= 0 && len(names) > 1 || t.isSettings && len(names) > 0 {
				rank = hasTime
				if slices.ContainsFunc(mapping.levelNames(), func(level string) bool { return slices.ContainsFunc(names, namePattern(level).MatchString) }) {
					rank = hasBoth
				}
			}
			if rank > best || rank == best && (rank == hasTime && !t.isSettings || len(names) > len(t.written)) {
				t.written, t.timeAt, t.lines.number, separator, headerEnd, best = slices.Clone(names), timeAt, number, t.separator, end, rank
			}
		}
	}
	for len(t.written) > 0 && t.written[len(t.written)-1] == "" {
		t.written = t.written[:len(t.written)-1]
	}
	t.flatHeader, t.separator, t.fewestFields = newFlatHeader(t.written), separator, len(t.written)
	_, _ = reader.Discard(headerEnd) // it is all in the buffer
	return t
}

// expect lets rows end early, if of the columns that are read only spare ones come last.
func (t *csvTable) expect(columns, spare []binding) {
	needed := 0
	for _, column := range columns {
		if !slices.Contains(spare, column) {
			needed = max(needed, column.position()+1)
		}
	}
	if slices.ContainsFunc(spare, func(column binding) bool { return column.position() >= needed }) {
		t.fewestFields = needed
	}
}

func (t *csvTable) pad(fields []string) []string {
	return append(fields, make([]string, max(len(t.names)-len(fields), 0))...)
}

// split returns a record's fields without the space around them, valid until the next call.
func (t *csvTable) split(text string) ([]string, error) {
	t.fields = t.fields[:0]
	if !strings.Contains(text, `"`) {
		fields, separator, start := t.fields, t.separator[0], 0
		for i := range len(text) { // fields are too short for a search to pay
			if text[i] == separator {
				fields, start = append(fields, trimmed(text[start:i])), i+1
			}
		}
		fields = append(fields, trimmed(text[start:]))
		t.fields = fields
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

// trimmed spares the call for a field that begins and ends in visible ASCII.
func trimmed(field string) string {
	if field == "" || field[0]-'!' <= '~'-'!' && field[len(field)-1]-'!' <= '~'-'!' {
		return field
	}
	return strings.TrimSpace(field)
}

func (t *csvTable) nextLine() (line textLine, err error) {
	if len(t.ahead) > 0 {
		line, t.ahead = t.ahead[0], t.ahead[1:]
		return line, nil
	}
	line.text, err = t.lines.next()
	line.number, line.isOpen = t.lines.number, t.lines.isOpen
	return line, err
}

// nextRecord joins the lines that a field in quotes runs over. If that makes no row, they are put back.
func (t *csvTable) nextRecord() (line textLine, fields []string, broken, err error) {
	if line, err = t.nextLine(); err != nil {
		return line, nil, nil, err
	}
	fields, broken = t.split(line.text)
	if !errors.Is(broken, csv.ErrQuote) {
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
		return textLine{text: text, number: line.number}, fields, nil, nil
	}
	t.ahead = append(taken, t.ahead...)
	return line, nil, csv.ErrQuote, nil
}

func (t *csvTable) read(columns []binding) (*chunk, error) {
	t.chunk.reset(columns)
	t.texts = t.texts[:0]
	add := func(row csvRow) {
		t.chunk.add(columns, row.fields, row.number, row.broken)
		t.texts = append(t.texts, row.text)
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
		isWhole := len(fields) >= len(t.names) && last < len(t.names)
		// A last line that is the first to be short has been cut.
		isShort := len(fields) < len(t.names) && len(fields) >= t.fewestFields && (t.isRagged || !line.isOpen)
		isNote := broken == nil && filled > 0 && t.isNote(fields, filled)
		switch {
		case broken != nil:
			broken = faultf("malformed row", "%v", broken)
		case filled == 0 || strings.HasPrefix(fields[0], "#") && (filled == 1 || !isWhole) || isWhole && slices.Equal(fields[:len(t.names)], t.written):
			continue
		case isNote && filled == 1 && last == 0:
			broken = faultf("malformed row", "one field only, in the midst of the table; start a remark with #")
		case !isWhole && !isShort:
			broken = faultf("malformed row", "%d fields, but the header has %d", len(fields), len(t.names))
		case !isNote && !t.isSettings && line.isOpen && last == len(fields)-1 && isRead(columns, last):
			broken = t.judgeEnd(line, fields[last])
		}
		if isShort {
			fields, t.isRagged = t.pad(fields), t.isRagged || !isNote
		}
		if isNote && len(t.notes) < footerLines && len(line.text) <= footerBytes {
			t.notes = append(t.notes, csvRow{line, slices.Clone(fields), broken})
			continue
		}
		for _, note := range t.notes {
			add(note)
		}
		add(csvRow{line, fields, broken})
		t.notes, size = t.notes[:0], size+len(line.text)
	}
	return &t.chunk, nil
}

// cutLevel is what is left of a level of -100 dBm or less. Read as it is, it would make the best cell of the worst.
var cutLevel = regexp.MustCompile(`^-1\d$`)

// judgeEnd is for a value that the file ends in. Nothing tells a clean file from one that is still being written.
func (t *csvTable) judgeEnd(line textLine, value string) error {
	const advice = "if the file is still being written, use 'eshop ingest --follow'"
	if cutLevel.MatchString(value) {
		return faultf("malformed row", "the file ends in %s with no line end, which looks cut short; %s", value, advice)
	}
	t.chunk.doubt = fmt.Sprintf("line %d has no line end, so its last value may be cut short; %s", line.number, advice)
	return nil
}

func (t *csvTable) letter(row int) (schemas.Reject, bool) {
	letter := schemas.Reject{Origin: schemas.Origin{Line: t.chunk.line(row)}}
	if t.chunk.broken[row] == nil {
		fields, _ := t.split(t.texts[row])
		letter.Record = t.object(t.pad(fields))
	} else {
		letter.Text = t.texts[row]
	}
	return letter, false
}

var (
	word = regexp.MustCompile(`^\D|\pL{4}`)
	// prose is two words, which no setting's value is.
	prose = regexp.MustCompile(`\pL{3}.* .*\pL{3}`)
	// summary begins a spreadsheet's total row, or an export's count of its rows.
	summary = regexp.MustCompile(`(?i)^(grand |sub)?(totals?|sum|summe|gesamt|average|avg|mean|median|min|minimum|max|maximum|count|rows|records)(\PL|$)`)
)

// isNote recognises what may be a footer: words alone in the first field, where one number is a row cut short;
// or a row with no time that has a summary's label, or next to nothing else.
func (t *csvTable) isNote(fields []string, filled int) bool {
	reachesTime := t.timeAt >= 0 && t.timeAt < len(fields)
	hasDigit := reachesTime && strings.ContainsFunc(fields[t.timeAt], unicode.IsDigit)
	switch {
	case t.isSettings:
		return len(fields) < len(t.names) && summary.MatchString(fields[0]) || filled == 1 && prose.MatchString(fields[0])
	case filled == 1 && fields[0] != "":
		return word.MatchString(fields[0])
	case t.timeAt < 0, hasDigit && (t.timeAt == 0 || len(fields) >= len(t.names)):
		return false
	}
	isSettingsRow := slices.ContainsFunc(fields, among([]string{string(schemas.KindSettings)}))
	return summary.MatchString(fields[0]) || filled <= 2 && reachesTime && !hasDigit && !isSettingsRow
}
