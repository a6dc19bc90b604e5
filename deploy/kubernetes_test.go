//go:build linux

package deploy_test

import (
	"bytes"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// object has the fields of any kind that the tests look at.
type object struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Spec     struct {
		Replicas       *int
		ScaleTargetRef struct{ Name string } `yaml:"scaleTargetRef"`
		Template       struct {
			Spec struct {
				Containers []container
				Volumes    []struct{ Name string }
			}
		}
	}
}

type container struct {
	Args    []string
	Env     []struct{ Name string }
	EnvFrom []struct {
		ConfigMapRef struct{ Name string } `yaml:"configMapRef"`
	} `yaml:"envFrom"`
}

// kustomize builds the manifests with those components, as the manual says to, and returns the objects by kind and name.
func kustomize(t *testing.T, components ...string) map[string]map[string]object {
	program := os.Getenv("ESHOP_TEST_KUSTOMIZE")
	if program == "" {
		t.Skip("ESHOP_TEST_KUSTOMIZE does not name kustomize")
	}
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, os.DirFS("kubernetes")))
	run := func(arguments ...string) []byte {
		command := exec.CommandContext(t.Context(), program, arguments...)
		command.Dir = folder
		output, err := command.CombinedOutput()
		require.NoError(t, err, string(output))
		return output
	}
	for _, component := range components {
		run("edit", "add", "component", component)
	}
	all := map[string]map[string]object{}
	for document := range bytes.SplitSeq(run("build"), []byte("\n---\n")) {
		var o object
		require.NoError(t, yaml.Unmarshal(document, &o))
		if all[o.Kind] == nil {
			all[o.Kind] = map[string]object{}
		}
		all[o.Kind][o.Metadata.Name] = o
	}
	return all
}

func hasVolume(deployment object, name string) bool {
	return slices.Contains(deployment.Spec.Template.Spec.Volumes, struct{ Name string }{name})
}

// The fault suite runs the cluster's own configuration.
func TestKubernetesRunsComposesCommandLinesWithoutASharedVolume(t *testing.T) {
	objects, services := kustomize(t), composeServices(t)
	require.Empty(t, objects["PersistentVolumeClaim"])
	require.Len(t, objects["Deployment"], 5)
	for name, deployment := range objects["Deployment"] {
		stage := deployment.Spec.Template.Spec.Containers[0]
		line := strings.Join(stage.Args, " ")
		require.Equal(t, strings.Join(services[name].Command, " "), strings.ReplaceAll(line, "$(DATA)", "/data"))
		require.Equal(t, strings.Contains(line, "$(DATA)"), slices.Contains(stage.Env, struct{ Name string }{"DATA"}), name)
		require.False(t, hasVolume(deployment, "data"), name)
		require.True(t, hasVolume(deployment, "scratch"), name)

		settings := objects["ConfigMap"][stage.EnvFrom[0].ConfigMapRef.Name].Data
		require.Subset(t, slices.Collect(maps.Keys(settings)), slices.Collect(maps.Keys(services[name].Environment)), name)
		require.Greater(t, must(time.ParseDuration(settings["ESHOP_MAX_LAG"])), 30*24*time.Hour, "a backlog must not hold up a rollout")
	}
}

func TestTheComponentsChangeOnlyTheirOwnStages(t *testing.T) {
	objects := kustomize(t, "autoscaling", "volume")
	require.Len(t, objects["ScaledObject"], 3)
	for name, deployment := range objects["Deployment"] {
		isScaled := objects["ScaledObject"][name].Spec.ScaleTargetRef.Name == name
		require.Equal(t, isScaled, deployment.Spec.Replicas == nil, name)
		line := strings.Join(deployment.Spec.Template.Spec.Containers[0].Args, " ")
		require.Equal(t, strings.Contains(line, "$(DATA)"), hasVolume(deployment, "data"), name)
	}
}
