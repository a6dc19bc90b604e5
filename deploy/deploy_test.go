//go:build linux

// Package deploy_test checks the deployment's files without a container engine.
package deploy_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// stage is a container of eshop's.
type stage struct {
	Command     []string
	Environment map[string]string
	Profiles    []string
}

func read(t *testing.T, path string) []byte {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return text
}

func composeServices(t *testing.T) map[string]stage {
	var compose struct{ Services map[string]stage }
	require.NoError(t, yaml.Unmarshal(read(t, "../compose.yaml"), &compose))
	return compose.Services
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
