package onnx

import "eshop/predictor/trees"

const treeDomain, treeOpset = "ai.onnx.ml", 3

// ensemble adds a TreeEnsembleRegressor, which gives the ensemble's sum as [candidate, 1].
func (g *graph) ensemble(e *trees.Ensemble, features string) string {
	var list nodeList
	for tree := range e.Trees {
		list.root = len(list.ids)
		list.addSubtree(e, tree, 1)
	}
	if e.Trees == 0 {
		// The operator needs at least one tree.
		list.addLeaf(0, 0)
	}
	return g.node("", "TreeEnsembleRegressor", []string{features},
		field(7, treeDomain), // This is the NodeProto's domain.
		integer("n_targets", 1),
		floats("base_values", e.Base),
		ints("nodes_treeids", list.trees...),
		ints("nodes_nodeids", list.ids...),
		texts("nodes_modes", list.modes...),
		ints("nodes_featureids", list.features...),
		floats("nodes_values", list.thresholds...),
		ints("nodes_truenodeids", list.above...),
		ints("nodes_falsenodeids", list.below...),
		ints("target_treeids", list.leafTrees...),
		ints("target_nodeids", list.leafIDs...),
		ints("target_ids", make([]int, len(list.leaves))...),
		floats("target_weights", list.leaves...),
	)
}

// nodeList holds trees as the operator takes them, with a list for each property.
type nodeList struct {
	// These have an entry for each node, whether a branch or a leaf.
	trees, ids, features, above, below []int
	modes                              []string
	thresholds                         []float32
	// These have an entry for each leaf.
	leafTrees, leafIDs []int
	leaves             []float32
	// root is where the tree in hand begins, as its nodes' ids count from there.
	root int
}

// addSubtree returns the id of the subtree's top. It leaves out the nodes that only pad a tree to its full depth.
func (l *nodeList) addSubtree(e *trees.Ensemble, tree, node int) int {
	at := tree*e.Width() + node
	if node >= e.Width() {
		return l.addLeaf(tree, e.Leaves[at-e.Width()])
	}
	if e.Thresholds[at] == trees.Never {
		return l.addSubtree(e, tree, 2*node)
	}
	id := l.addNode(tree, "BRANCH_GT", int(e.Features[at]), e.Thresholds[at])
	below := l.addSubtree(e, tree, 2*node)
	above := l.addSubtree(e, tree, 2*node+1)
	l.below[l.root+id] = below
	l.above[l.root+id] = above
	return id
}

func (l *nodeList) addLeaf(tree int, value float32) int {
	id := l.addNode(tree, "LEAF", 0, 0)
	l.leafTrees = append(l.leafTrees, tree)
	l.leafIDs = append(l.leafIDs, id)
	l.leaves = append(l.leaves, value)
	return id
}

func (l *nodeList) addNode(tree int, mode string, feature int, threshold float32) int {
	id := len(l.ids) - l.root
	l.trees = append(l.trees, tree)
	l.ids = append(l.ids, id)
	l.modes = append(l.modes, mode)
	l.features = append(l.features, feature)
	l.thresholds = append(l.thresholds, threshold)
	l.above = append(l.above, 0)
	l.below = append(l.below, 0)
	return id
}
