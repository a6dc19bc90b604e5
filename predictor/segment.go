package predictor

import (
	"bytes"
	"slices"

	"github.com/klauspost/compress/huff0"

	"eshop/internal/snapshot"
	"eshop/schemas"
)

// segment is some of a history's entries, compressed. That takes a third of the memory, and a snapshot only has to copy it.
type segment struct {
	// data is not compressed if it has the entries' own size.
	data         []byte
	size         int
	count, steps int
	// newest is the last entry's time. joined is that of the last one that is its UE's first in a cell, or zero.
	newest, joined schemas.Time
}

func (s *segment) fields(c *snapshot.Codec) {
	c.Bytes(&s.data)
	snapshot.Int(c, &s.size)
	snapshot.Int(c, &s.count)
	snapshot.Int(c, &s.steps)
	snapshot.Int(c, &s.newest)
	snapshot.Int(c, &s.joined)
}

// segmentCodec stores each entry as its difference from the one before, byte by byte, and those in a Huffman code.
// Levels change little between reports, and ids not at all. The zero value is ready.
type segmentCodec struct {
	encoder, decoder huff0.Scratch
	opened           []byte
}

// seal takes entries, each after its length. It overwrites them.
func (c *segmentCodec) seal(entries []byte) segment {
	sealed := segment{size: len(entries)}
	var all [mostPerSegment]entry
	listed := slices.AppendSeq(all[:0], entriesIn(entries))
	for _, next := range listed {
		sealed.count++
		sealed.steps += next.steps()
		sealed.newest = next.time()
		if next.isFirstInCell() {
			sealed.joined = next.time()
		}
	}
	for i := len(listed) - 1; i > 0; i-- {
		next, previous := listed[i], listed[i-1]
		for j := range min(len(next), len(previous)) {
			next[j] -= previous[j]
		}
	}
	c.encoder.Reuse = huff0.ReusePolicyNone
	compressed, _, err := huff0.Compress1X(entries, &c.encoder)
	if err != nil || len(compressed) >= len(entries) {
		compressed = entries // They are too few, too many or too varied.
	}
	sealed.data = bytes.Clone(compressed)
	return sealed
}

// open undoes seal. The entries are valid until the next call.
func (c *segmentCodec) open(sealed *segment) []byte {
	c.opened = append(slices.Grow(c.opened[:0], sealed.size), sealed.data...)
	if len(sealed.data) < sealed.size {
		// Neither call can fail, as a snapshot's checksum has shown that these are the bytes that were sealed.
		table, codes, _ := huff0.ReadTable(sealed.data, &c.decoder)
		c.opened, _ = table.Decoder().Decompress1X(c.opened[:0:sealed.size], codes)
	}
	var previous entry
	for next := range entriesIn(c.opened) {
		for j := range min(len(next), len(previous)) {
			next[j] += previous[j]
		}
		previous = next
	}
	return c.opened
}
