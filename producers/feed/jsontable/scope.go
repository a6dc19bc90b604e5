package jsontable

import (
	"slices"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"
	"github.com/valyala/fastjson"

	"eshop/producers/feed/input"
	"eshop/producers/feed/jq"
	"eshop/producers/feed/table"
)

// Scope is one level of a JSON document: a report, a cell or a beam.
type Scope struct {
	parent   *Scope
	children []*Scope
	// each leads from the parent's item to this scope's items, list by list. If it is empty, the item is the same.
	each   []*lookup
	fields lookup
	// keyed is set if the scope's items are the entries of an object.
	keyed bool
}

// keys lists the nameKeys that are looked for in the scope's items.
func (s *Scope) keys() (keys []string) {
	for _, f := range s.fields.fields {
		keys = append(keys, f.key)
	}
	for _, child := range s.children {
		if len(child.each) == 0 {
			keys = append(keys, child.keys()...)
		} else {
			keys = append(keys, child.each[0].fields[0].key)
		}
	}
	return keys
}

// field is a value that a mapping names.
type field struct {
	name string
	// key is the name's table.NameKey, if it is a plain name.
	key  string
	code *gojq.Code
	// level is set for a value that goes into one row only. If it is a list, each entry makes a row.
	level        bool
	isLocal      bool // It is never taken from an object around its own.
	holdsNumbers bool
	seen         bool
	value        *fastjson.Value
	// text is the value of a name that stands for something other than a value in the document.
	text string
	// list holds the entries that are the field's values in turn.
	list []*fastjson.Value
	// added and addedText are the field's value in the last row.
	added     *fastjson.Value
	addedText string
}

// lookup finds some fields in an item, in one pass over its keys. A name may reach into
// objects within it, so servingCell.rsrp and "serving cell rsrp" are the same.
type lookup struct {
	fields []*field
	// seen are the fields that some item has had. The others need no work, and most of eshop's own stay among them.
	seen []*field
	// computed are the fields that are no key of an item.
	computed []*field
	root     keyNode
	// onNewKey, if set, is told of each key of the items when it first turns up, and reports whether that is unknown.
	onNewKey func(key string) (isUnknown bool)
	// unknown is such a key that has a value in the item in hand.
	unknown string
}

// keyNode remembers what a path of keys has led to.
type keyNode struct {
	prefix     string
	unknownKey string // It is set if no column has the key.
	matches    []*field
	deeper     bool
	children   map[string]*keyNode
	key        string
	// first is the child that came first the last time, and next the sibling that followed this one. Documents keep
	// their keys in one order, so these spare most lookups.
	first, next *keyNode
}

func (l *lookup) add(name string) (*field, error) {
	f := &field{name: name}
	var err error
	if jq.IsExpression(name) {
		f.code, err = jq.Compile(name)
	} else {
		_, isSpecial := (input.File{}).Value(name)
		if !isSpecial && name != table.IndexName && name != table.KeyName && name != table.ValueName {
			f.key = table.NameKey(name)
		}
	}
	l.fields = append(l.fields, f)
	if f.key == "" {
		l.computed = append(l.computed, f)
	}
	return f, err
}

func (l *lookup) see(f *field) {
	if !f.seen {
		f.seen, l.seen = true, append(l.seen, f)
	}
}

// item is one entry of a list, or of an object.
type item struct {
	value *fastjson.Value
	index int
	key   string
}

// fill sets the fields that the item has, and leaves the others as they are. An object around the
// fields' own item gives only those that have plain names.
func (l *lookup) fill(it item, from input.File, isOwn bool) error {
	l.visit(&l.root, it.value, false)
	if !isOwn {
		return nil
	}
	wanted := l.computed
	if len(from.Partitions) > 0 {
		wanted = l.fields
	}
	var stream any
	for _, f := range wanted {
		switch {
		case f.key != "":
			value, isPartition := from.Partition(f.key)
			if !isPartition {
				continue
			}
			f.text = value // If the document has a value of its own, that wins over the partition's.
		case f.name == table.IndexName:
			f.text = strconv.Itoa(it.index)
		case f.name == table.KeyName:
			f.text = it.key
		case f.name == table.ValueName:
			f.value = it.value
		case f.code == nil:
			f.text, _ = from.Value(f.name)
		default:
			if stream == nil {
				stream = jq.Plain(it.value)
			}
			results, err := jq.Evaluate(f.code, stream, 1)
			if err != nil {
				return err
			} else if len(results) > 0 {
				f.value = results[0]
			}
		}
		l.see(f)
	}
	return nil
}

