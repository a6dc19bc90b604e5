package parquetfile

import (
	"bytes"
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
)

// The library hands on a damaged page as it finds it. These checks let readers index its parts safely.

func (p *Pages) check(page parquet.Page) error {
	entries, present := int(page.NumValues()), int(page.NumValues()-page.NumNulls())
	if p.leaf.MaxRepetitionLevel() > 0 && len(page.RepetitionLevels()) != entries {
		return errors.New("a page's repetition levels do not match its values")
	}
	level, defined := p.leaf.MaxDefinitionLevel(), page.DefinitionLevels()
	if level > 0 && (len(defined) != entries || bytes.Count(defined, []byte{byte(level)}) != present) {
		return errors.New("a page's definition levels do not match its values")
	}
	if present == 0 {
		return nil
	}
	data := page.Data()
	if !holds(data, present) {
		return errors.New("a page does not hold as many values as it says")
	}
	dictionary := page.Dictionary()
	if dictionary == nil {
		return nil
	}
	if dictionary != p.checked && !holds(dictionary.Page().Data(), dictionary.Len()) {
		return errors.New("a dictionary does not hold as many values as it says")
	}
	p.checked = dictionary
	if !areBelow(data.Int32(), dictionary.Len()) {
		return errors.New("a value is not in its dictionary")
	}
	return nil
}

// holds reports whether the data is that many values.
func holds(data encoding.Values, count int) bool {
	raw, offsets := data.Data()
	switch data.Kind() {
	case encoding.Boolean:
		return 8*len(raw) >= count
	case encoding.Int32, encoding.Float:
		return len(raw) == 4*count
	case encoding.Int64, encoding.Double:
		return len(raw) == 8*count
	case encoding.Int96:
		return len(raw) == 12*count
	case encoding.FixedLenByteArray:
		_, size := data.FixedLenByteArray()
		return len(raw) == size*count
	case encoding.ByteArray:
		return len(offsets) == count+1 && slices.IsSorted(offsets) && int(offsets[count]) <= len(raw)
	default:
		return false
	}
}

// areBelow takes eight indices at a step, because it sees nearly every value of a file.
func areBelow(indices []int32, limit int) bool {
	// The sign bit is set in a negative index, and in its distance from the last entry if it lies beyond that.
	last, signs := int32(limit-1), int32(0)
	for ; len(indices) >= 8; indices = indices[8:] {
		// No index is greater than all of them ORed together, so that settles most steps.
		all := indices[0] | indices[1] | indices[2] | indices[3] | indices[4] | indices[5] | indices[6] | indices[7]
		if uint32(all) >= uint32(limit) {
			for _, index := range indices[:8] {
				signs |= index | (last - index)
			}
		}
	}
	for _, index := range indices {
		signs |= index | (last - index)
	}
	return signs >= 0
}
