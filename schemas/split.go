package schemas

import "unsafe"

// Splitter divides a shard's encoded batches between its partitions, without decoding them. It is for one goroutine.
type Splitter struct {
	Layout Layout
	// decoder only finds the fields.
	decoder Decoder
	fields  []splitField
	sizes   []int
}

// splitField is one field of a batch, with its tag.
type splitField struct {
	encoded []byte
	part    int
}

// everyPart is the part of a field that each partition needs.
const everyPart = -1

// Split returns a batch for each of the shard's partitions, in the order of their numbers. It is nil for a partition that
// has no record in the message. A message that is no batch goes whole to the first, so that it is reported once.
func (s *Splitter) Split(data []byte) [][]byte {
	parts := make([][]byte, s.Layout.Partitions/s.Layout.Shards)
	if len(parts) == 1 || !s.scan(data, len(parts)) {
		parts[0] = data
		return parts
	}
	total := 0
	for _, size := range s.sizes {
		total += size
	}
	free := make([]byte, total)
	for i, size := range s.sizes {
		if size > 0 {
			parts[i], free = free[:0:size], free[size:]
		}
	}
	for _, f := range s.fields {
		if f.part != everyPart {
			parts[f.part] = append(parts[f.part], f.encoded...)
			continue
		}
		for i := range parts {
			if parts[i] != nil {
				parts[i] = append(parts[i], f.encoded...)
			}
		}
	}
	return parts
}

// scan lists the fields, and finds the size of each part. It reports whether the message is whole, and has any record.
func (s *Splitter) scan(data []byte, parts int) bool {
	s.decoder.isBroken = false
	s.fields = s.fields[:0]
	s.sizes = append(s.sizes[:0], make([]int, parts)...)
	shared, records, isForAll := 0, 0, false
	for f := (field{rest: data}); s.decoder.next(&f); data = f.rest {
		next := splitField{encoded: data[:len(data)-len(f.rest)], part: everyPart}
		if f.tag == batchRecord {
			records++
			next.part = s.partOf(f.bytes)
			isForAll = isForAll || next.part == everyPart
		}
		if next.part == everyPart {
			shared += len(next.encoded)
		} else {
			s.sizes[next.part] += len(next.encoded)
		}
		s.fields = append(s.fields, next)
	}
	for i, size := range s.sizes {
		if size > 0 || isForAll {
			s.sizes[i] += shared
		}
	}
	return !s.decoder.isBroken && records > 0
}

// partOf stops at the UE's id, which comes near a record's start. A record without one holds settings for every UE.
func (s *Splitter) partOf(record []byte) int {
	for f := (field{rest: record}); s.decoder.next(&f); {
		if f.tag == recordUE && len(f.bytes) > 0 {
			ue := unsafe.String(unsafe.SliceData(f.bytes), len(f.bytes))
			return s.Layout.PartitionOf(ue) / s.Layout.Shards
		}
	}
	return everyPart
}
