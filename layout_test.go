package eshop_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// layers orders the packages: each may import only those in earlier layers.
var layers = [][]string{
	{"internal/atomicfile", "internal/strictyaml", "producers/radio", "predictor/tcn", "internal/testbed"},
	{"schemas"},
	{"internal/parquetfile", "producers/skew"},
	{"internal/stage", "internal/packed", "internal/extsort", "processors/events", "processors/dataset"},
	{"internal/bus"},
	{"internal/bus/broker", "internal/bus/checkpoint", "internal/bus/group"},
	{"internal/bus/retention", "internal/bus/inbox"},
	{"internal/bus/producer", "internal/bus/runner"},
	{"internal/bus/admin", "producers", "producers/feed", "producers/handover", "processors/episodes", "processors/features"},
	{"producers/scenario", "producers/inspect", "producers/client", "producers/router", "internal/ops", "producers/replay", "processors/labels", "predictor/policy"},
	{"producers/sim", "processors", "predictor/model", "trainer/score", "trainer/corpus"},
	{"predictor", "predictor/onnx", "predictor/starter", "internal/registry"},
	{"trainer/evaluate", "trainer/study"},
	{"trainer", "trainer/report", "internal/retrain", "internal/loop"},
	{"trainer/torch", "internal/cli", "internal/fixture"},
	{"cmd/eshop", "cmd/eshop-train", "bench/reproduce", "bench/live", "bench/peers", "examples/client", "examples/export", "internal/chaos", "deploy"},
}

// pure packages touch no bus, disk or network.
var pure = []string{
	"schemas", "producers/radio", "producers/sim", "processors/events", "processors/episodes", "processors/features",
	"processors/labels", "predictor/tcn", "predictor/policy", "predictor/model", "predictor/onnx", "predictor/starter", "trainer/score", "internal/packed",
	"internal/strictyaml", "producers/handover", "producers/scenario", "producers/skew",
}

// onlyImporters confines a dependency to the packages that own it.
var onlyImporters = map[string][]string{
	"github.com/sugarme/gotch":       {"trainer/torch"},
	"github.com/nats-io":             {"internal/bus"},
	"github.com/nats-io/nats-server": {"internal/bus/broker"},
	"eshop/internal/bus/broker":      {"cmd/eshop", "pipeline"},
	"eshop/trainer/torch":            {"cmd/eshop-train"},
	"eshop/internal/bus":             {"cmd/eshop", "internal/registry", "internal/retrain", "internal/loop", "producers/router", "internal/ops", "producers/replay", "internal/bus", "producers/client", "bench/live"},
	"eshop/internal/fixture":         nil,
}

func layerOf(name string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) })
}

func TestImportsRunOneWay(t *testing.T) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-tags", "libtorch", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	require.NoError(t, err)
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		name, isPackage := strings.CutPrefix(fields[0], "eshop/")
		if !isPackage {
			continue
		}
		require.GreaterOrEqual(t, layerOf(name), 0, "%s has no layer", name)
		for _, imported := range fields[1:] {
			own, isOwn := strings.CutPrefix(imported, "eshop/")
			require.False(t, isOwn && layerOf(own) >= layerOf(name), "%s imports %s", name, own)
			if slices.Contains(pure, name) {
				require.False(t, isOwn && !slices.Contains(pure, own) || imported == "os" || strings.HasPrefix(imported, "net"), "pure %s imports %s", name, imported)
			}
			for prefix, owners := range onlyImporters {
				isOwner := slices.Contains(owners, name) || strings.HasPrefix(name, "internal/bus/") && slices.Contains(owners, "internal/bus")
				require.False(t, strings.HasPrefix(imported, prefix) && !isOwner, "%s imports %s", name, imported)
			}
		}
	}
}
