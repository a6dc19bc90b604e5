package feed

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"eshop/schemas"
)

const (
	pollPause = 10 * time.Millisecond
	// lastRowWait is how long each UE's last report in a long table waits for more rows. Writers flush in blocks that cut reports in two.
	lastRowWait = time.Second
)

// Follower tails one growing CSV or JSON Lines file, or standard input. It is a stage.Source that ends with its
// context or with standard input, and only in the second case closes its UEs.
type Follower struct {
	*Live
	Path   string
	Reject func(schemas.Reject) error

	lines   bytes.Buffer // whole lines that the table has not read
	partial []byte
	unfit   error // why the lines so far show no header
}

// Produce implements stage.Source.
func (f *Follower) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	sources, err := expand([]string{f.Path})
	if err != nil || len(sources) > 1 {
		if f.options.Key != nil {
			err = withoutPath(err)
		}
		return cmp.Or(err, errors.New("only one file can be followed"))
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	blocks, ticker := make(chan block), time.NewTicker(pollPause)
	defer ticker.Stop()
	go tail(ctx, sources[0], blocks)
	f.origin.File = sources[0].path
	f.tally.hideIDs(f.options.Key, sources)
	for ended := false; !ended && err == nil && ctx.Err() == nil; {
		var next block
		select {
		case next = <-blocks:
		case <-ticker.C:
		case <-ctx.Done():
		}
		f.now, ended = time.Now(), errors.Is(next.err, io.EOF)
		if err = f.add(next, sources[0]); err == nil {
			err = f.release(emit, ended, ctx.Err() != nil)
		}
	}
	if err == nil && !f.evidence.hasLevels { // the wait for a header, or for a field, is over
		err = f.unfit
		if f.reader != nil {
			err = f.reader.mismatch(f.reader.table)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.tally.nameOf(sources[0].path), err)
	}
	return context.Cause(ctx)
}

func (f *Follower) release(emit func(*schemas.Batch) error, ended, stopped bool) error {
	batches, letters := f.Release(f.now, ended || stopped)
	if ended {
		f.closeSilent(0)
		batches = append(batches, f.takeReleased()...)
	}
	for _, letter := range letters {
		if err := f.Reject(letter); err != nil {
			return err
		}
	}
	for _, batch := range batches {
		if err := emit(batch); err != nil {
			return err
		}
	}
	if ended || f.tally.Rejected >= hopelessRows/100 {
		return f.tally.Check()
	}
	return nil
}

// add reads the lines that a block completes.
func (f *Follower) add(next block, s source) error {
	if next.err != nil && !errors.Is(next.err, io.EOF) {
		return next.err
	}
	isLast := next.err != nil || next.replaced
	f.partial = append(f.partial, next.data...)
	if isLast {
		f.partial = append(f.partial, '\n')
	}
	if f.reader == nil && !isPlainText(f.partial) {
		return errNotFollowable
	}
	if end := bytes.LastIndexByte(f.partial[len(f.partial)-min(len(next.data)+1, len(f.partial)):], '\n'); end >= 0 {
		end = bytes.LastIndexByte(f.partial, '\n') + 1
		f.lines.Write(f.partial[:end])
		f.partial = f.partial[end:]
		if err := f.readLines(s, isLast); err != nil {
			return err
		}
	} else if len(f.partial) > maxDocumentBytes {
		return fmt.Errorf("a line is longer than the limit of %d bytes", maxDocumentBytes)
	}
	if next.replaced {
		f.reader = nil
		f.lines.Reset()
	}
	return nil
}

func (f *Follower) readLines(s source, isLast bool) error {
	if f.reader == nil {
		err := f.begin(s)
		_, isMismatch := errors.AsType[*Mismatch](err)
		if errors.Is(err, errEmpty) {
			return nil
		} else if isMismatch && !isLast && mayBeTitle(f.lines.String()) {
			f.unfit = err
			return nil
		} else if err != nil {
			return err
		}
	}
	for {
		if more, err := f.reader.next(); !more || err != nil {
			return cmp.Or(err, f.reader.flush())
		}
	}
}

// begin makes the table once the lines so far show its header. It reads them, and then whatever is added.
func (f *Follower) begin(s source) error {
	head := bytes.TrimPrefix(f.lines.Bytes(), []byte("\ufeff"))
	if isJSON(head) && !isLines(head) {
		return errNotFollowable
	}
	first := bytes.NewBuffer(bytes.Clone(head))
	text := bufio.NewReaderSize(readerFunc(func(into []byte) (int, error) {
		if first.Len() > 0 {
			return first.Read(into)
		}
		return f.lines.Read(into)
	}), headBytes)
	_, _ = text.Peek(min(len(head), headBytes)) // they are in memory
	return withText(text, head[:min(len(head), headBytes)], s, &f.options, nil, func(t table, mapping *Mapping) error {
		reader, err := f.newReader(t, mapping, s)
		if err == nil {
			f.reader, f.unfit, f.lastReportWait = reader, nil, 0
			if len(reader.slots) == 1 && !mapping.isNested() {
				f.lastReportWait = lastRowWait
			}
			f.lines.Reset()
		}
		return err
	})
}

var errNotFollowable = errors.New("only plain CSV or JSON Lines, in UTF-8 and with newlines, can be followed")

// isPlainText goes by a file's first bytes, as one that is not may never end a line.
func isPlainText(start []byte) bool {
	text := string(start[:min(len(start), headBytes)])
	endsLinesInReturns := !strings.Contains(text, "\n") && strings.Contains(strings.TrimRight(text, "\r"), "\r")
	return !endsLinesInReturns && !strings.Contains(text, "\x00") &&
		!slices.ContainsFunc([]string{gzipMagic, zstdMagic, parquetMagic}, func(magic string) bool { return strings.HasPrefix(text, magic) })
}

// mayBeTitle reports whether a header may still follow these lines. It does not follow a row that is mostly numbers.
func mayBeTitle(lines string) bool {
	for line := range strings.Lines(lines) {
		fields, numbers := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(fieldSeparators, r) }), 0
		for _, field := range fields {
			field = strings.TrimLeft(field, ` "-`)
			if field != "" && unicode.IsDigit(rune(field[0])) {
				numbers++
			}
		}
		if numbers > 1 && 2*numbers > len(fields) {
			return false
		}
	}
	return strings.Count(lines, "\n") < titleLines
}

type readerFunc func([]byte) (int, error)

func (r readerFunc) Read(into []byte) (int, error) { return r(into) }
