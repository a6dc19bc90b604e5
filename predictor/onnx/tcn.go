package onnx

import (
	"eshop/predictor/model"
	"eshop/predictor/tcn"
)

// tcnGraph leads from "features" [ue, report, input] to "outputs" [ue, report, output] and to "tef" [ue, report, 1].
func tcnGraph(m *model.Model) *graph {
	g := &graph{axes: []string{"ue", "report"}}
	g.input("features", m.Architecture.Inputs)
	swapLast := ints("perm", 0, 2, 1)
	first := g.node("", "Transpose", []string{"features"}, swapLast)
	last := tcn.Forward(m.Architecture, &layers{g, m.Parameters}, first)
	g.node("outputs", "Transpose", []string{last}, swapLast)
	g.output("outputs", m.Outputs())

	pick := make([]float32, m.Outputs())
	pick[model.CountdownOutput] = 1
	countdown := g.node("", "MatMul", []string{"outputs", g.constant("countdown.pick", pick, len(pick), 1)})
	g.outputSeconds(countdown, m.Scale)
	return g
}

// layers is tcn.Ops on the names of values, which are [ue][channel][report].
type layers struct {
	*graph
	// parameters are those of the layers that are still to be applied.
	parameters []float32
}

func (l *layers) Apply(layer tcn.Layer, x string) string {
	weights := l.constant(layer.Name+".weight", l.parameters[:layer.Weights()], layer.Out, layer.In, layer.Kernel)
	biases := l.constant(layer.Name+".bias", l.parameters[layer.Weights():][:layer.Out], layer.Out)
	l.parameters = l.parameters[layer.Weights()+layer.Out:]
	return l.activate(l.node("", "Conv", []string{x, weights, biases}, ints("dilations", layer.Dilation), ints("pads", layer.Memory(), 0)), layer.ReLU)
}

func (l *layers) Add(a, b string, relu bool) string {
	return l.activate(l.node("", "Add", []string{a, b}), relu)
}

func (l *layers) activate(x string, relu bool) string {
	if relu {
		return l.node("", "Relu", []string{x})
	}
	return x
}
