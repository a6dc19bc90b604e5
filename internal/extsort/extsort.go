// Package extsort sorts any amount of keyed bytes in bounded memory, through a temporary file.
// Of eshop it imports only storage.
package extsort

import (
	"bufio"
	"cmp"
	"container/heap"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"eshop/internal/storage"
)

const (
	// DefaultRunBytes is how much a Sorter holds in memory, unless set otherwise.
	DefaultRunBytes = 8 << 20
	// bufferBytes is the size of the buffer for each run that is being merged.
	bufferBytes = 32 << 10
	// headerBytes is the room that a stored entry's key and size take.
	headerBytes = 20
)

// Key orders entries by its first number, then its second.
type Key [2]int64

func (k Key) compare(other Key) int {
	if k[0] != other[0] {
		return cmp.Compare(k[0], other[0])
	}
	return cmp.Compare(k[1], other[1])
}

// Sorter keeps entries of one key in the order in which they were added. The zero value is ready, and must be closed.
type Sorter struct {
	RunBytes int

	// stored holds the entries' data, each after its header.
	stored  []byte
	entries []entry
	// spare is working space for sorting.
	spare []entry
	// isMixed means that the entries are out of order.
	isMixed bool
	file    storage.Scratch
	writer  *bufio.Writer
	// ends holds the offset in the file at which each sorted run ends.
	ends []int64
	size int64
	// last is the final key of the last run.
	last Key
}

type entry struct {
	key        Key
	start, end uint32
}

// Add copies the parts, as one entry.
func (s *Sorter) Add(key Key, parts ...[]byte) error {
	start := len(s.stored)
	// Left to itself, append would grow a large slice in many small steps.
	if cap(s.stored)-start < start/8 {
		s.stored = slices.Grow(s.stored, start)
	}
	s.isMixed = s.isMixed || len(s.entries) > 0 && key.compare(s.entries[len(s.entries)-1].key) < 0
	s.stored = append(s.stored, make([]byte, headerBytes)...)
	for _, part := range parts {
		s.stored = append(s.stored, part...)
	}
	header := s.stored[start:]
	binary.LittleEndian.PutUint64(header, uint64(key[0]))
	binary.LittleEndian.PutUint64(header[8:], uint64(key[1]))
	binary.LittleEndian.PutUint32(header[16:], uint32(len(header)-headerBytes))
	s.entries = append(s.entries, entry{key, uint32(start), uint32(len(s.stored))})
	if len(s.stored) < cmp.Or(s.RunBytes, DefaultRunBytes) {
		return nil
	}
	return s.spill()
}

func (s *Sorter) sort() {
	if s.isMixed {
		s.entries, s.spare = radixSort(s.entries, s.spare)
	}
}

func (s *Sorter) spill() (err error) {
	if len(s.entries) == 0 {
		return nil
	}
	if s.writer == nil {
		s.file, err = storage.NewScratch()
		if err != nil {
			return err
		}
		s.writer = bufio.NewWriterSize(s.file, 1<<18)
	}
	s.sort()
	if s.isMixed {
		for _, e := range s.entries {
			_, _ = s.writer.Write(s.stored[e.start:e.end]) // Flush reports any failure.
		}
	} else {
		_, _ = s.writer.Write(s.stored) // Flush reports any failure.
	}
	// Entries that carry on in order extend the last run, so that sorted input makes a single run.
	if len(s.ends) > 0 && s.entries[0].key.compare(s.last) >= 0 {
		s.ends = s.ends[:len(s.ends)-1]
	}
	s.size += int64(len(s.stored))
	s.ends = append(s.ends, s.size)
	s.last = s.entries[len(s.entries)-1].key
	s.stored, s.entries = s.stored[:0], s.entries[:0]
	s.isMixed = false
	if err := s.writer.Flush(); err != nil {
		return fmt.Errorf("%w; TMPDIR chooses where a feed is sorted", err)
	}
	return nil
}

// Each calls visit with every entry in order, and can be called again. The data is valid during the call.
// It stops soon after the context ends.
func (s *Sorter) Each(ctx context.Context, visit func(key Key, data []byte) error) error {
	const entriesPerCheck = 1024
	visited := 0
	return s.each(func(key Key, data []byte) error {
		if visited%entriesPerCheck == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		visited++
		return visit(key, data)
	})
}

func (s *Sorter) each(visit func(key Key, data []byte) error) error {
	if s.writer == nil {
		s.sort()
		for _, e := range s.entries {
			if err := visit(e.key, s.stored[e.start+headerBytes:e.end]); err != nil {
				return err
			}
		}
		return nil
	}
	if err := s.spill(); err != nil {
		return err
	}
	s.stored, s.entries, s.spare = nil, nil, nil
	var open runs
	start := int64(0)
	for _, end := range s.ends {
		r := &run{reader: bufio.NewReaderSize(io.NewSectionReader(s.file, start, end-start), bufferBytes), start: start}
		if err := r.next(); err != nil {
			return err
		}
		open, start = append(open, r), end
	}
	for heap.Init(&open); len(open) > 0; {
		if err := visit(open[0].key, open[0].data); err != nil {
			return err
		}
		err := open[0].next()
		switch {
		case errors.Is(err, io.EOF):
			heap.Pop(&open)
		case err != nil:
			return err
		default:
			heap.Fix(&open, 0)
		}
	}
	return nil
}

// Close removes the temporary file.
func (s *Sorter) Close() { s.file.Discard() }

// run is a place in one sorted part of the file.
type run struct {
	reader *bufio.Reader
	start  int64
	key    Key
	data   []byte
	// copied holds data that runs past the end of the reader's buffer.
	copied []byte
}

func (r *run) next() error {
	header, err := r.reader.Peek(headerBytes)
	if err != nil {
		return err
	}
	r.key = Key{int64(binary.LittleEndian.Uint64(header)), int64(binary.LittleEndian.Uint64(header[8:]))}
	size := int(binary.LittleEndian.Uint32(header[16:]))
	_, _ = r.reader.Discard(headerBytes) // This cannot fail, as Peek has buffered the header.
	if size <= r.reader.Buffered() {
		r.data, _ = r.reader.Peek(size) // The data is buffered, and stays valid until the next read.
		_, err = r.reader.Discard(size)
		return err
	}
	r.copied = slices.Grow(r.copied[:0], size)[:size]
	r.data = r.copied
	_, err = io.ReadFull(r.reader, r.data)
	return err
}

type runs []*run

func (h runs) Len() int      { return len(h) }
func (h runs) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h runs) Less(i, j int) bool {
	return cmp.Or(h[i].key.compare(h[j].key), cmp.Compare(h[i].start, h[j].start)) < 0
}
func (h *runs) Push(r any) { *h = append(*h, r.(*run)) }
func (h *runs) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
