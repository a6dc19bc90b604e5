package feed

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// Stdin is the path of standard input.
const Stdin = "-"

// RejectsFile ends the name of a file of dead letters, which is never taken for a feed.
const RejectsFile = "rejects.jsonl"

var (
	packedExtensions = []string{".gz", ".zst", ".zstd"}
	tableExtensions  = []string{".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet"}
	// A file like this in a folder may be a feed, or a licence.
	textExtensions = []string{".txt", ".log"}
)

// source is one file of a feed.
type source struct {
	path       string
	number     int    // its place in the feed
	name       string // see sourceName
	partitions []partition
	dataSet    string
	doubtful   bool          // it is read only if it fits the mapping
	hold       time.Duration // the user's, or that of the mapping which the file fits
	// startsNextDay puts a first time of day on 1970-01-02; see placeOnDays.
	startsNextDay bool
}

// split returns a file's name without its extension, and that extension. Compression counts for neither.
func split(path string) (stem, extension string) {
	stem = filepath.Base(path)
	if slices.Contains(packedExtensions, strings.ToLower(filepath.Ext(stem))) {
		stem = strings.TrimSuffix(stem, filepath.Ext(stem))
	}
	return strings.TrimSuffix(stem, filepath.Ext(stem)), strings.ToLower(filepath.Ext(stem))
}

// value gives a name that stands for no column its value in this file.
func (s source) value(name string) (string, bool) {
	switch name {
	case sourceName:
		return s.name, true
	case fileName:
		stem, _ := split(s.path)
		return stem, true
	case folderName:
		absolute, _ := filepath.Abs(s.path) // without a working directory the file would not have opened
		return filepath.Base(filepath.Dir(absolute)), true
	}
	return strings.CutPrefix(name, constantPrefix)
}

// Expand lists a feed's files: it matches the globs that the shell has not, and looks through folders.
func Expand(patterns []string) (paths []string, err error) {
	sources, err := expand(patterns)
	for _, s := range sources {
		paths = append(paths, s.path)
	}
	return paths, err
}

func expand(patterns []string) (sources []source, err error) {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(pattern)
		if _, err := os.Stat(pattern); err == nil || len(matches) == 0 {
			matches = []string{pattern}
		}
		for _, path := range matches {
			found := []source{{path: path}}
			if isFolder(path) {
				if found, err = walk(path); err != nil {
					return nil, err
				}
			}
			sources = append(sources, found...)
		}
	}
	paths := map[string]map[string]bool{} // by stem
	for i := range sources {
		s := &sources[i]
		s.number = i
		s.partitions, s.dataSet = partitionsOf(s.path)
		s.name, _ = split(s.path)
		if s.path == Stdin {
			s.name = "stdin"
		}
		if paths[s.name] == nil {
			paths[s.name] = map[string]bool{}
		}
		paths[s.name][filepath.Clean(s.path)] = true
	}
	for i, s := range sources {
		if len(paths[s.name]) > 1 {
			sources[i].name = filepath.ToSlash(filepath.Clean(s.path))
		}
	}
	return sources, nil
}

// walk lists the feed's files in a folder and in those below it.
func walk(folder string) ([]source, error) {
	sources, err := walkBelow(folder, nil)
	if err == nil && len(sources) == 0 {
		err = &fs.PathError{Op: "read", Path: folder, Err: errors.New("it holds no CSV, TSV, JSON or Parquet file")}
	}
	return sources, err
}

// walkBelow follows links, unlike the standard library's walks, but never into a folder that it is within.
func walkBelow(folder string, within []fs.FileInfo) (sources []source, err error) {
	own, err := os.Stat(folder)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(within, func(outer fs.FileInfo) bool { return os.SameFile(outer, own) }) {
		return nil, nil
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		_, extension := split(path)
		doubtful := slices.Contains(textExtensions, extension)
		switch {
		case isHidden(path):
		case isFolder(path):
			inner, err := walkBelow(path, append(within, own))
			if err != nil {
				return nil, err
			}
			sources = append(sources, inner...)
		case doubtful || slices.Contains(tableExtensions, extension):
			sources = append(sources, source{path: path, doubtful: doubtful})
		}
	}
	return sources, nil
}

