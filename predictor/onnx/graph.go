package onnx

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// floatType is TensorProto.FLOAT.
const floatType = 1

// These are AttributeProto's types.
const (
	intAttribute     = 2
	floatsAttribute  = 6
	intsAttribute    = 7
	stringsAttribute = 8
)

// graph is a GraphProto that is being written.
type graph struct {
	// fields holds its encoded nodes, initializers, inputs and outputs.
	fields []byte
	nodes  int
	// axes names the dimensions of any length that every input and output begins with.
	axes []string
}

func (g *graph) input(name string, width int) {
	g.fields = append(g.fields, field(11, g.valueInfo(name, width))...)
}

func (g *graph) output(name string, width int) {
	g.fields = append(g.fields, field(12, g.valueInfo(name, width))...)
}

// valueInfo is a ValueInfoProto for floats whose last dimension has that width.
func (g *graph) valueInfo(name string, width int) []byte {
	var shape []byte
	for _, axis := range g.axes {
		shape = append(shape, field(1, field(2, axis))...)
	}
	shape = append(shape, field(1, number(1, width))...)
	return slices.Concat(field(1, name), field(2, field(1, slices.Concat(number(1, floatType), field(2, shape)))))
}

// node adds a NodeProto, and returns its output's name: the given one, or else a new one.
func (g *graph) node(output, operator string, inputs []string, attributes ...[]byte) string {
	g.nodes++
	if output == "" {
		output = fmt.Sprint(operator, g.nodes)
	}
	var node []byte
	for _, input := range inputs {
		node = append(node, field(1, input)...)
	}
	g.fields = append(g.fields, field(1, slices.Concat(node, field(2, output), field(4, operator), slices.Concat(attributes...)))...)
	return output
}

// constant adds a TensorProto: its dims, data_type, name and raw_data.
func (g *graph) constant(name string, values []float32, shape ...int) string {
	raw, _ := binary.Append(nil, binary.LittleEndian, values) // Encoding floats cannot fail.
	g.fields = append(g.fields, field(5, slices.Concat(number(1, shape...), number(2, floatType), field(8, name), field(9, raw)))...)
	return name
}

// attribute is a NodeProto.attribute: its name, values and type.
func attribute(name string, kind int, values []byte) []byte {
	return field(5, slices.Concat(field(1, name), values, number(20, kind)))
}

func integer(name string, value int) []byte { return attribute(name, intAttribute, number(3, value)) }

func ints(name string, values ...int) []byte {
	return attribute(name, intsAttribute, number(8, values...))
}

func floats(name string, values ...float32) []byte {
	var encoded []byte
	for _, value := range values {
		encoded = protowire.AppendTag(encoded, 7, protowire.Fixed32Type)
		encoded = protowire.AppendFixed32(encoded, math.Float32bits(value))
	}
	return attribute(name, floatsAttribute, encoded)
}

func texts(name string, values ...string) []byte {
	var encoded []byte
	for _, value := range values {
		encoded = append(encoded, field(9, value)...)
	}
	return attribute(name, stringsAttribute, encoded)
}

func field[T string | []byte](tag protowire.Number, content T) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, tag, protowire.BytesType), []byte(content))
}

func number(tag protowire.Number, values ...int) (encoded []byte) {
	for _, value := range values {
		encoded = protowire.AppendVarint(protowire.AppendTag(encoded, tag, protowire.VarintType), uint64(value))
	}
	return encoded
}
