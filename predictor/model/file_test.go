package model_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/predictor/model"
)

func saved(t *testing.T) (*model.Model, []byte) {
	return fixture.Model(t, "compact", 1)
}

func TestAModelSurvivesItsFile(t *testing.T) {
	m, file := saved(t)
	loaded, err := model.Unmarshal(file)
	require.NoError(t, err)
	require.Equal(t, m.Card, loaded.Card)
	require.Equal(t, m.Parameters, loaded.Parameters)
	require.Equal(t, m.ID, loaded.ID)
	require.Len(t, m.ID, 12)
}

func TestTheFileIsSafetensors(t *testing.T) {
	m, file := saved(t)
	length := int(binary.LittleEndian.Uint64(file))
	require.Zero(t, length%8)
	var header map[string]struct {
		DType   string
		Shape   []int
		Offsets [2]int `json:"data_offsets"`
	}
	require.NoError(t, json.Unmarshal(file[8:8+length], &header))
	data, bias := file[8+length:], header["output.bias"]
	require.Equal(t, "F32", bias.DType)
	require.Equal(t, []int{m.Architecture.Outputs}, bias.Shape)
	require.Len(t, data, bias.Offsets[1])
	require.Equal(t, math.Float32bits(m.Parameters[len(m.Parameters)-1]), binary.LittleEndian.Uint32(data[len(data)-4:]))
	require.Equal(t, []int{m.Architecture.Width, m.Architecture.Width, 3}, header["blocks.2.first.weight"].Shape)
}

func TestWrongFilesNameTheirFault(t *testing.T) {
	_, file := saved(t)
	flipped := slices.Clone(file)
	flipped[len(flipped)-9] ^= 1
	for _, c := range []struct {
		file []byte
		want string
	}{
		{nil, "not a model"},
		{[]byte("time,ue,cell,rsrp\n"), "not a model"},
		{append([]byte{2, 0, 0, 0, 0, 0, 0, 0}, "{}"...), "not an eshop model"},
		{file[:len(file)-100], "damaged or cut short"},
		{flipped, "damaged or cut short"},
		{bytes.Replace(file, []byte(`"version":"1"`), []byte(`"version":"3"`), 1), `format version "3"`},
	} {
		_, err := model.Unmarshal(c.file)
		require.ErrorContains(t, err, c.want)
	}
}

func TestACardMustFitItsWeights(t *testing.T) {
	m, _ := saved(t)
	for want, spoil := range map[string]func(*model.Card, []float32){
		"a weight is NaN":           func(_ *model.Card, p []float32) { p[0] = float32(math.NaN()) },
		"does not fit its features": func(c *model.Card, _ []float32) { c.Horizons = nil },
		"operating point":           func(c *model.Card, _ []float32) { c.Points.Known.Signal = "hunch" },
		"the period":                func(c *model.Card, _ []float32) { c.Period = 0 },
	} {
		card, parameters := m.Card, slices.Clone(m.Parameters)
		spoil(&card, parameters)
		_, err := model.New(card, parameters)
		require.ErrorContains(t, err, want)
	}
}