// isHidden also holds for dead letters, and for the names that Spark passes over: those that begin with _ and are no partition's.
func isHidden(path string) bool {
	name := filepath.Base(path)
	isMarker := strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
	return isMarker || strings.HasPrefix(name, ".") || strings.HasSuffix(name, RejectsFile)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (s source) open() (*os.File, error) {
	if s.path == Stdin {
		return os.Stdin, nil
	}
	file, err := os.Open(s.path)
	return file, errors.Unwrap(err)
}

// withoutPath returns the cause of a file system's error. The path that comes with it may hold a subscriber's id.
func withoutPath(err error) error {
	failure, isAboutPath := errors.AsType[*fs.PathError](err)
	if isAboutPath {
		return failure.Err
	}
	return err
}

// withoutOwnPath is for an error that will be given the name by which the file may be called.
func (s source) withoutOwnPath(err error) error {
	failure, isAboutPath := errors.AsType[*fs.PathError](err)
	if isAboutPath && failure.Path == s.path {
		return failure.Err
	}
	return err
}

func (s source) isRegular() bool {
	info, err := os.Stat(s.path)
	return s.path != Stdin && err == nil && info.Mode().IsRegular()
}

// headBytes is how much of a file is searched for its format and its header.
const headBytes = 256 << 10

// maxWindowBytes bounds the memory that a zstd frame can ask for. It is the zstd tool's own limit.
const maxWindowBytes = 128 << 20

// How the files that are not text begin.
const gzipMagic, zstdMagic, parquetMagic = "\x1f\x8b", "\x28\xb5\x2f\xfd", "PAR1"

// unpack undoes gzip or zstd. It says whether there was any.
func unpack(file io.Reader) (reader *bufio.Reader, packed bool, err error) {
	reader = bufio.NewReaderSize(file, headBytes)
	var unpacked io.Reader
	switch magic, _ := reader.Peek(4); { // a failure shows again at the next read
	case bytes.HasPrefix(magic, []byte(gzipMagic)):
		unpacked, err = gzip.NewReader(reader)
	case bytes.HasPrefix(magic, []byte(zstdMagic)):
		unpacked, err = zstd.NewReader(reader, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes))
	default:
		return reader, false, nil
	}
	if err != nil {
		return nil, true, fmt.Errorf("damaged compressed file: %w", err)
	}
	return bufio.NewReaderSize(unpacked, headBytes), true, nil
}

// asText gives UTF-8 with newlines, and its first bytes.
func asText(raw io.Reader) (text *bufio.Reader, head []byte, err error) {
	text = bufio.NewReaderSize(transform.NewReader(raw, unicode.BOMOverride(transform.Nop)), headBytes)
	head, err = text.Peek(headBytes)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, nil, errors.New("the compressed file is cut short")
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	if !bytes.ContainsRune(head, '\n') && bytes.ContainsRune(head, '\r') { // a spreadsheet on a Mac ends lines so
		text = bufio.NewReaderSize(transform.NewReader(text, runes.Map(returnToNewline)), headBytes)
		head, _ = text.Peek(headBytes) // these bytes have just been read
	}
	return text, head, nil
}

func returnToNewline(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}

// lineReader reads whole lines. Where its input grows, it can be called again after io.EOF.
type lineReader struct {
	reader *bufio.Reader
	limit  int
	number int  // of the last line
	isOpen bool // it had no line end
}

func (l *lineReader) next() (string, error) {
	var long []byte
	for {
		part, err := l.reader.ReadSlice('\n')
		switch {
		case len(long)+len(part) > l.limit:
			return "", fmt.Errorf("line %d is longer than the limit of %d bytes", l.number+1, l.limit)
		case errors.Is(err, bufio.ErrBufferFull):
			long = append(long, part...)
			continue
		case errors.Is(err, io.ErrUnexpectedEOF):
			return "", fmt.Errorf("the compressed file is cut short after line %d", l.number)
		case err != nil && (!errors.Is(err, io.EOF) || len(long)+len(part) == 0):
			return "", err
		case long != nil:
			part = append(long, part...)
		}
		l.number, l.isOpen = l.number+1, err != nil && !bytes.HasSuffix(part, []byte("\r"))
		for len(part) > 0 && (part[len(part)-1] == '\n' || part[len(part)-1] == '\r') {
			part = part[:len(part)-1]
		}
		return string(part), nil
	}
}
