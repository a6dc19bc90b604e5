// Package snapshot is the format of a stage's stored state. Each type lists its fields once, in a function that both writes
// and reads them, so the format is in that list and not in the fields' names. It is pure, and imports only schemas.
//
// A snapshot is the magic text, a version, and then the fields in order, with nothing between them. A field that a later
// version adds goes under a test of Codec.Version.
package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

const (
	magic = "\x00eshop snapshot\n" // No gob stream begins with a zero.
	// Version is the one that is written. Version 1 was gob. Version 2 lacks what the guard keeps of each UE, and
	// version 3 whether a UE may be handed over early. Only since version 4 is a predictor's history compressed.
	Version = 4
)

// IsGob reports whether a snapshot is of version 1.
func IsGob(data []byte) bool { return !bytes.HasPrefix(data, []byte(magic)) }

// Codec either writes the fields that it is shown, or reads into them.
type Codec struct {
	Version   int
	isReading bool
	data      []byte
	err       error
}

var errDamaged = errors.New("the snapshot is damaged")

// Write returns the snapshot of the fields. It makes room for expected bytes at once.
func Write(expected int, fields func(*Codec)) ([]byte, error) {
	c := &Codec{Version: Version, data: append(make([]byte, 0, expected), magic...)}
	Int(c, &c.Version)
	fields(c)
	return c.data, c.err
}

// Read undoes Write. The fields keep no reference into data.
func Read(data []byte, fields func(*Codec)) error {
	c := &Codec{isReading: true, data: bytes.TrimPrefix(data, []byte(magic))}
	Int(c, &c.Version)
	if c.Version > Version {
		return fmt.Errorf("the snapshot has format version %d; this eshop reads up to version %d", c.Version, Version)
	}
	fields(c)
	if len(c.data) > 0 {
		c.Fail(errDamaged)
	}
	return c.err
}

// IsReading tells the two directions apart, for a field that needs converting.
func (c *Codec) IsReading() bool { return c.isReading }

// HasEnding is for last fields that few snapshots need, so that the others keep their version. isNeeded counts only in writing.
func (c *Codec) HasEnding(isNeeded bool) bool {
	if c.isReading {
		return len(c.data) > 0
	}
	return isNeeded
}

// Fail records the first error. All that is read after one is zero.
func (c *Codec) Fail(err error) {
	if err != nil && c.err == nil {
		c.data, c.err = nil, err
	}
}

// Int is for any whole number, time or duration.
func Int[T ~int | ~int64 | ~uint8 | ~uint32 | ~uint64](c *Codec, value *T) {
	if !c.isReading {
		c.data = binary.AppendVarint(c.data, int64(*value))
		return
	}
	number, size := binary.Varint(c.data)
	if size <= 0 {
		c.Fail(errDamaged)
		return
	}
	*value, c.data = T(number), c.data[size:]
}

// Bool is for a flag.
func (c *Codec) Bool(value *bool) {
	var number uint8
	if *value {
		number = 1
	}
	Int(c, &number)
	if c.isReading {
		*value = number != 0
	}
}

// Float keeps every bit.
func (c *Codec) Float(value *float32) {
	bits := math.Float32bits(*value)
	Int(c, &bits)
	if c.isReading {
		*value = math.Float32frombits(bits)
	}
}

// Double keeps every bit.
func (c *Codec) Double(value *float64) {
	bits := math.Float64bits(*value)
	Int(c, &bits)
	if c.isReading {
		*value = math.Float64frombits(bits)
	}
}

// Length is for a count of things that each take a byte at least.
func (c *Codec) Length(count int) int {
	Int(c, &count)
	if c.isReading && (count < 0 || count > len(c.data) || c.err != nil) {
		c.Fail(errDamaged)
		return 0
	}
	return count
}

// Bytes reads none as nil.
func (c *Codec) Bytes(value *[]byte) {
	size := c.Length(len(*value))
	if c.isReading {
		*value, c.data = append([]byte(nil), c.data[:size]...), c.data[size:]
	} else {
		c.data = append(c.data, *value...)
	}
}

// Text is for any string.
func Text[T ~string](c *Codec, value *T) {
	size := c.Length(len(*value))
	if c.isReading {
		*value, c.data = T(c.data[:size]), c.data[size:]
	} else {
		c.data = append(c.data, *value...)
	}
}

// List reads an empty one as nil.
func List[T any](c *Codec, list *[]T, fields func(*T, *Codec)) {
	count := c.Length(len(*list))
	if c.isReading && count > 0 {
		*list = make([]T, count)
	}
	for i := range count {
		fields(&(*list)[i], c)
	}
}

// Optional is for a pointer that may be nil.
func Optional[T any](c *Codec, pointer **T, fields func(*T, *Codec)) {
	isSet := *pointer != nil
	c.Bool(&isSet)
	if !isSet {
		return
	}
	if c.isReading {
		*pointer = new(T)
	}
	fields(*pointer, c)
}

// Map reads into a map that exists already.
func Map[K ~string, V any](c *Codec, entries map[K]V, fields func(*V, *Codec)) {
	mapWith(c, entries, Text, fields)
}

// MapByNumber is Map for keys that are numbers.
func MapByNumber[K ~int, V any](c *Codec, entries map[K]V, fields func(*V, *Codec)) {
	mapWith(c, entries, Int, fields)
}

func mapWith[K comparable, V any](c *Codec, entries map[K]V, keyField func(*Codec, *K), fields func(*V, *Codec)) {
	count := c.Length(len(entries))
	if !c.isReading {
		for key, value := range entries {
			keyField(c, &key)
			fields(&value, c)
		}
		return
	}
	for range count {
		var key K
		var value V
		keyField(c, &key)
		fields(&value, c)
		if c.err != nil {
			return
		}
		entries[key] = value
	}
}
