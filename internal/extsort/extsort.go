// Package extsort sorts any amount of keyed bytes in bounded memory, through a temporary file.
// Of eshop it imports only atomicfile.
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

	"eshop/internal/atomicfile"
)

const (
	// DefaultRunBytes is how much a Sorter holds in memory, unless set otherwise.
	DefaultRunBytes = 8 << 20
	bufferBytes     = 32 << 10 // for each run that is being merged
	headerBytes     = 20       // a stored entry's key and size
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

	stored  []byte // entries, each after its header
	entries []entry
	spare   []entry // for sorting
	isMixed bool    // the entries are out of order
	file    atomicfile.Scratch
	writer  *bufio.Writer
	ends    []int64 // of the file's sorted runs
	size    int64
	last    Key // of the last run
}

type entry struct {
	key        Key
	start, end uint32
}

// Add copies the parts, as one entry.
func (s *Sorter) Add(key Key, parts ...[]byte) error {
	start := len(s.stored)
	if cap(s.stored)-start < start/8 { // append alone would grow a large slice in many small steps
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
		if s.file, err = atomicfile.NewScratch(); err != nil {
			return err
		}
		s.writer = bufio.NewWriterSize(s.file, 1<<18)
	}
	s.sort()
	if s.isMixed {
		for _, e := range s.entries {
			_, _ = s.writer.Write(s.stored[e.start:e.end]) // Flush reports a failure
		}
	} else {
		_, _ = s.writer.Write(s.stored) // likewise
	}
	if len(s.ends) > 0 && s.entries[0].key.compare(s.last) >= 0 { // input in order makes one run
		s.ends = s.ends[:len(s.ends)-1]
	}
	s.size, s.isMixed = s.size+int64(len(s.stored)), false
	s.ends, s.last, s.stored, s.entries = append(s.ends, s.size), s.entries[len(s.entries)-1].key, s.stored[:0], s.entries[:0]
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
		if err := open[0].next(); errors.Is(err, io.EOF) {
			heap.Pop(&open)
		} else if err != nil {
			return err
		} else {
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
	copied []byte // for data that runs past the reader's buffer
}

func (r *run) next() error {
	header, err := r.reader.Peek(headerBytes)
	if err != nil {
		return err
	}
	r.key = Key{int64(binary.LittleEndian.Uint64(header)), int64(binary.LittleEndian.Uint64(header[8:]))}
	size := int(binary.LittleEndian.Uint32(header[16:]))
	_, _ = r.reader.Discard(headerBytes) // it has been peeked at
	if size <= r.reader.Buffered() {
		r.data, _ = r.reader.Peek(size) // it is there, and stays until the next read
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
