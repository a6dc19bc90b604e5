package table

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
)

// FlatHeader is the columns of a CSV or Parquet file.
type FlatHeader struct {
	Names []string
	// positions maps a column's NameKey to its position.
	positions map[string]int
	// repeats maps a column's position to that of the next column with the same name.
	repeats map[int]int
}

// NewFlatHeader numbers the repeats of a name as pandas does: PCI, PCI.1, PCI.2.
func NewFlatHeader(written []string) FlatHeader {
	h, numbers := FlatHeader{slices.Clone(written), map[string]int{}, map[int]int{}}, map[int]int{}
	for i, name := range slices.Backward(written) {
		h.positions[NameKey(name)] = i
	}
	for i, name := range written {
		first := h.positions[NameKey(name)]
		if first == i || NameKey(name) == "" {
			continue
		} else if numbers[first] == 0 {
			h.repeats[first] = i
		}
		for taken := true; taken; _, taken = h.positions[NameKey(h.Names[i])] {
			numbers[first]++
			h.Names[i] = fmt.Sprint(name, ".", numbers[first])
		}
		h.positions[NameKey(h.Names[i])] = i
	}
	return h
}

// UnreadRepeat finds a column that is read while the next of its name is not.
func (h *FlatHeader) UnreadRepeat(columns []Binding) (first, repeat string) {
	for _, column := range columns {
		if next, twice := h.repeats[column.Position()]; twice && !IsRead(columns, next) {
			return h.Names[column.Position()], h.Names[next]
		}
	}
	return "", ""
}

// IsRead reports whether one of the columns has that position.
func IsRead(columns []Binding, position int) bool {
	return slices.ContainsFunc(columns, func(column Binding) bool { return column.Position() == position })
}

// MaxColumns is a spreadsheet's limit.
const MaxColumns = 1 << 14

// Header implements Table.
func (h *FlatHeader) Header() []string { return h.Names }

// Find implements Table.
func (h *FlatHeader) Find(name string) (int, error) {
	if len(h.Names) > MaxColumns {
		return 0, fmt.Errorf("it has more than the limit of %d columns", MaxColumns)
	}
	if position, found := h.positions[NameKey(name)]; found {
		return position, nil
	}
	return -1, nil
}

// Object is a row as JSON, with its keys in the header's order.
func (h *FlatHeader) Object(values []string) json.RawMessage {
	text := []byte{'{'}
	for i, name := range h.Names {
		pair, _ := json.Marshal(map[string]string{name: values[i]}) // Text always marshals.
		text = append(append(text, pair[1:len(pair)-1]...), ',')
	}
	return append(bytes.TrimSuffix(text, []byte{','}), '}')
}
