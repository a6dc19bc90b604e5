package jsontable

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/transform"

	"eshop/producers/feed/input"
	"eshop/producers/feed/table"
	"eshop/schemas"
)

// stream reads JSON values that run over lines: one after another, or in one list. After a
// fault in their syntax there is no telling where the next begins, so that ends the file.
type stream struct {
	*window
	decoder *json.Decoder
	inList  bool
	// An object that is too long is read an entry at a time, if its list has the key split. Each entry
	// is then wrapped in opening: the fields that came before the list, and its key.
	split, opening string
}

var errTooLong = fmt.Errorf("a value is longer than the limit of %d bytes; write its entries one a line or as the outermost list, or name their list first under each in a mapping", MaxDocumentBytes)

// StreamDocuments reads values that run over lines. An object that is too long is read an entry at a time from its list
// named splitAt, unless that is empty.
func StreamDocuments(reader io.Reader, from input.File, inList bool, splitAt string) Documents {
	s := &stream{inList: inList, split: table.NameKey(splitAt)}
	s.start(transform.NewReader(reader, new(nulls)), 1)
	if inList {
		_, _ = s.decoder.Token() // This skips the opening bracket, which the caller has already seen.
	}
	return func() (Document, error) {
		raw, err := s.next()
		if err != nil && !errors.Is(err, io.EOF) {
			return Document{}, fmt.Errorf("the JSON after line %d: %w", s.line, err)
		}
		s.pass(s.decoder.InputOffset() - int64(len(raw)))
		next := Document{Text: string(raw), Origin: schemas.Origin{File: from.Path, Line: s.line}, Source: from}
		s.pass(s.decoder.InputOffset())
		if s.opening != "" {
			next.Text = s.opening + "[" + next.Text + "]}"
		}
		return next, err
	}
}

func (s *stream) start(reader io.Reader, line int) {
	s.window = &window{reader: reader, line: line}
	s.decoder = json.NewDecoder(s.window)
}

func (s *stream) next() (raw json.RawMessage, err error) {
	if s.inList && !s.decoder.More() {
		if err := s.closeList(); err != nil {
			return nil, noEOF(err)
		}
	}
	err = s.decoder.Decode(&raw)
	if !errors.Is(err, errTooLong) || s.inList || s.split == "" {
		return raw, err
	}
	s.start(io.MultiReader(bytes.NewReader(s.ahead), s.reader), s.line)
	if err := s.openList(); err != nil {
		return nil, noEOF(err)
	}
	return s.next()
}

func noEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// openList goes into an object as far as the first entry of its list.
func (s *stream) openList() error {
	token, _ := s.decoder.Token()
	if token != json.Delim('{') {
		return errTooLong
	}
	for opening := []byte("{"); s.decoder.More() && len(opening) < input.HeadBytes; {
		key, err := s.decoder.Token()
		if err != nil {
			return err
		}
		quoted, _ := json.Marshal(key) // A key is text, which always marshals.
		opening = append(append(opening, quoted...), ':')
		if table.NameKey(fmt.Sprint(key)) == s.split {
			token, _ := s.decoder.Token()
			if token != json.Delim('[') {
				break
			}
			s.inList, s.opening = true, string(opening)
			return nil
		}
		var raw json.RawMessage
		if err := s.decoder.Decode(&raw); err != nil {
			return err
		}
		opening = append(append(opening, raw...), ',')
	}
	return errTooLong
}

// closeList passes a list's end, and the rest of any object around it. More may follow.
func (s *stream) closeList() error {
	_, err := s.decoder.Token()
	if s.opening != "" {
		for err == nil && s.decoder.More() {
			_, err = s.decoder.Token()
			if err == nil {
				err = s.decoder.Decode(new(json.RawMessage))
			}
		}
		if err == nil {
			_, err = s.decoder.Token()
		}
		s.pass(s.decoder.InputOffset())
	}
	s.inList, s.opening = false, ""
	return err
}

// window keeps what a decoder has read ahead, to count its lines and to bound it.
type window struct {
	reader io.Reader
	ahead  []byte
	offset int64
	line   int
}

func (w *window) Read(into []byte) (int, error) {
	if len(w.ahead) > MaxDocumentBytes {
		return 0, errTooLong
	}
	count, err := w.reader.Read(into[:min(len(into), input.HeadBytes)])
	w.ahead = append(w.ahead, into[:count]...)
	return count, err
}

func (w *window) pass(offset int64) {
	passed := w.ahead[:offset-w.offset]
	w.ahead, w.offset, w.line = w.ahead[len(passed):], offset, w.line+bytes.Count(passed, []byte("\n"))
}
