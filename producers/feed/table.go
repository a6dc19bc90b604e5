package feed

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/parquet-go/parquet-go"

	"eshop/internal/atomicfile"
	"eshop/internal/parquetfile"
	"eshop/schemas"
)

// A table reads about this much at a time.
const (
	chunkRows  = 4096
	chunkBytes = 4 << 20
)

// table is rows in any format. JSON that is nested gives several for each report.
type table interface {
	// header lists the columns, as far as they are known.
	header() []string
	// find returns the position of a column, or -1. Only JSON has scopes.
	find(within *scope, name string) (int, error)
	// read fills the columns with the next rows. At the end there are none. Every call passes the same columns.
	read(columns []binding) (*chunk, error)
	// letter returns a row of the last read as a dead letter has it, but for the reason. A JSON
	// document may hold many reports; its second letter is a repeat, and has only its origin.
	letter(row int) (letter schemas.Reject, isRepeat bool)
}

// chunk is what a read says of its rows, beside their values.
type chunk struct {
	rows int
	// lines are the rows' lines. Without them, the rows are numbered from first.
	lines []int
	first int
	// continued marks the rows that belong to the report of the row before. It is nil in a flat table.
	continued []bool
	broken    map[int]error // rows that could not be split into values
	filtered  int           // documents that held no report
	resent    []*document   // dead letters that hold a finished record
	doubt     string
}

func (c *chunk) size() int { return c.rows + c.filtered + len(c.resent) }

func (c *chunk) line(row int) int {
	if c.lines == nil {
		return c.first + row
	}
	return c.lines[row]
}

func (c *chunk) reset(columns []binding) {
	*c = chunk{lines: c.lines[:0], continued: c.continued[:0]}
	for _, column := range columns {
		column.clear()
	}
}

// add appends a row of text. Without fields it is broken.
func (c *chunk) add(columns []binding, fields []string, line int, broken error) {
	for _, column := range columns {
		if broken != nil {
			column.appendText("")
		} else {
			column.appendText(fields[column.position()])
		}
	}
	if broken != nil {
		if c.broken == nil {
			c.broken = map[int]error{}
		}
		c.broken[c.rows] = broken
	}
	c.rows, c.lines = c.rows+1, append(c.lines, line)
}

// flatHeader is the columns of a CSV or Parquet file.
type flatHeader struct {
	names     []string
	positions map[string]int // by nameKey
	repeats   map[int]int    // from a column to the next of its name
}

// newFlatHeader numbers the repeats of a name as pandas does: PCI, PCI.1, PCI.2.
func newFlatHeader(written []string) flatHeader {
	h, numbers := flatHeader{slices.Clone(written), map[string]int{}, map[int]int{}}, map[int]int{}
	for i, name := range slices.Backward(written) {
		h.positions[nameKey(name)] = i
	}
	for i, name := range written {
		first := h.positions[nameKey(name)]
		if first == i || nameKey(name) == "" {
			continue
		} else if numbers[first] == 0 {
			h.repeats[first] = i
		}
		for taken := true; taken; _, taken = h.positions[nameKey(h.names[i])] {
			numbers[first]++
			h.names[i] = fmt.Sprint(name, ".", numbers[first])
		}
		h.positions[nameKey(h.names[i])] = i
	}
	return h
}

// unreadRepeat finds a column that is read while the next of its name is not.
func (h *flatHeader) unreadRepeat(columns []binding) (first, repeat string) {
	for _, column := range columns {
		if next, twice := h.repeats[column.position()]; twice && !isRead(columns, next) {
			return h.names[column.position()], h.names[next]
		}
	}
	return "", ""
}

func isRead(columns []binding, position int) bool {
	return slices.ContainsFunc(columns, func(column binding) bool { return column.position() == position })
}

// maxColumns is a spreadsheet's limit.
const maxColumns = 1 << 14

func (h *flatHeader) header() []string { return h.names }

