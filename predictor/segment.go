package predictor

import (
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/huff0"

	"eshop/internal/packed"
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

func (s *segment) appendTo(to []byte) []byte {
	for _, value := range [...]int64{int64(s.size), int64(s.count), int64(s.steps), int64(s.newest), int64(s.joined), int64(len(s.data))} {
		to = binary.AppendUvarint(to, uint64(value))
	}
	return append(to, s.data...)
}

// cutSegment undoes appendTo.
func cutSegment(data []byte) (first segment, rest []byte) {
	r := packed.Reader{Data: data}
	first = segment{size: int(r.Number()), count: int(r.Number()), steps: int(r.Number()), newest: schemas.Time(r.Number()), joined: schemas.Time(r.Number())}
	length := r.Number()
	first.data = r.Data[:length]
	return first, r.Data[length:]
}

// segmentCodec stores each entry as its difference from the one before, byte by byte, and those in a Huffman code.
// Levels change little between reports, and ids not at all. The zero value is ready.
type segmentCodec struct {
	encoder, decoder huff0.Scratch
	sealed, opened   []byte
}

// seal takes entries, each after its length. It overwrites them. The segment is valid until the next call.
func (c *segmentCodec) seal(entries []byte) []byte {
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
	sealed.data = compressed
	c.sealed = sealed.appendTo(c.sealed[:0])
	return c.sealed
}

// open undoes seal for the first of some segments. The entries are valid until the next call.
func (c *segmentCodec) open(segments []byte) (entries, rest []byte) {
	sealed, rest := cutSegment(segments)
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
	return c.opened, rest
}
