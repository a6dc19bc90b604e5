package onnx

import (
	"eshop/predictor/model"
	"eshop/predictor/trees"
)

// generalLogOdds names both an output, and the feature by which the other ensembles learn of it.
const generalLogOdds = "general_log_odds"

// forestGraph follows Model.Score. It leads from "features" [candidate, input] to "general_log_odds", "due_log_odds"
// and "tef", which are each [candidate, 1].
func forestGraph(m *model.Model) *graph {
	g := &graph{axes: []string{"candidate"}}
	g.input("features", len(m.Card.Forest.Inputs))
	floor := g.constant("negligible", []float32{model.Negligible})
	g.node(generalLogOdds, "Max", []string{g.ensemble(&m.Forest.General, "features"), floor})
	g.output(generalLogOdds, 1)
	completed := g.withGeneral("features", m.Card.Forest.Inputs)

	// Score leaves out an ensemble without trees, whatever its base.
	site := new(trees.Ensemble)
	if m.Forest.Site.Trees > 0 {
		site = &m.Forest.Site
	}
	sum := g.node("", "Add", []string{generalLogOdds, g.ensemble(site, completed)})
	corrected := g.node("", "Max", []string{sum, floor})
	isScored := g.node("", "Greater", []string{generalLogOdds, floor})
	g.node("due_log_odds", "Where", []string{isScored, corrected, floor})
	g.output("due_log_odds", 1)

	g.outputSeconds(g.ensemble(&m.Forest.Countdown, completed), m.Scale)
	return g
}

// withGeneral puts the general log-odds in their column of the features, so that the caller need not run the graph twice.
func (g *graph) withGeneral(features string, names []string) string {
	marks := make([]float32, len(names))
	for i, name := range names {
		if name == generalLogOdds {
			marks[i] = 1
		}
	}
	isGeneral := g.node("", "Greater", []string{g.constant("general.column", marks, len(marks)), g.constant("zero", []float32{0})})
	return g.node("", "Where", []string{isGeneral, generalLogOdds, features})
}