func (h *flatHeader) find(within *scope, name string) (int, error) {
	if within != nil {
		return 0, errNotNested
	} else if len(h.names) > maxColumns {
		return 0, fmt.Errorf("it has more than the limit of %d columns", maxColumns)
	}
	if position, found := h.positions[nameKey(name)]; found {
		return position, nil
	}
	return -1, nil
}

// object is a row as JSON, with its keys in the header's order.
func (h *flatHeader) object(values []string) json.RawMessage {
	text := []byte{'{'}
	for i, name := range h.names {
		pair, _ := json.Marshal(map[string]string{name: values[i]}) // text always can be
		text = append(append(text, pair[1:len(pair)-1]...), ',')
	}
	return append(bytes.TrimSuffix(text, []byte{','}), '}')
}

var (
	errNoTable   = errors.New("not CSV, JSON or Parquet; unpack or export it first")
	errEmpty     = errors.New("the file is empty")
	errNotNested = errors.New("each and beams in a mapping are for JSON, and this is a table")
)

// withTable opens a file for the time of use. Its content tells its format. The mapping that use
// gets is the user's, or for nil the one of eshop's own that suits the file.
func withTable(ctx context.Context, s source, options *Options, use func(table, *Mapping) error) error {
	file, err := s.open()
	if err != nil {
		return err
	}
	if s.path != Stdin {
		defer file.Close()
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	input, release := interruptible(ctx, file, info.Mode().IsRegular())
	defer release()
	raw, packed, err := unpack(input)
	if err != nil {
		return err
	}
	magic, _ := raw.Peek(4) // a failure shows again at the next read
	if _, extension := split(s.path); string(magic) == parquetMagic || extension == ".parquet" {
		read := func(file *os.File) error {
			return parquetfile.Read(file, func(file *parquet.File) error {
				t, mapping := parquetTableFor(file, s, options)
				if err := checkIsFeed(t.header(), options); err != nil {
					return err
				}
				return use(t, mapping)
			})
		}
		if info.Mode().IsRegular() && !packed {
			return read(file)
		}
		return withCopy(raw, read)
	}
	text, head, err := asText(raw)
	if err != nil {
		return err
	}
	if options.Mapping == nil || !options.Mapping.hasPlaceholders() || !isJSON(head) {
		return withText(text, head, s, options, nil, use)
	}
	// JSON has no header, and a slot's key may first appear anywhere.
	head = slices.Clone(head)
	return withCopy(text, func(file *os.File) error {
		again := func() *bufio.Reader {
			return bufio.NewReaderSize(contextReader{ctx, io.NewSectionReader(file, 0, 1<<62)}, headBytes)
		}
		keys, err := allKeys(newDocuments(again(), head, s, options), options.Mapping.Each)
		if err != nil {
			return err
		}
		return withText(again(), head, s, options, keys, use)
	})
}

func withText(text *bufio.Reader, head []byte, s source, options *Options, keys []string, use func(table, *Mapping) error) error {
	switch {
	case len(bytes.TrimSpace(head)) == 0:
		return errEmpty
	case bytes.IndexByte(head, 0) >= 0:
		return errNoTable
	case isJSON(head):
		if err := checkIsFeed(outputKeys(head), options); err != nil {
			return err
		}
		mapping := options.mappingOr(func() *Mapping { return ownFormOf(head, options) })
		if mapping.own {
			keys = ownKeys(head, options)
		}
		return use(newJSONTable(newDocuments(text, head, s, options), mapping.Each, keys), mapping)
	case options.Resend:
		return errors.New("dead letters are JSON, one a line, and this is not")
	}
	mapping := options.mappingOr(longTable)
	return use(newCSVTable(text, head, mapping), mapping)
}

// withCopy is for input that must be read out of order, or twice.
func withCopy(reader io.Reader, use func(*os.File) error) error {
	scratch, err := atomicfile.NewScratch()
	if err != nil {
		return err
	}
	defer scratch.Discard()
	if _, err := io.Copy(scratch, reader); err != nil {
		return err
	}
	return use(scratch.File)
}
