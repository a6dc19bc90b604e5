package exchange

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/evaluation/evaluate"
	"eshop/internal/fixture"
	"eshop/predictor/model"
)

const example = "../../examples/pytorch"

func runPython(t *testing.T, python string, arguments ...string) []byte {
	command := exec.CommandContext(t.Context(), python, arguments...)
	// The library path of eshop's own trainer must not decide which libtorch this Python loads.
	command.Env = append(os.Environ(), "PYTHONPATH="+example, "PYTHONDONTWRITEBYTECODE=1", "OMP_NUM_THREADS=1", "LD_LIBRARY_PATH=")
	command.Stderr = os.Stderr
	printed, err := command.Output()
	require.NoError(t, err)
	return printed
}

func TestThePyTorchExampleMakesTheRoundTrip(t *testing.T) {
	python := os.Getenv("ESHOP_TEST_PYTORCH")
	if python == "" {
		t.Skip("ESHOP_TEST_PYTORCH does not name a Python with torch, numpy, pyarrow and safetensors")
	}
	data := drives(t)
	splits, err := data.Episodes.Split(testSeed)
	require.NoError(t, err)
	for preset, steps := range map[string]string{"compact": "20", "paper": "3"} {
		t.Run(preset, func(t *testing.T) {
			folder := export(t, data, preset, testSeed)
			path := filepath.Join(t.TempDir(), "weights.safetensors")
			log := runPython(t, python, example+"/train.py", folder, path, "--steps", steps)
			var before, after float64
			_, err := fmt.Sscanf(string(log), "step 0: validation loss %f\nstep "+steps+": validation loss %f", &before, &after)
			require.NoError(t, err, "%s", log)
			require.Less(t, after, before)

			var want [][]float32
			require.NoError(t, json.Unmarshal(runPython(t, python, "testdata/run_pytorch.py", folder, path), &want))
			weights, err := OpenImport(path, folder, 0.9, 2)
			require.NoError(t, err)
			tuned, _, err := weights.Tune(t.Context(), data)
			require.NoError(t, err)
			imported := outputsOf(evaluate.Record(weights.model, splits.Validation[:1]))
			calibrated := outputsOf(evaluate.Record(tuned, splits.Validation[:1]))
			exact := fixture.Exact(weights.model, fixture.Inputs(weights.model, splits.Validation[:1]))
			require.Len(t, imported, len(want))
			for step := range want {
				require.InDeltaSlice(t, want[step], exact[step], 1e-4)
				require.InDeltaSlice(t, want[step], imported[step], fixture.RoundingError)
				// Calibration rescales the log-odds, and leaves the countdown alone.
				require.InDelta(t, imported[step][model.CountdownOutput], calibrated[step][model.CountdownOutput], 1e-4)
			}
		})
	}
}
