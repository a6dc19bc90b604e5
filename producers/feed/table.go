package feed

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/parquet-go/parquet-go"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"eshop/internal/parquetfile"
)

// chunkRows is how many rows a table reads at a time.
const chunkRows = 4096

// table is a file of rows, in any format.
type table interface {
	header() []string
	// read fills the columns with the next rows, and returns how many: none at the end.
	// Every call passes the same columns.
	read(columns []binding) (int, error)
	// locate names a row of the last read, for an error.
	locate(row int) string
}

// format is how a table is stored.
type format int

const (
	formatCSV format = iota
	formatJSONLines
	formatParquet
)

var extensions = map[string]format{".csv": formatCSV, ".jsonl": formatJSONLines, ".ndjson": formatJSONLines, ".parquet": formatParquet}

// headBytes is how much of a text file is searched for its header.
const headBytes = 256 << 10

// withTable opens the file for the time of use. Its content tells its format.
// A JSON Lines file has no header, so it is read through once to find its keys, unless they are given.
func withTable(path, timeColumn string, keys []string, use func(table) error) error {
	file, err := os.Open(path)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return errors.New("not a plain file")
	}
	decoder := unicode.BOMOverride(transform.Nop)
	text := func() *bufio.Reader {
		return bufio.NewReaderSize(transform.NewReader(io.NewSectionReader(file, 0, 1<<62), decoder), headBytes)
	}
	reader := text()
	head, err := reader.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !bytes.ContainsRune(head, '\n') { // a spreadsheet on a Mac ends lines with a carriage return alone
		decoder = transform.Chain(decoder, runes.Map(returnToNewline))
		reader = text()
		head, _ = reader.Peek(headBytes) // these bytes have just been read
	}
	var rows textRows
	switch content := bytes.TrimSpace(head); {
	case bytes.HasPrefix(head, []byte("PAR1")) || extensions[strings.ToLower(filepath.Ext(path))] == formatParquet:
		return parquetfile.Open(path, func(file *parquet.File) error { return use(newParquetTable(file)) })
	case len(content) == 0:
		return errors.New("the file is empty")
	case bytes.IndexByte(head, 0) >= 0:
		return errors.New("not CSV, JSON Lines or Parquet; unpack or export it first")
	case content[0] == '{' || bytes.HasPrefix(bytes.Join(bytes.Fields(content[:min(len(content), 64)]), nil), []byte("[{")):
		if keys == nil {
			if keys, err = jsonKeys(reader); err != nil {
				return err
			}
			reader = text()
		}
		rows = newJSONRows(reader, keys)
	default:
		rows = newCSVRows(reader, head, timeColumn)
	}
	return use(&textTable{textRows: rows})
}

func returnToNewline(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}

// textRows is a text format, row by row.
type textRows interface {
	header() []string
	// next returns a row's fields, one per column and valid until the next call, and its line. At the end it returns io.EOF.
	next() (fields []string, line int, err error)
}

type textTable struct {
	textRows
	lines []int
}

func (t *textTable) read(columns []binding) (int, error) {
	t.lines = t.lines[:0]
	for _, column := range columns {
		column.clear()
	}
	for len(t.lines) < chunkRows {
		fields, line, err := t.next()
		if errors.Is(err, io.EOF) {
			break
		}
		for i := 0; i < len(columns) && err == nil; i++ {
			err = columns[i].appendText(fields[columns[i].position()])
		}
		if err != nil {
			return 0, fmt.Errorf("line %d: %w", line, err)
		}
		t.lines = append(t.lines, line)
	}
	return len(t.lines), nil
}

func (t *textTable) locate(row int) string { return fmt.Sprintf("line %d", t.lines[row]) }
