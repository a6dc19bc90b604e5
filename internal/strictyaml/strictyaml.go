// Package strictyaml reads a YAML file that a person wrote into a struct. Each error names the line,
// the field, and what it may hold. It is pure, and imports nothing of eshop.
//
// Beside `yaml:"name"`, a field may have these tags, whose values are separated by spaces:
//
//	range:"LOW HIGH"  bounds a number or duration, or each one in a list
//	oneof:"A B C"     lists its values
//	count:"LOW HIGH"  bounds a list's length
//	required:""       must be given
//	single:""         lets one value, or none, stand for a list
//
// An array of two is a span: one value, or the least and the most. Fields that the file leaves out keep
// their values, and a list replaces the one before it. Names and words may be in any case. A struct with
// a method Check() error is asked once its fields are set.
//
// A map tagged `yaml:",inline"` holds further fields of its struct. Its type's method Keys() []string names them.
package strictyaml

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxBytes is the largest file that is read.
const MaxBytes = 1 << 20

// These bound what aliases can make of a small file.
const (
	maxValues    = 1 << 20
	maxPathBytes = 1000
)

// Document is a parsed file.
type Document struct{ root *yaml.Node }

// Parse checks the file's syntax.
func Parse(text []byte) (Document, error) {
	if len(text) > MaxBytes {
		return Document{}, fmt.Errorf("it is larger than %d bytes", MaxBytes)
	}
	var first, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&first)
	if errors.Is(err, io.EOF) || err == nil && isNull(first.Content[0]) {
		return Document{}, errors.New("it is empty")
	} else if err != nil {
		return Document{}, errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
	}
	err = decoder.Decode(&second)
	if !errors.Is(err, io.EOF) && (err != nil || !isNull(second.Content[0])) {
		return Document{}, errors.New("it holds more than one document; remove the line with ---")
	}
	return Document{first.Content[0]}, nil
}

// Decode sets the fields of the struct that into points at.
func (d Document) Decode(into any) error {
	return new(walker).decode(d.root, reflect.ValueOf(into).Elem(), "", "")
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

type walker struct{ values int }

func (w *walker) decode(node *yaml.Node, into reflect.Value, path string, tag reflect.StructTag) error {
	w.values++
	if w.values > maxValues {
		return fmt.Errorf("it holds more than %d values", maxValues)
	} else if len(path) > maxPathBytes {
		return fault(node, "", "is nested too deeply")
	}
	node = cmp.Or(node.Alias, node)
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return w.decode(node, into.Elem(), path, tag)
	case reflect.Struct:
		return w.fields(node, into, path)
	case reflect.Slice:
		return w.list(node, into, path, tag)
	case reflect.Map:
		return w.table(node, into, path, tag)
	case reflect.Array:
		return w.span(node, into, path, tag)
	default:
		return scalar(node, into, path, tag)
	}
}

func fault(node *yaml.Node, path, format string, values ...any) error {
	return fmt.Errorf("line %d: %s %s", node.Line, cmp.Or(path, "the file"), fmt.Sprintf(format, values...))
}

func (w *walker) fields(node *yaml.Node, into reflect.Value, path string) error {
	var names []string
	fields, given := map[string]reflect.StructField{}, map[string]bool{}
	for field := range into.Type().Fields() {
		for _, name := range namesOf(field) {
			names, fields[name] = append(names, name), field
		}
	}
	if node.Kind != yaml.MappingNode && !isNull(node) {
		return fault(node, path, "must hold fields, as in %q; it may have %s", names[0]+": ...", strings.Join(names, ", "))
	}
	for pair := range slices.Chunk(node.Content, 2) {
		name := strings.ToLower(strings.NewReplacer("-", "_", " ", "_").Replace(pair[0].Value))
		field, known := fields[name]
		if !known {
			return fault(pair[0], path, "has no field %.40q; it may have %s", pair[0].Value, strings.Join(names, ", "))
		} else if given[name] {
			return fault(pair[0], path, "has %s twice", name)
		}
		given[name] = true
		if err := w.field(pair[1], into, field, name, strings.TrimPrefix(path+"."+name, ".")); err != nil {
			return err
		}
	}
	for _, name := range names {
		if _, required := fields[name].Tag.Lookup("required"); required && !given[name] {
			return fault(node, path, "needs %s", name)
		}
	}
	if checked, ok := into.Addr().Interface().(interface{ Check() error }); ok {
		if err := checked.Check(); err != nil {
			return fault(node, path, "%v", err)
		}
	}
	return nil
}

