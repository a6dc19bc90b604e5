package strictyaml

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Line returns the line of a field such as "sites[2].height", for a fault that shows only after decoding.
// If the file leaves the field out, it is the line of the nearest field that holds it, or else zero.
func (d Document) Line(path string) (line int) {
	node := d.root
	for _, step := range strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		start, value := child(cmp.Or(node.Alias, node), step)
		if value == nil {
			break
		}
		line, node = start.Line, value
	}
	return line
}

// child returns where a field or a list's entry begins, and its value. Entries count from 1.
func child(node *yaml.Node, step string) (start, value *yaml.Node) {
	if node.Kind == yaml.SequenceNode {
		number, err := strconv.Atoi(step)
		if err != nil || number < 1 || number > len(node.Content) {
			return nil, nil
		}
		return node.Content[number-1], node.Content[number-1]
	}
	separators := strings.NewReplacer("-", "_", " ", "_")
	for pair := range slices.Chunk(node.Content, 2) {
		if strings.EqualFold(separators.Replace(pair[0].Value), step) {
			return pair[0], pair[1]
		}
	}
	return nil, nil
}
