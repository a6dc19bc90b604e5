package jsontable

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"eshop/producers/feed/reject"
	"eshop/producers/feed/table"
)

// MaxDocumentRows bounds the levels in one document.
const MaxDocumentRows = 1 << 20

// Table lays documents out as rows: for each report, one for itself, then one for each of its cells and beams.
type Table struct {
	next   Documents
	keys   []string
	report *Scope
	// fields holds the field at each position.
	fields []*field
	parser fastjson.Parser
	// Arena is where documents may make their values. Each read frees it.
	Arena fastjson.Arena
	// found holds the paths of the values in the first documents.
	found   map[string]bool
	sampled int

	// Most feeds use few of eshop's optional fields, so a column costs nothing for each row until a document has had its field.
	columns, dormant []table.Binding
	// active holds the positions of the fields that have been seen.
	active   []int
	hasBegun bool

	chunk table.Chunk
	// documents holds the document that each row came from.
	documents []*Document
	// unknownKeys holds, for each row, an unknown key of its report, if there is one.
	unknownKeys       []string
	current, lettered *Document
	// around holds the objects that contain the current item, the outermost first.
	around []*fastjson.Value
	// inReport is set once the current report's first row has been added.
	inReport bool
	// firstRow is the first row of the current document.
	firstRow int
	// isSound is set if the last row was not broken.
	isSound bool
	texts   []string
	// same says of each field whether the row before had the same value.
	same []bool
	// text is the buffer that texts point into.
	text []byte
}

// New finds the reports in the lists that each names. The keys serve as its header.
func New(next Documents, each, keys []string) *Table {
	t := &Table{next: next, keys: keys, found: map[string]bool{}}
	t.report = t.newScope(nil, each)
	return t
}

// AddScope adds the cells of a report, for a nil parent, or the beams of a cell. Its names must have passed the mapping's Check.
func (t *Table) AddScope(parent *Scope, each []string) *Scope {
	return t.newScope(cmp.Or(parent, t.report), each)
}

func (t *Table) newScope(parent *Scope, each []string) *Scope {
	s := &Scope{parent: parent}
	for _, name := range each {
		step := new(lookup)
		_, _ = step.add(name)
		s.each = append(s.each, step)
	}
	if parent != nil {
		parent.children = append(parent.children, s)
	}
	return s
}

// Header implements table.Table.
func (t *Table) Header() []string { return t.keys }

// Find implements table.Table. It takes any name, as a document may have it. See unseen.
func (t *Table) Find(name string) (int, error) { return t.FindIn(nil, name) }

// FindIn is find within a cell or a beam, or for nil within the report.
func (t *Table) FindIn(within *Scope, name string) (int, error) {
	if within == nil {
		within = t.report
	}
	index := slices.IndexFunc(within.fields.fields, func(f *field) bool { return f.name == name })
	if index >= 0 {
		return slices.Index(t.fields, within.fields.fields[index]), nil
	}
	f, err := within.fields.add(name)
	within.keyed = within.keyed || name == table.KeyName
	t.fields = append(t.fields, f)
	t.texts = append(t.texts, "")
	t.same = append(t.same, false)
	return len(t.fields) - 1, err
}

// Unseen names the first step to a field, or the field, that no document has had. It is empty if all were.
func (t *Table) Unseen(within *Scope, position int) string {
	var path []*field
	for s := within; s != nil && s != t.report; s = s.parent {
		for _, step := range slices.Backward(s.each) {
			path = append(path, step.fields[0])
		}
	}
	for _, step := range slices.Backward(t.report.each) {
		path = append(path, step.fields[0])
	}
	for _, f := range slices.Backward(append([]*field{t.fields[position]}, path...)) {
		if !f.seen {
			return f.name
		}
	}
	return ""
}

// MarkLevel makes a field go into one row only. As a list, it makes a row for each entry.
func (t *Table) MarkLevel(position int) { t.fields[position].level = true }

// MarkLocal keeps a field from being taken from an object around its own.
func (t *Table) MarkLocal(position int) { t.fields[position].isLocal = true }

// MarkNumbers lets a field hold an object of numbers. Its column must be one of table.Number lists.
func (t *Table) MarkNumbers(position int) { t.fields[position].holdsNumbers = true }

// WatchUnknown tells of each key of a report or a cell that no column has, when it first turns up. It follows the last find.
// A key counts as unknown only if tell agrees.
func (t *Table) WatchUnknown(tell func(key string) (isUnknown bool)) {
	for _, s := range append([]*Scope{t.report}, t.report.children...) {
		known := s.keys()
		s.fields.onNewKey = func(key string) bool {
			return !slices.Contains(known, table.NameKey(key)) && tell(key)
		}
	}
}

// UnknownKey returns an unknown key that has a value in the row's own record, or "" if there is none.
func (t *Table) UnknownKey(row int) string { return t.unknownKeys[row] }