const inlineTag = ",inline"

// namesOf lists the keys that set a struct's field.
func namesOf(field reflect.StructField) []string {
	name := field.Tag.Get("yaml")
	switch name {
	case "":
		return nil
	case inlineTag:
		return reflect.Zero(field.Type).Interface().(interface{ Keys() []string }).Keys()
	}
	return []string{name}
}

// field sets a field of the struct, or one entry of an inline map.
func (w *walker) field(node *yaml.Node, owner reflect.Value, field reflect.StructField, name, path string) error {
	into := owner.FieldByIndex(field.Index)
	if field.Tag.Get("yaml") != inlineTag {
		return w.decode(node, into, path, field.Tag)
	}
	if into.IsNil() {
		into.Set(reflect.MakeMap(into.Type()))
	}
	value := reflect.New(into.Type().Elem()).Elem()
	err := w.decode(node, value, path, field.Tag)
	into.SetMapIndex(reflect.ValueOf(name), value)
	return err
}

// table reads a map from names of the user's own.
func (w *walker) table(node *yaml.Node, into reflect.Value, path string, tag reflect.StructTag) error {
	if node.Kind != yaml.MappingNode {
		return fault(node, path, "must hold names with their values, as in {name: value}")
	}
	into.Set(reflect.MakeMap(into.Type()))
	for pair := range slices.Chunk(node.Content, 2) {
		name, value := reflect.ValueOf(pair[0].Value), reflect.New(into.Type().Elem()).Elem()
		if into.MapIndex(name).IsValid() {
			return fault(pair[0], path, "has %.40s twice", name)
		}
		if err := w.decode(pair[1], value, fmt.Sprintf("%s.%.40s", path, name), tag); err != nil {
			return err
		}
		into.SetMapIndex(name, value)
	}
	return nil
}

func (w *walker) list(node *yaml.Node, into reflect.Value, path string, tag reflect.StructTag) error {
	var least, most int
	// Without the tag both bounds stay zero, so the list may have no entries.
	_, _ = fmt.Sscan(tag.Get("count"), &least, &most)
	_, single := tag.Lookup("single")
	if single && node.Kind == yaml.ScalarNode && node.Value == "" && least == 0 {
		into.SetZero()
		return nil
	} else if single && node.Kind != yaml.SequenceNode {
		into.Set(reflect.MakeSlice(into.Type(), 1, 1))
		return w.decode(node, into.Index(0), path, tag)
	}
	count := len(node.Content)
	if node.Kind != yaml.SequenceNode || count < least || count > most {
		return fault(node, path, "must be a list of %d to %d entries", least, most)
	}
	into.Set(reflect.MakeSlice(into.Type(), len(node.Content), len(node.Content)))
	for i, entry := range node.Content {
		if err := w.decode(entry, into.Index(i), fmt.Sprintf("%s[%d]", path, i+1), tag); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) span(node *yaml.Node, into reflect.Value, path string, tag reflect.StructTag) error {
	ends := node.Content
	if node.Kind == yaml.ScalarNode {
		ends = []*yaml.Node{node, node}
	}
	if node.Kind != yaml.MappingNode && len(ends) == 2 {
		err := cmp.Or(w.decode(ends[0], into.Index(0), path, tag), w.decode(ends[1], into.Index(1), path, tag))
		if err != nil || number(into.Index(0)) <= number(into.Index(1)) {
			return err
		}
	}
	return fault(node, path, "must be one value, or [least, most]")
}
