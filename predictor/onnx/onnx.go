// Package onnx exports a model to ONNX. It is pure, and imports tcn, trees and model.
//
// The few messages of onnx.proto that a graph needs are written with protowire, by their field
// numbers; the generated package would be several times the size of the predictor.
package onnx

import (
	"encoding/json"
	"slices"

	"eshop/predictor/model"
)

const irVersion, opset = 8, 17

// Export returns a graph from "features" to the model's outputs and to "tef", in seconds. See tcnGraph and
// forestGraph for their shapes. The metadata key "eshop.card" holds the model's card.
func Export(m *model.Model) ([]byte, error) {
	card, err := json.Marshal(m.Card)
	if err != nil {
		return nil, err
	}
	// Each is a ModelProto.opset_import, with its domain and version.
	opsets := field(8, number(2, opset))
	build := tcnGraph
	if m.Forest != nil {
		build = forestGraph
		opsets = slices.Concat(opsets, field(8, slices.Concat(field(1, treeDomain), number(2, treeOpset))))
	}
	// The field that is added here is the GraphProto's name.
	body := slices.Concat(build(m).fields, field(2, "eshop"))
	// The others are ModelProto's ir_version, producer_name, graph and metadata_props.
	return slices.Concat(number(1, irVersion), field(2, "eshop"), field(7, body), opsets,
		field(14, slices.Concat(field(1, "eshop.card"), field(2, card)))), nil
}

// outputSeconds adds the output "tef", which is what Scale.Seconds makes of the countdown.
func (g *graph) outputSeconds(countdown string, scale model.Scale) {
	scaled := g.node("", "Mul", []string{countdown, g.constant("countdown.spread", []float32{scale.Spread})})
	seconds := g.node("", "Add", []string{scaled, g.constant("countdown.mean", []float32{scale.Mean})})
	g.node("tef", "Clip", []string{seconds, g.constant("countdown.shortest", []float32{0}), g.constant("countdown.longest", []float32{scale.Longest})})
	g.output("tef", 1)
}
