package parquetfile

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// All writers share the codec, so that one which is open but idle holds no encoder.
var codec = &zstd.Codec{Level: zstd.SpeedFastest}

// chunker lays a row group's columns out, each as one version 1 page after its dictionary, which every reader understands.
type chunker struct {
	group []byte
	// start is the row group's offset in its file.
	start                     int64
	page, compressed, indices []byte
	err                       error
}

func (k *chunker) add(c *Column) format.ColumnChunk {
	first := k.start + int64(len(k.group))
	about := format.ColumnMetaData{
		Type: *c.leaf.Type().PhysicalType(), PathInSchema: c.leaf.Path(), Codec: format.Zstd, NumValues: int64(c.entries),
		Encoding: []format.Encoding{format.RLE, format.Plain}, Statistics: c.statistics(),
	}
	header := format.DataPageHeader{
		NumValues: int32(c.entries), Encoding: format.Plain, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE, Statistics: about.Statistics,
	}
	values := c.plain
	size := k.dictionary(c)
	if size > 0 {
		about.DictionaryPageOffset, about.Encoding, header.Encoding, values = first, append(about.Encoding, format.RLEDictionary), format.RLEDictionary, k.indices
		k.addPage(&about, format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(format.DictionaryPageHeader{NumValues: int32(size), Encoding: format.Plain})})
	}
	k.page, about.DataPageOffset = k.page[:0], k.start+int64(len(k.group))
	for _, levels := range []*runs{&c.repetitions, &c.definitions} {
		levels.end()
		if len(levels.data) > 0 {
			k.page = append(binary.LittleEndian.AppendUint32(k.page, uint32(len(levels.data))), levels.data...)
		}
	}
	k.page = append(k.page, values...)
	k.addPage(&about, format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(header)})
	return format.ColumnChunk{MetaData: about}
}

// dictionary puts the column's into page, and the values into indices. It returns its size, which is 0 for a plain column.
func (k *chunker) dictionary(c *Column) (size int) {
	k.page = k.page[:0]
	if len(c.words) > 0 {
		for _, word := range c.words {
			k.page = append(binary.LittleEndian.AppendUint32(k.page, uint32(len(word))), word...)
		}
		indices, err := parquet.RLEDictionary.EncodeInt32(k.indices[:0], c.indices)
		k.indices, k.err = indices, cmp.Or(k.err, err)
		return len(c.words)
	} else if len(c.codes) == 0 {
		return 0
	}
	for code := range math.MaxUint8 + 1 {
		k.page = c.appendMeaning(k.page, byte(code))
	}
	// At a width of 8 bits, a bit-packed run is the bytes as they are, in whole groups of 8.
	groups := (len(c.codes) + 7) / 8
	k.indices = append(binary.AppendUvarint(append(k.indices[:0], 8), uint64(groups)<<1|1), c.codes...)
	k.indices = append(k.indices, make([]byte, 8*groups-len(c.codes))...)
	return math.MaxUint8 + 1
}

func (k *chunker) addPage(about *format.ColumnMetaData, header format.PageHeader) {
	compressed, err := codec.Encode(k.compressed[:0], k.page)
	header.UncompressedPageSize, header.CompressedPageSize, header.CRC = int32(len(k.page)), int32(len(compressed)), int32(crc32.ChecksumIEEE(compressed))
	head, headErr := thrift.Marshal(new(thrift.CompactProtocol), &header)
	k.group, k.compressed, k.err = append(append(k.group, head...), compressed...), compressed, cmp.Or(k.err, err, headErr)
	about.TotalUncompressedSize += int64(len(head) + len(k.page))
	about.TotalCompressedSize += int64(len(head) + len(compressed))
}

// statistics bound the columns that a query skips row groups by: ids, times and countdowns.
func (c *Column) statistics() format.Statistics {
	s := format.Statistics{NullCount: int64(c.nulls)}
	kind := c.leaf.Type().Kind()
	switch {
	case c.entries == c.nulls:
	case kind == parquet.ByteArray:
		s.MinValue, s.MaxValue = []byte(slices.Min(c.words)), []byte(slices.Max(c.words))
	case kind == parquet.Int64:
		s.MinValue, s.MaxValue = bounds(c.plain, func(bits uint64) int64 { return int64(bits) })
	case kind == parquet.Double:
		s.MinValue, s.MaxValue = bounds(c.plain, math.Float64frombits)
	}
	return s
}

func bounds[T int64 | float64](plain []byte, valueOf func(uint64) T) (least, most []byte) {
	low := valueOf(binary.LittleEndian.Uint64(plain))
	high := low
	for least, most = plain, plain; len(plain) > 0; plain = plain[8:] {
		if value := valueOf(binary.LittleEndian.Uint64(plain)); value < low {
			low, least = value, plain
		} else if value > high {
			high, most = value, plain
		}
	}
	return slices.Clone(least[:8]), slices.Clone(most[:8])
}
