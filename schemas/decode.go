package schemas

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
)

// UnmarshalBatch decodes and validates a message from the bus.
func UnmarshalBatch(data []byte) (*Batch, error) { return new(Decoder).Decode(bytes.Clone(data)) }

// Decoder is UnmarshalBatch for a reader that is done with each batch before the next: it uses the same memory again.
type Decoder struct {
	batch Batch
	arena Arena
	// cells are those of all the batch's records.
	cells    []Cell
	beams    []int32
	levels   []float32
	quality  []Level
	isBroken bool
}

// Decode returns a batch that is valid until the next call. Its ids stay valid, but the UEs' are parts of
// data, which must never change: among thousands of UEs, to look each one up would take longer than all else here.
func (d *Decoder) Decode(data []byte) (*Batch, error) {
	d.arena.Reuse()
	d.cells = d.cells[:0]
	d.batch, d.isBroken = Batch{Records: d.batch.Records[:0]}, false
	var version uint64
	var invalid error
	f := field{rest: data}
	for d.next(&f) {
		switch {
		case f.tag == batchVersion:
			version = f.number
		case f.tag == batchLabelling:
			d.labelling(f.bytes)
		case f.tag == batchRecord && invalid == nil:
			d.batch.Records = append(d.batch.Records, Record{})
			record := &d.batch.Records[len(d.batch.Records)-1]
			d.record(record, f.bytes)
			invalid = record.Validate()
		}
	}
	if d.isBroken || version == 0 {
		return nil, errors.New("not a protobuf batch of reports")
	} else if err := cmp.Or(CheckVersion("batch", int(version)), d.batch.Labelling.Validate(), invalid); err != nil {
		return nil, err
	}
	return &d.batch, nil
}

// field is one of a message's, and what follows it.
type field struct {
	tag, number uint64
	bytes, rest []byte
}

func (f *field) float() float32 { return math.Float32frombits(uint32(f.number)) }

// quantity leaves an unknown one unknown, for validation to refuse.
func (f *field) quantity() Quantity { return Quantity(min(f.number, math.MaxUint8)) }

func (f *field) microseconds() time.Duration { return time.Duration(f.number) * time.Microsecond }

// next is false at the message's end, and at a fault.
func (d *Decoder) next(f *field) bool {
	data := f.rest
	if len(data) == 0 {
		return false
	}
	// Most fields have a tag of one byte, and are a float or have a number or length of one byte.
	if len(data) >= 2 && data[0] >= 8 && data[0] < 0x80 {
		f.tag = uint64(data[0])
		kind, second := f.tag&7, int(data[1])
		switch {
		case kind == delimited && second < 0x80 && second+2 <= len(data):
			f.bytes, f.rest = data[2:2+second], data[2+second:]
			return true
		case kind == fixed32 && len(data) >= 5:
			f.number, f.rest = uint64(binary.LittleEndian.Uint32(data[1:])), data[5:]
			return true
		case kind == varint && second < 0x80:
			f.number, f.rest = uint64(second), data[2:]
			return true
		}
	}
	number, kind, size := protowire.ConsumeTag(data)
	if size > 0 {
		data, f.tag = data[size:], protowire.EncodeTag(number, kind)
		switch kind {
		case protowire.VarintType:
			f.number, size = protowire.ConsumeVarint(data)
		case protowire.Fixed32Type:
			var bits uint32
			bits, size = protowire.ConsumeFixed32(data)
			f.number = uint64(bits)
		case protowire.Fixed64Type:
			f.number, size = protowire.ConsumeFixed64(data)
		case protowire.BytesType:
			f.bytes, size = protowire.ConsumeBytes(data)
		default:
			size = protowire.ConsumeFieldValue(number, kind, data)
		}
	}
	if size < 0 {
		d.isBroken = true
		return false
	}
	f.rest = data[size:]
	return true
}

func (d *Decoder) labelling(data []byte) {
	l := &d.batch.Labelling
	f := field{rest: data}
	for d.next(&f) {
		switch f.tag {
		case labellingSource:
			l.Source = nameOf(sources, f.number)
		case labellingTimeToTrigger:
			l.TimeToTrigger = f.microseconds()
		case labellingOffset:
			l.OffsetDB = f.float()
		case labellingHysteresis:
			l.HysteresisDB = f.float()
		case labellingMaxGap:
			l.MaxGap = f.microseconds()
		case labellingA5:
			l.Event.A5 = f.number != 0
		case labellingThreshold1:
			l.Event.Threshold1 = f.float()
		case labellingThreshold2:
			l.Event.Threshold2 = f.float()
		}
	}
}

