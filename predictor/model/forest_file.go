package model

import (
	"encoding/binary"
	"errors"

	"eshop/predictor/candidate"
	"eshop/predictor/trees"
)

var ensembleNames = [...]string{"general", "site", "countdown", "soon"}

// blocks lists a forest's tensors in the order of its file. The bytes come last, so that all others are aligned.
func (f *Forest) blocks() []block {
	count := len(f.Places.Keys)
	all := []block{
		{"places.keys", "U32", []int{count}, f.Places.Keys},
		{"places.statistics", "F32", []int{count, len(candidate.Statistics{})}, f.Places.Values},
	}
	var bytes []block
	for i, ensemble := range f.ensembles() {
		name, shape := ensembleNames[i], []int{ensemble.Trees, ensemble.Width()}
		all = append(all, block{name + ".thresholds", "F32", shape, ensemble.Thresholds}, block{name + ".leaves", "F32", shape, ensemble.Leaves})
		bytes = append(bytes, block{name + ".features", "U8", shape, ensemble.Features})
	}
	return append(all, bytes...)
}

func unmarshalForest(card Card, data []byte) (*Model, error) {
	const nodeBytes = 1 + 2*floatBytes
	places := min(max(card.Forest.Places, 0), len(data))
	size := places * floatBytes * (1 + len(candidate.Statistics{}))
	for _, shape := range card.Forest.Ensembles {
		if err := shape.Validate(); err != nil {
			return nil, err
		}
		size += shape.Trees * shape.Width() * nodeBytes
	}
	if size != len(data) {
		return nil, errors.New("the model's tensors do not have the sizes that its card states")
	}
	forest := Forest{Places: &candidate.Places{Keys: make([]candidate.Hash, places), Values: make([]candidate.Statistics, places)}}
	for i, ensemble := range forest.ensembles() {
		*ensemble = trees.Empty(card.Forest.Ensembles[i])
	}
	for _, b := range forest.blocks() {
		read, err := binary.Decode(data, binary.LittleEndian, b.values)
		if err != nil {
			return nil, err
		}
		data = data[read:]
	}
	var err error
	forest.Places, err = candidate.NewPlaces(forest.Places.Keys, forest.Places.Values)
	if err != nil {
		return nil, err
	}
	return NewForest(card, forest)
}
