package main

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/trainer"
)

func TestOwnWeightsAreImportedAndNoInputIsOverwritten(t *testing.T) {
	s := newShell(t)
	s.run("simulate --ues 12 --duration 12s --out drives.parquet")
	s.run("process --in drives.parquet --out data")
	s.run("model features --data data --out features --seed 5 --preparation 87ms")
	s.write("weights.safetensors", s.read("features/untrained.safetensors"))

	// The data is known by its rows, and not by its path.
	require.NoError(t, os.Rename(s.path("data"), s.path("moved")))
	const importing = "model import weights.safetensors --features features --data moved "
	var result trainer.Result
	require.NoError(t, json.Unmarshal([]byte(s.run(importing+"--out own.safetensors --ready 0.9 --max-targets 1 --json")), &result))
	require.Equal(t, trainer.Options{Preset: "compact", Ready: 0.9, Preparation: 87e6, Targets: 1, Seed: 5}, result.Options)
	require.Contains(t, s.run("model show own.safetensors"), "with imported weights")

	require.NoError(t, os.Symlink("moved", s.path("link")))
	for line, want := range map[string]string{
		importing + "--out weights.safetensors":                       `overwrite the input given as "weights"`,
		importing + "--out features/untrained.safetensors":            `overwrite the input given as "features"`,
		importing + "--out new.safetensors --ready 2":                 "the readiness goal",
		"model features --data features/train.parquet --out features": `overwrite the input given as "data"`,
		"model features --data moved --out link/new/features":         "lies within --data",
		"model features --data moved --out new --preparation 1m":      "the preparation time",
	} {
		_, log, code := s.try(line)
		require.NotZero(t, code, line)
		require.Contains(t, log, want, line)
	}
}
