//go:build linux

package deploy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheNumberOfWorkersFollowsCPUAndLag(t *testing.T) {
	type worker struct {
		cores float64
		lag   func(int) float64
	}
	calm, busy, behind := worker{0.05, steady(0)}, worker{0.6, steady(0.01)}, worker{1, rising(10)}
	// Each case is a stage, so that one server takes them all.
	cases := map[string]struct {
		workers    []worker
		partitions float64
		want       string
	}{
		"too-many":             {slices.Repeat([]worker{calm}, 8), 16, "2"},
		"just-enough":          {slices.Repeat([]worker{{0.3, steady(0.01)}}, 4), 16, "4"},
		"busy-but-keeping-up":  {[]worker{busy, busy}, 16, "4"},
		"all-behind":           {[]worker{behind, behind}, 16, "6"},
		"one-behind":           {[]worker{behind, calm, calm, calm}, 16, "6"},
		"behind-for-a-moment":  {[]worker{{1, changed(0, 5, 0)}, calm, calm, calm}, 16, "4"},
		"waiting-for-a-server": {slices.Repeat([]worker{{0.05, rising(60)}}, 4), 16, "1"},
		"out-of-partitions":    {slices.Repeat([]worker{behind}, 12), 16, "16"},
		"with-more-partitions": {slices.Repeat([]worker{behind}, 12), 96, "36"},
	}
	all, want := history{}, map[string]any{}
	for stage, test := range cases {
		want[stage] = test.want
		for i, w := range test.workers {
			target := fmt.Sprintf(" job=pods instance=%s-%d", stage, i)
			all["process_cpu_seconds_total"+target] = rising(60 * w.cores)
			all["eshop_info stage="+stage+target] = steady(1)
			all["eshop_lag_seconds stage="+stage+target] = w.lag
			all["eshop_namespace_partitions stage="+stage+target] = steady(test.partitions)
		}
	}
	server := startPrometheus(t, "kubernetes/autoscaling/rules.yaml")
	server.store(all)

	// Writing each rule out in those that use it spares waiting for their evaluation.
	query := "stage:eshop_workers:wanted"
	for _, rule := range slices.Backward(server.rules()) {
		query = strings.ReplaceAll(query, rule.Name, "("+rule.Query+")")
	}
	got := map[string]any{}
	for _, series := range server.query(query, 0) {
		got[series.Metric["stage"]] = series.Values[0][1]
	}
	require.Equal(t, want, got)
}