// SeenFields counts the fields that some document has had.
func (t *Table) SeenFields() int { return len(t.active) }

// HasDocuments reports whether any document so far has had a value.
func (t *Table) HasDocuments() bool { return len(t.found) > 0 }

// Paths lists where the first documents have values.
func (t *Table) Paths() []string { return slices.Sorted(maps.Keys(t.found)) }

// Read implements table.Table.
func (t *Table) Read(columns []table.Binding) (*table.Chunk, error) {
	if !t.hasBegun {
		t.hasBegun, t.dormant = true, slices.Clone(columns)
	}
	t.Arena.Reset()
	t.chunk.Reset(t.columns)
	t.documents, t.unknownKeys = t.documents[:0], t.unknownKeys[:0]
	for size := 0; t.chunk.Size() < table.ChunkRows && size < table.ChunkBytes; size += len(t.current.Text) {
		next, err := t.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		t.current, t.firstRow, t.inReport = &next, t.chunk.Rows, false
		if next.Record != nil {
			t.chunk.Resent = append(t.chunk.Resent, table.ResentRecord{Record: next.Record, Line: next.Origin.Line, IsHashed: next.IsHashed})
		} else if err := t.addDocument(); err != nil {
			t.addRow(err)
		} else if t.chunk.Rows == t.firstRow {
			t.chunk.Filtered++
		}
	}
	for _, column := range t.dormant {
		column.FillNulls(t.chunk.Rows)
	}
	return &t.chunk, nil
}

// activate starts to fill the columns whose fields have now been seen.
func (t *Table) activate() {
	seen := 0
	for _, f := range t.fields {
		if f.seen {
			seen++
		}
	}
	if seen == len(t.active) {
		return
	}
	t.active = t.active[:0]
	for position, f := range t.fields {
		if f.seen {
			t.active = append(t.active, position)
		}
	}
	t.dormant = slices.DeleteFunc(t.dormant, func(column table.Binding) bool {
		isSeen := t.fields[column.Position()].seen
		if isSeen {
			column.Activate(t.chunk.Rows)
			t.columns = append(t.columns, column)
		}
		return isSeen
	})
}

func (t *Table) addDocument() error {
	const sampled = 20
	value := t.current.Value
	var err error
	if value == nil {
		value, err = Parse(&t.parser, t.current.Text)
	}
	if err != nil {
		if strings.Contains(err.Error(), "too big depth") {
			return reject.Errorf("past a limit", "the JSON is nested more than %d deep", fastjson.MaxDepth)
		}
		return reject.Errorf("not JSON", "not a whole JSON value")
	}
	if t.sampled < sampled {
		t.sampled++
		listPaths(value, "", t.found)
	}
	values := value.GetArray()
	if value.Type() != fastjson.TypeArray {
		values = []*fastjson.Value{value}
	}
	for _, value := range values {
		if value.Type() != fastjson.TypeObject {
			return reject.Errorf("not JSON", "not a JSON object")
		}
		t.report.fields.clear()
		if err := t.descend(t.report, 0, item{value: value}); err != nil {
			return err
		}
	}
	return nil
}

// descend follows a scope's lists from the one numbered step.
func (t *Table) descend(s *Scope, step int, it item) error {
	// A report takes whatever it lacks from the objects around it. For a cell or a beam, see inherit.
	if step == len(s.each) || s == t.report {
		if err := s.fields.fill(it, t.current.Source, step == len(s.each)); err != nil {
			return err
		}
	}
	if step == len(s.each) {
		if s != t.report {
			s.inherit(t.around)
		}
		return t.addItem(s, it)
	}
	items, found, err := s.each[step].items(it, s.keyed && step == len(s.each)-1)
	if !found && err == nil && s == t.report {
		err = reject.Errorf("no value", "it has no field %q", s.each[step].fields[0].name)
	}
	type saved struct {
		value *fastjson.Value
		text  string
	}
	outer := make([]saved, 0, 8)
	for _, f := range s.fields.fields {
		outer = append(outer, saved{f.value, f.text})
	}
	t.around = append(t.around, it.value)
	for i := 0; i < len(items) && err == nil; i++ {
		err = t.descend(s, step+1, items[i])
		for i, f := range s.fields.fields {
			f.value, f.text = outer[i].value, outer[i].text
		}
	}
	t.around = t.around[:len(t.around)-1]
	return err
}

// addItem adds the rows of a report, a cell or a beam, whose fields are set.
func (t *Table) addItem(s *Scope, it item) error {
	err := t.addOwnRows(s)
	for i := 0; i < len(s.children) && err == nil; i++ {
		err = t.descend(s.children[i], 0, it)
		s.children[i].fields.clear()
	}
	if s == t.report {
		if err != nil && t.chunk.Rows-t.firstRow <= MaxDocumentRows {
			t.addRow(err)
			err = nil // The document's other reports may be sound, so the reading goes on.
		}
		t.inReport = false
	}
	return err
}
