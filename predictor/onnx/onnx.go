// Package onnx exports a model to ONNX. It is pure, and imports tcn and model.
//
// The few messages of onnx.proto that a graph needs are written with protowire, by their field
// numbers; the generated package would be several times the size of the predictor.
package onnx

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"eshop/predictor/model"
	"eshop/predictor/tcn"
)

const (
	irVersion, opset = 8, 17
	// floatType is TensorProto.FLOAT.
	floatType = 1
	// intsAttribute is AttributeProto.INTS.
	intsAttribute = 7
)

// Export returns a graph from "features" [ue, report, input] to "outputs" [ue, report, output] and
// to "tef" [ue, report, 1], in seconds. The metadata key "eshop.card" holds the model's card.
func Export(m *model.Model) ([]byte, error) {
	card, err := json.Marshal(m.Card)
	if err != nil {
		return nil, err
	}
	g := &graph{parameters: m.Parameters}
	swapLast := ints("perm", 0, 2, 1)
	last := tcn.Forward(m.Architecture, g, g.node("", "Transpose", []string{"features"}, swapLast))
	g.node("outputs", "Transpose", []string{last}, swapLast)

	pick := make([]float32, m.Outputs())
	pick[model.CountdownOutput] = m.Scale.Spread
	scaled := g.node("", "MatMul", []string{"outputs", g.constant("countdown.spread", pick, len(pick), 1)})
	seconds := g.node("", "Add", []string{scaled, g.constant("countdown.mean", []float32{m.Scale.Mean})})
	g.node("tef", "Clip", []string{seconds, g.constant("countdown.shortest", []float32{0}), g.constant("countdown.longest", []float32{m.Scale.Longest})})

	// The fields that are added here are the GraphProto's name, input and output.
	body := slices.Concat(g.fields, field(2, "eshop"),
		field(11, sequence("features", m.Architecture.Inputs)), field(12, sequence("outputs", m.Outputs())), field(12, sequence("tef", 1)))
	// ModelProto.ir_version, producer_name, graph, opset_import and metadata_props
	return slices.Concat(number(1, irVersion), field(2, "eshop"), field(7, body), field(8, number(2, opset)),
		field(14, slices.Concat(field(1, "eshop.card"), field(2, card)))), nil
}

// graph is tcn.Ops on the names of values, which are [ue][channel][report].
type graph struct {
	// fields holds the encoded node and initializer fields of a GraphProto.
	fields []byte
	nodes  int
	// parameters are those of the layers that are still to be applied.
	parameters []float32
}

func (g *graph) Apply(layer tcn.Layer, x string) string {
	weights := g.constant(layer.Name+".weight", g.parameters[:layer.Weights()], layer.Out, layer.In, layer.Kernel)
	biases := g.constant(layer.Name+".bias", g.parameters[layer.Weights():][:layer.Out], layer.Out)
	g.parameters = g.parameters[layer.Weights()+layer.Out:]
	return g.activate(g.node("", "Conv", []string{x, weights, biases}, ints("dilations", layer.Dilation), ints("pads", layer.Memory(), 0)), layer.ReLU)
}

func (g *graph) Add(a, b string, relu bool) string {
	return g.activate(g.node("", "Add", []string{a, b}), relu)
}

func (g *graph) activate(x string, relu bool) string {
	if relu {
		return g.node("", "Relu", []string{x})
	}
	return x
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

// ints is a NodeProto.attribute: its name, ints and type.
func ints(name string, values ...int) []byte {
	return field(5, slices.Concat(field(1, name), number(8, values...), number(20, intsAttribute)))
}

// sequence is a ValueInfoProto for floats of shape [ue, report, width].
func sequence(name string, width int) []byte {
	shape := slices.Concat(field(1, field(2, "ue")), field(1, field(2, "report")), field(1, number(1, width)))
	return slices.Concat(field(1, name), field(2, field(1, slices.Concat(number(1, floatType), field(2, shape)))))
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
