package model_test

import (
	"encoding/binary"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/predictor/model"
)

type plainTensor struct {
	DType   string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets [2]int `json:"data_offsets"`
	values  []float32
}

type plainTensors map[string]*plainTensor

func tensorsOf(m *model.Model) plainTensors {
	all, rest := plainTensors{}, slices.Clone(m.Parameters)
	for _, layer := range m.Architecture.Layers() {
		weights, biases := rest[:layer.Weights()], rest[layer.Weights():][:layer.Out]
		all[layer.Name+".weight"] = &plainTensor{DType: "F32", Shape: []int{layer.Out, layer.In, layer.Kernel}, values: weights}
		all[layer.Name+".bias"] = &plainTensor{DType: "F32", Shape: []int{layer.Out}, values: biases}
		rest = rest[len(weights)+len(biases):]
	}
	return all
}

// file lays the tensors out by name, which is not the order of a model's own file.
func (all plainTensors) file(t *testing.T) []byte {
	var data []byte
	for _, name := range slices.Sorted(maps.Keys(all)) {
		start := len(data)
		for _, value := range all[name].values {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(value))
		}
		all[name].Offsets = [2]int{start, len(data)}
	}
	header, err := json.Marshal(all)
	require.NoError(t, err)
	return slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header, data)
}

func withWeights(m *model.Model, file []byte) (*model.Model, error) {
	weights, err := model.ParseWeights(file)
	if err != nil {
		return nil, err
	}
	return m.WithWeights(weights)
}

func TestWeightsAreReadByName(t *testing.T) {
	for _, preset := range []string{"compact", "paper"} {
		source, ownFile := fixture.Model(t, preset, 1)
		other, _ := fixture.Model(t, preset, 2)
		for _, file := range [][]byte{ownFile, tensorsOf(source).file(t)} {
			got, err := withWeights(other, file)
			require.NoError(t, err)
			require.True(t, slices.Equal(source.Parameters, got.Parameters))
		}
	}
}

func TestBadWeightsAreRefusedByName(t *testing.T) {
	m, _ := fixture.Model(t, "compact", 1)
	const name = "dense.0.bias"
	for want, spoil := range map[string]func(plainTensors){
		`"dense.0.bias" is missing`:              func(all plainTensors) { delete(all, name) },
		`"spare" is not one of the model's`:      func(all plainTensors) { all["spare"] = new(*all[name]) },
		`"dense.0.bias" has the shape [32 1]`:    func(all plainTensors) { all[name].Shape = []int{32, 1} },
		`"dense.0.bias" has the type "F16"`:      func(all plainTensors) { all[name].DType = "F16" },
		`"dense.0.bias" holds NaN`:               func(all plainTensors) { all[name].values[3] = float32(math.NaN()) },
		`"dense.0.bias" holds -Inf`:              func(all plainTensors) { all[name].values[3] = float32(math.Inf(-1)) },
		`"dense.0.bias" is damaged or cut short`: func(all plainTensors) { all[name].values = nil },
	} {
		all := tensorsOf(m)
		spoil(all)
		_, err := withWeights(m, all.file(t))
		require.ErrorContains(t, err, want)
	}
	file := tensorsOf(m).file(t)
	_, err := withWeights(m, file[:len(file)-1])
	require.ErrorContains(t, err, "cut short")
	_, err = withWeights(m, []byte("PK\x03\x04 as torch.save writes"))
	require.ErrorContains(t, err, "not a safetensors file")
}
