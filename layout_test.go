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
	{"internal/storage", "internal/idmap"},
	{"internal/strictyaml", "internal/cli", "internal/testbed", "producers/simulator/radio", "predictor/tcn", "predictor/trees"},
	{"schemas", "trainer/boost"},
	{"internal/parquetfile", "internal/packed", "internal/snapshot", "internal/stage", "internal/extsort"},
	{"internal/bus"},
	{"internal/bus/broker", "internal/bus/checkpoint", "internal/bus/group"},
	{"internal/bus/retention", "internal/bus/inbox"},
	{"internal/bus/producer", "internal/bus/runner", "internal/bus/copier"},
	{"internal/bus/admin", "internal/ops"},
	{"producers/skew", "processors/events", "processors/settings", "processors/dataset", "predictor/guard"},
	{"producers", "producers/feed", "producers/simulator/handover", "processors/episodes", "processors/features"},
	{"processors/estimate", "producers/simulator/mro"},
	{"producers/simulator/scenario", "producers/inspect", "producers/client", "producers/router", "producers/replay", "processors/labels", "predictor/policy"},
	{"predictor/candidate"},
	{"producers/simulator/sim", "processors", "predictor/model", "evaluation/score", "trainer/corpus"},
	{"predictor/general", "evaluation/sent"},
	{"predictor", "predictor/onnx", "predictor/registry", "predictor/monitor"},
	{"predictor/explain", "evaluation/evaluate", "evaluation/closedloop"},
	{"trainer/forest"},
	{"trainer", "trainer/retrain", "evaluation/report", "evaluation/closedloop/gnb"},
	{"trainer/torch", "trainer/job", "trainer/exchange", "trainer/general", "internal/fixture"},
	{"pipeline"},
	{"cmd/eshop", "cmd/eshop-train", "trainer/general/build", "bench/reproduce", "bench/guard", "bench/schemes", "bench/live", "bench/peers", "examples/client", "examples/export", "internal/chaos", "deploy"},
}

// pure packages touch no bus, disk or network.
var pure = []string{
	"schemas", "internal/idmap", "internal/packed", "internal/snapshot", "internal/strictyaml", "producers/skew",
	"producers/simulator/radio", "producers/simulator/sim", "producers/simulator/handover", "producers/simulator/scenario", "producers/simulator/mro",
	"processors/events", "processors/settings", "processors/episodes", "processors/features", "processors/labels", "processors/estimate",
	"predictor/trees", "predictor/guard", "predictor/candidate", "predictor/general", "trainer/boost",
	"predictor/tcn", "predictor/policy", "predictor/model", "predictor/onnx", "evaluation/score",
}

// onlyImporters confines a dependency to the packages that own it.
var onlyImporters = map[string][]string{
	"github.com/sugarme/gotch":       {"trainer/torch"},
	"github.com/aws":                 {"internal/storage", "internal/testbed"},
	"github.com/nats-io":             {"internal/bus"},
	"github.com/nats-io/nats-server": {"internal/bus/broker"},
	"eshop/internal/bus/broker":      {"cmd/eshop", "pipeline"},
	"eshop/trainer/torch":            {"cmd/eshop-train"},
	"eshop/internal/fixture":         nil,
	"eshop/internal/bus": {
		"internal/bus", "internal/ops", "producers/router", "producers/replay", "producers/client", "predictor/registry", "predictor/monitor",
		"trainer/retrain", "evaluation/closedloop/gnb", "pipeline", "cmd/eshop", "bench/live",
	},
}

// layerOf counts the packages under producers/feed as that one.
func layerOf(name string) int {
	if strings.HasPrefix(name, "producers/feed/") {
		name = "producers/feed"
	}
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) })
}

// The packages of internal come first in the layers, so that none of them can import a stage.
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
			isWithinFeed := strings.HasPrefix(name, "producers/feed") && strings.HasPrefix(own, "producers/feed/")
			require.False(t, isOwn && !isWithinFeed && layerOf(own) >= layerOf(name), "%s imports %s", name, own)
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