// inherit takes the fields that a cell or a beam lacks from the nearest object around it. It takes no level,
// which would be another cell's.
func (s *Scope) inherit(around []*fastjson.Value) {
	if len(s.children) == 0 && !slices.ContainsFunc(s.fields.seen, func(f *field) bool { return f.level && f.value != nil }) {
		return
	}
	for i := len(around) - 1; i >= 0 && slices.ContainsFunc(s.fields.fields, (*field).inherits); i-- {
		s.fields.visit(&s.fields.root, around[i], true)
	}
}

func (f *field) inherits() bool { return f.value == nil && f.key != "" && !f.level && !f.isLocal }

func (l *lookup) visit(node *keyNode, value *fastjson.Value, isAround bool) {
	expected := &node.first
	value.GetObject().Visit(func(key []byte, entry *fastjson.Value) {
		child := *expected
		if child == nil || child.key != string(key) {
			child = node.children[string(key)]
		}
		if child == nil {
			child = l.learn(node, string(key))
			if l.onNewKey != nil && node == &l.root && !isAround && l.onNewKey(string(key)) {
				child.unknownKey = string(key)
			}
		}
		*expected = child
		expected = &child.next
		if child.unknownKey != "" && entry.Type() != fastjson.TypeNull {
			l.unknown = child.unknownKey
		}
		for _, f := range child.matches {
			if !isAround || f.inherits() {
				f.value = entry
				l.see(f)
			}
		}
		if child.deeper {
			l.visit(child, entry, isAround)
		}
	})
}

func (l *lookup) learn(node *keyNode, key string) *keyNode {
	const remembered = 1 << 12
	own := table.NameKey(key)
	child := &keyNode{key: key, prefix: node.prefix + own + " "}
	for _, f := range l.fields {
		rest, ok := strings.CutPrefix(f.key+" ", child.prefix)
		if ok && own != "" && rest == "" {
			child.matches = append(child.matches, f)
		} else if ok && own != "" {
			child.deeper = true
		}
	}
	if node.children == nil || len(node.children) == remembered {
		node.children, node.first = map[string]*keyNode{}, nil
	}
	node.children[key] = child
	return child
}

// dropLevels follows each row, as a level goes into one row only.
func (l *lookup) dropLevels() {
	for _, f := range l.seen {
		if f.level {
			f.value = nil
		}
	}
}

func (l *lookup) clear() {
	l.unknown = ""
	for _, f := range l.seen {
		f.value, f.text = nil, ""
	}
}

// items returns what a step of each leads to, and false if the parent has no such field.
func (l *lookup) items(parent item, keyed bool) (items []item, found bool, err error) {
	list := l.fields[0]
	var values []*fastjson.Value
	list.value = nil
	if list.code != nil {
		values, err = jq.Evaluate(list.code, jq.Plain(parent.value), MaxDocumentRows+1)
	} else {
		err = l.fill(parent, input.File{}, true)
		if list.value == nil {
			return nil, false, err
		}
		values = append(values, list.value)
	}
	l.see(list)
	for _, value := range values {
		kind := value.Type()
		switch {
		case kind == fastjson.TypeArray:
			for _, entry := range value.GetArray() {
				items = append(items, item{value: entry, index: len(items)})
			}
		case kind == fastjson.TypeObject && keyed:
			value.GetObject().Visit(func(key []byte, entry *fastjson.Value) { items = append(items, item{entry, len(items), string(key)}) })
		case kind != fastjson.TypeNull:
			// Converters from XML write a list of one entry as the entry alone.
			items = append(items, item{value: value, index: len(items)})
		}
	}
	return items, true, err
}
