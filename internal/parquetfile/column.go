package parquetfile

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"eshop/internal/idmap"
	"eshop/schemas"
)

// Column collects one leaf's entries for the row group in hand. Each method adds entries at a repetition
// level: 0 begins a row, and n a further item of the nth list on the leaf's path.
type Column struct {
	leaf *parquet.Column
	// deepest and present are the leaf's greatest repetition and definition levels.
	deepest, present         byte
	repetitions, definitions runs
	entries, nulls           int

	// Numbers are a byte each for as long as all fit one, as beams and whole dB do, and otherwise plain.
	codes, plain []byte
	// Texts are always in a dictionary.
	words   []string
	numbers idmap.Map[int32]
	indices []int32
}

// runs is levels in Parquet's RLE encoding.
type runs struct {
	data  []byte
	level byte
	count int
}

func (r *runs) add(level byte, count int) {
	if level != r.level {
		r.end()
		r.level = level
	}
	r.count += count
}

// shared returns the levels so far without copying them. Adding to either leaves the other as it is.
func (r *runs) shared() runs {
	r.end()
	return runs{data: slices.Clip(r.data)}
}

func (r *runs) end() {
	const oneByte = 1 << 6 // Most runs are shorter, and their header needs no loop.
	switch {
	case r.count >= oneByte:
		r.data = append(binary.AppendUvarint(r.data, uint64(r.count)<<1), r.level)
	case r.count > 0:
		r.data = append(r.data, byte(r.count<<1), r.level)
	}
	r.count = 0
}

func (c *Column) enter(repetition, definition byte, count int) {
	c.entries += count
	if c.present > 0 {
		c.definitions.add(definition, count)
	}
	if c.deepest > 0 {
		c.repetitions.add(repetition, 1)
		if count > 1 {
			c.repetitions.add(c.deepest, count-1)
		}
	}
}

// Null adds a missing value, or an innermost list that is empty and cannot hold NULLs.
func (c *Column) Null(repetition byte) { c.Missing(repetition, c.present-1) }

// Absent adds a row whose outermost list is empty, or whose outermost field is NULL.
func (c *Column) Absent() { c.Missing(0, 0) }

// Missing adds an entry without a value. The definition level counts the lists and optional fields on its path that do exist.
func (c *Column) Missing(repetition, definition byte) {
	c.enter(repetition, definition, 1)
	c.nulls++
}

// Text adds one. Where the column is optional, the empty text is NULL.
func (c *Column) Text(repetition byte, text string) {
	if text == "" && c.leaf.Optional() {
		c.Null(repetition)
		return
	}
	c.enter(repetition, c.present, 1)
	number, known := c.numbers.Get(text)
	if !known {
		number = int32(len(c.words))
		// The text is copied, as it may be a part of something large that should not be kept alive.
		text = strings.Clone(text)
		c.words = append(c.words, text)
		c.numbers.Put(text, number)
	}
	c.indices = append(c.indices, number)
}

// Int64 adds a number, or a timestamp.
func (c *Column) Int64(repetition byte, value int64) {
	c.enter(repetition, c.present, 1)
	c.plain = binary.LittleEndian.AppendUint64(c.plain, uint64(value))
}

// Double adds one that is not NaN, which Parquet's statistics cannot hold.
func (c *Column) Double(repetition byte, value float64) {
	c.Int64(repetition, int64(math.Float64bits(value)))
}

// Bool adds one.
func (c *Column) Bool(repetition byte, value bool) {
	c.setBit(c.entries-c.nulls, value)
	c.enter(repetition, c.present, 1)
}

// setBit stores the next value of a column of flags, which has that number.
func (c *Column) setBit(number int, value bool) {
	bit := number % 8
	if bit == 0 {
		c.plain = append(c.plain, 0)
	}
	if value {
		c.plain[len(c.plain)-1] |= 1 << bit
	}
}

// Beams adds one index from 0 to 255, or a list of them; or with none, what Null does.
func (c *Column) Beams(repetition byte, beams ...int32) {
	if len(beams) == 0 {
		c.Null(repetition)
		return
	}
	c.enter(repetition, c.present, len(beams))
	c.codes = schemas.AppendBeams(c.codes, beams)
}

// Floats is like Beams, for any numbers but NaN.
func (c *Column) Floats(repetition byte, values ...float32) {
	if len(values) == 0 {
		c.Null(repetition)
		return
	}
	c.enter(repetition, c.present, len(values))
	if len(c.plain) == 0 {
		var areWhole bool
		c.codes, areWhole = schemas.AppendWholeLevels(c.codes, values)
		if areWhole {
			return
		}
		for _, code := range c.codes {
			c.plain = c.appendMeaning(c.plain, code)
		}
		c.codes = c.codes[:0]
	}
	for _, value := range values {
		c.plain = binary.LittleEndian.AppendUint32(c.plain, math.Float32bits(value))
	}
}

// FloatOrNull adds NULL for 0.
func (c *Column) FloatOrNull(repetition byte, value float32) {
	c.OptionalFloat(repetition, value, value != 0)
}

// OptionalFloat adds the value if there is one, and otherwise NULL.
func (c *Column) OptionalFloat(repetition byte, value float32, hasValue bool) {
	if hasValue {
		c.Floats(repetition, value)
	} else {
		c.Null(repetition)
	}
}

// OptionalBool adds NULL for nil.
func (c *Column) OptionalBool(repetition byte, value *bool) {
	if value != nil {
		c.Bool(repetition, *value)
	} else {
		c.Null(repetition)
	}
}

func (c *Column) appendMeaning(to []byte, code byte) []byte {
	if c.leaf.Type().Kind() == parquet.Float {
		return binary.LittleEndian.AppendUint32(to, math.Float32bits(schemas.WholeLevel(code)))
	}
	return binary.LittleEndian.AppendUint32(to, uint32(code))
}

func (c *Column) clear() {
	c.repetitions.data, c.definitions.data, c.entries, c.nulls = c.repetitions.data[:0], c.definitions.data[:0], 0, 0
	c.codes, c.plain, c.words, c.indices = c.codes[:0], c.plain[:0], c.words[:0], c.indices[:0]
	c.numbers.Clear()
}
