package onnx_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/predictor/model"
	"eshop/predictor/onnx"
)

func findPython(t *testing.T) string {
	python := os.Getenv("ESHOP_TEST_PYTHON")
	if python == "" {
		t.Skip("ESHOP_TEST_PYTHON does not name a Python with onnxruntime")
	}
	return python
}

// runExported decodes into results what ONNX Runtime makes of the features.
func runExported(t *testing.T, python string, m *model.Model, features, results any) {
	exported, err := onnx.Export(m)
	require.NoError(t, err)
	input, err := json.Marshal(features)
	require.NoError(t, err)
	runtime := exec.CommandContext(t.Context(), python, "testdata/run_onnx.py", fixture.File(t, "model.onnx", string(exported)))
	runtime.Stdin, runtime.Stderr = bytes.NewReader(input), os.Stderr
	printed, err := runtime.Output()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(printed, results))
}

func TestONNXRuntimeGivesOurOutputs(t *testing.T) {
	python := findPython(t)
	episodes := fixture.Corpus(t, fixture.Drives(t, 2, 2*time.Minute)).Episodes
	for _, preset := range []string{"compact", "paper"} {
		m, _ := fixture.Model(t, preset, 1)
		var features [2][][]float32
		var outputs, tef []float32
		for ue := range features {
			features[ue] = fixture.Inputs(m, episodes[ue:ue+1])
			for _, step := range fixture.Exact(m, features[ue]) {
				outputs, tef = append(outputs, step...), append(tef, m.Scale.Seconds(step[0]))
			}
		}
		require.Greater(t, slices.Max(tef)-slices.Min(tef), float32(0.005), "outputs that do not vary would prove nothing")

		var got struct {
			Outputs, TEF []float32
			Preset       string
		}
		runExported(t, python, m, features, &got)
		require.Equal(t, preset, got.Preset)
		require.InDeltaSlice(t, outputs, got.Outputs, 1e-5)
		require.InDeltaSlice(t, tef, got.TEF, 1e-5)
	}
}