func (d *Decoder) record(r *Record, data []byte) {
	first := len(d.cells)
	f := field{rest: data}
	for d.next(&f) && len(d.cells)-first <= MaxCells {
		switch f.tag {
		case recordKind:
			r.Kind = nameOf(kinds, f.number)
		case recordUE:
			r.UE = unsafe.String(unsafe.SliceData(f.bytes), len(f.bytes))
		case recordTime:
			r.Time = Time(f.number)
		case recordServing:
			r.Serving = d.arena.ID(f.bytes)
		case recordTarget:
			r.Target = d.arena.ID(f.bytes)
		case recordCell:
			d.cells = append(d.cells, Cell{})
			d.cell(&d.cells[len(d.cells)-1], f.bytes)
		case recordCarrier:
			r.ServingCarrier = d.arena.ID(f.bytes)
		case recordNumber:
			d.number(r, f.bytes)
		case recordSettings:
			r.Settings = d.settings(f.bytes)
		}
	}
	if len(d.cells) > first {
		r.Cells = slices.Clip(d.cells[first:])
	}
}

func (d *Decoder) cell(c *Cell, data []byte) {
	var whole []byte
	d.beams, d.levels, d.quality = d.beams[:0], d.levels[:0], d.quality[:0]
	f := field{rest: data}
	for d.next(&f) {
		switch f.tag {
		case cellID:
			c.ID = d.arena.ID(f.bytes)
		case cellRSRP:
			c.RSRP = f.float()
		case cellCarrier:
			c.Carrier = d.arena.ID(f.bytes)
		case cellQuality:
			d.quality = append(d.quality, d.level(f.bytes))
		case cellWholeLevels:
			whole = f.bytes
		case cellOneBeam:
			d.beams = append(d.beams, int32(f.number))
		case cellOneLevel:
			d.levels = append(d.levels, f.float())
		case cellBeams:
			for packed := f.bytes; len(packed) > 0 && !d.isBroken; {
				beam, size := protowire.ConsumeVarint(packed)
				d.beams, packed, d.isBroken = append(d.beams, int32(beam)), packed[max(size, 0):], size < 0
			}
		case cellLevels:
			d.isBroken = d.isBroken || len(f.bytes)%4 != 0
			for packed := f.bytes; len(packed) >= 4; packed = packed[4:] {
				d.levels = append(d.levels, math.Float32frombits(binary.LittleEndian.Uint32(packed)))
			}
		}
	}
	c.Beams, c.BeamRSRP = FirstBeams(len(whole)), d.arena.WholeLevels(whole)
	if len(d.levels) > 0 {
		c.Beams, c.BeamRSRP, d.isBroken = nil, d.arena.Levels(len(d.levels)), d.isBroken || len(whole) > 0
		copy(c.BeamRSRP, d.levels)
	}
	if len(d.beams) > 0 {
		c.Beams = d.arena.Beams(len(d.beams))
		copy(c.Beams, d.beams)
	}
	if len(d.quality) > 0 {
		c.Quality = d.arena.Quality(len(d.quality))
		copy(c.Quality, d.quality)
	}
}

func (d *Decoder) level(data []byte) Level {
	level := Level{Beam: WholeCell}
	f := field{rest: data}
	for d.next(&f) {
		switch f.tag {
		case levelQuantity:
			level.Quantity = f.quantity()
		case levelBeam:
			level.Beam = int32(f.number)
		case levelDB:
			level.DB = f.float()
		}
	}
	return level
}

func (d *Decoder) number(r *Record, data []byte) {
	var name string
	var value float64
	f := field{rest: data}
	for d.next(&f) {
		switch f.tag {
		case numberName:
			name = d.arena.ID(f.bytes)
		case numberValue:
			value = math.Float64frombits(f.number)
		}
	}
	if r.Numbers == nil {
		r.Numbers = map[string]float64{}
	}
	r.Numbers[name] = value
}

func nameOf[T any](names []T, number uint64) T {
	if number >= uint64(len(names)) {
		return names[0]
	}
	return names[number]
}
