package jsontable

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/valyala/fastjson"

	"eshop/producers/feed/reject"
	"eshop/producers/feed/table"
)

// addOwnRows adds one row, or where levels are lists, one for each entry of all the scope's lists.
func (t *Table) addOwnRows(s *Scope) error {
	t.activate()
	rows, hasLevel, hasLists := 1, s == t.report, false
	for _, f := range s.fields.seen {
		hasLevel = hasLevel || f.level && f.value != nil
		if f.level && f.value.GetArray() != nil {
			rows, hasLists = len(f.value.GetArray()), true
		}
	}
	for _, f := range s.fields.seen {
		f.list = nil
		if hasLists && f.value != nil && f.value.Type() == fastjson.TypeArray {
			f.list = f.value.GetArray()
			if len(f.list) != rows {
				return reject.Errorf("lists of unequal length", "%q has %d entries, beside %d levels", f.name, len(f.list), rows)
			}
		}
	}
	for row := range rows {
		// From the third row on, only the lists' entries differ from the row before.
		if row == 2 && t.addEntries(s, row, rows) {
			break
		}
		for _, f := range s.fields.seen {
			if f.list != nil {
				f.value = f.list[row]
			} else if hasLists && f.name == table.IndexName {
				f.text = strconv.Itoa(row)
			}
		}
		if t.chunk.Rows-t.firstRow > MaxDocumentRows {
			return reject.Errorf("past a limit", "a document has more than %d levels", MaxDocumentRows)
		}
		if hasLevel || len(s.children) == 0 && len(s.each) > 0 {
			t.addRow(nil)
		}
		s.fields.dropLevels()
	}
	return nil
}

// addEntries adds the rows of a scope's lists from first up to end, column by column, which is much faster than row by row.
// It does nothing, and reports false, unless all of those rows are sound.
func (t *Table) addEntries(s *Scope, first, end int) bool {
	count := end - first
	hasNested := slices.ContainsFunc(s.fields.seen, func(f *field) bool { return slices.ContainsFunc(f.list, isNested) })
	if !t.isSound || hasNested || t.chunk.Rows-t.firstRow+count > MaxDocumentRows {
		return false
	}
	for _, column := range t.columns {
		position := column.Position()
		f := t.fields[position]
		isIndex := f.name == table.IndexName
		if f.list == nil && !isIndex || !slices.Contains(s.fields.seen, f) {
			column.Repeat(count)
			continue
		}
		for row := first; row < end; row++ {
			if isIndex {
				f.text = strconv.Itoa(row)
				t.texts[position] = f.text
			} else {
				f.value = f.list[row]
				t.texts[position], _ = t.spell(f) // Only a nested value can fail.
			}
			column.AppendText(t.texts[position])
		}
		f.added, f.addedText = f.value, f.text
	}
	s.fields.dropLevels()
	for range count {
		t.noteRow(nil)
	}
	return true
}

// addRow converts only the fields that differ from the row before. For a beam, that is two of them.
func (t *Table) addRow(broken error) {
	followsSound := t.inReport && t.isSound
	for _, i := range t.active {
		f := t.fields[i]
		t.same[i] = followsSound && f.value == f.added && f.text == f.addedText
		if t.same[i] {
			continue
		}
		f.added, f.addedText, t.texts[i] = f.value, f.text, f.text
		if f.value != nil && broken == nil {
			t.texts[i], broken = t.spell(f)
			if broken != nil {
				broken = fmt.Errorf("column %q: %w", f.name, broken)
			}
		}
	}
	t.isSound = broken == nil
	if t.isSound {
		for _, column := range t.columns {
			position := column.Position()
			f := t.fields[position]
			switch {
			case t.same[position]:
				column.Repeat(1)
			case f.holdsNumbers && isNested(f.value):
				column.(*table.Column[[]table.Number]).Append(Numbers(f.value))
			default:
				column.AppendText(t.texts[position])
			}
		}
	} else {
		for _, column := range t.columns {
			column.AppendText("")
		}
	}
	t.noteRow(broken)
}

// noteRow counts the row that the columns have been given, and records where it belongs.
func (t *Table) noteRow(broken error) {
	t.chunk.Add(t.current.Origin.Line, broken)
	t.chunk.Continued = append(t.chunk.Continued, t.inReport)
	t.documents = append(t.documents, t.current)
	t.unknownKeys = append(t.unknownKeys, t.report.fields.unknown)
	t.inReport = true
}

// spell gives a value as a CSV file would have it. The text stays as it is, as columns may keep it.
func (t *Table) spell(f *field) (string, error) {
	value := f.value
	if cap(t.text)-len(t.text) < 1<<10 {
		t.text = make([]byte, 0, 1<<14)
	}
	start := len(t.text)
	switch value.Type() {
	case fastjson.TypeNull:
	case fastjson.TypeString:
		t.text = append(t.text, value.GetStringBytes()...)
	case fastjson.TypeArray, fastjson.TypeObject:
		isEmptyList := value.Type() == fastjson.TypeArray && len(value.GetArray()) == 0
		if !isEmptyList && !f.holdsNumbers {
			return "", reject.Errorf("bad value", "it holds a list or an object, not one value")
		}
	default:
		// pandas writes the id 101 as 101.0 in a column with gaps.
		t.text = value.MarshalTo(t.text)
		return strings.TrimSuffix(t.textFrom(start), ".0"), nil
	}
	return t.textFrom(start), nil
}

func (t *Table) textFrom(start int) string {
	return unsafe.String(unsafe.SliceData(t.text[start:]), len(t.text)-start)
}
