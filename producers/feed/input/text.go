package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// HeadBytes is how much of a file is searched for its format and its header.
const HeadBytes = 256 << 10

// maxWindowBytes bounds the memory that a zstd frame can ask for. It is the zstd tool's own limit.
const maxWindowBytes = 128 << 20

// These are the first bytes of the files that are not text.
const GzipMagic, ZstdMagic, ParquetMagic = "\x1f\x8b", "\x28\xb5\x2f\xfd", "PAR1"

// Unpack decompresses gzip or zstd. It also reports whether the file was compressed.
func Unpack(file io.Reader) (reader *bufio.Reader, packed bool, err error) {
	reader = bufio.NewReaderSize(file, HeadBytes)
	var unpacked io.Reader
	// If this read fails, the next one reports the failure.
	magic, _ := reader.Peek(4)
	switch {
	case bytes.HasPrefix(magic, []byte(GzipMagic)):
		unpacked, err = gzip.NewReader(reader)
	case bytes.HasPrefix(magic, []byte(ZstdMagic)):
		unpacked, err = zstd.NewReader(reader, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes))
	default:
		return reader, false, nil
	}
	if err != nil {
		return nil, true, fmt.Errorf("damaged compressed file: %w", err)
	}
	return bufio.NewReaderSize(unpacked, HeadBytes), true, nil
}

// AsText gives UTF-8 with newlines, and its first bytes.
func AsText(raw io.Reader) (text *bufio.Reader, head []byte, err error) {
	text = bufio.NewReaderSize(transform.NewReader(raw, unicode.BOMOverride(transform.Nop)), HeadBytes)
	head, err = text.Peek(HeadBytes)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, nil, errors.New("the compressed file is cut short")
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	if !bytes.ContainsRune(head, '\n') && bytes.ContainsRune(head, '\r') {
		// A spreadsheet on a Mac ends its lines with a carriage return alone.
		text = bufio.NewReaderSize(transform.NewReader(text, runes.Map(returnToNewline)), HeadBytes)
		head, _ = text.Peek(HeadBytes) // These bytes have just been read without an error.
	}
	return text, head, nil
}

func returnToNewline(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}

// LineReader reads whole lines. Where its input grows, it can be called again after io.EOF.
type LineReader struct {
	Reader *bufio.Reader
	Limit  int
	// Number is the number of the last line that was read.
	Number int
	// IsOpen is set if that line had no line end.
	IsOpen bool
}

// Next returns a line without its line end.
func (l *LineReader) Next() (string, error) {
	var long []byte
	for {
		part, err := l.Reader.ReadSlice('\n')
		switch {
		case len(long)+len(part) > l.Limit:
			return "", fmt.Errorf("line %d is longer than the limit of %d bytes", l.Number+1, l.Limit)
		case errors.Is(err, bufio.ErrBufferFull):
			long = append(long, part...)
			continue
		case errors.Is(err, io.ErrUnexpectedEOF):
			return "", fmt.Errorf("the compressed file is cut short after line %d", l.Number)
		case err != nil && (!errors.Is(err, io.EOF) || len(long)+len(part) == 0):
			return "", err
		case long != nil:
			part = append(long, part...)
		}
		l.Number, l.IsOpen = l.Number+1, err != nil && !bytes.HasSuffix(part, []byte("\r"))
		for len(part) > 0 && (part[len(part)-1] == '\n' || part[len(part)-1] == '\r') {
			part = part[:len(part)-1]
		}
		return string(part), nil
	}
}
