//go:build linux

package deploy_test

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// healthy has a shadow predictor that is in every kind of trouble.
var healthy = history{
	"eshop_partitions stage=predictor instance=a":           steady(8),
	"eshop_partitions stage=predictor instance=b":           steady(8),
	"eshop_namespace_partitions stage=predictor instance=a": steady(16),
	"eshop_namespace_partitions stage=predictor instance=b": steady(16),
	"eshop_namespace_partitions stage=shadow":               steady(16),
	"eshop_partitions stage=router":                         steady(1),
	"eshop_partitions stage=shadow":                         steady(3),
	"eshop_lag_seconds stage=predictor":                     steady(0.01),
	"eshop_lag_seconds stage=processor":                     steady(5),
	"eshop_lag_seconds stage=shadow":                        steady(500),
	"eshop_gaps_total stage=predictor":                      steady(0),
	"eshop_gaps_total stage=shadow":                         rising(1),
	"eshop_trigger_gaps_total stage=archiver":               steady(0),
	"eshop_handovers_total stage=predictor":                 rising(100),
	"eshop_handovers_total stage=shadow":                    rising(100),
	"eshop_preparations_total stage=predictor outcome=used": rising(98),
	"eshop_preparations_total stage=predictor outcome=late": rising(50),
	"eshop_preparations_total stage=shadow outcome=used":    rising(20),
	"eshop_guard_fallbacks stage=predictor scope=network":   steady(0),
	"eshop_guard_fallbacks stage=predictor scope=pair":      steady(0),
	"eshop_guard_fallbacks stage=shadow scope=network":      steady(1),
	"eshop_guard_fallbacks stage=shadow scope=pair":         steady(1),
}

func TestEachAlertFiresForItsOwnTroubleAlone(t *testing.T) {
	absent := math.NaN()
	for name, test := range map[string]struct {
		changes history
		want    string
	}{
		"all is well": {},
		"no predictor": {history{
			"eshop_partitions stage=predictor instance=a": changed(8, absent, 10),
			"eshop_partitions stage=predictor instance=b": changed(8, absent, 10),
		}, "EshopPredictorDown"},
		"a worker without partitions": {history{"eshop_partitions stage=predictor instance=b": changed(8, 0, 3)}, "EshopPartitionsUnserved"},
		"16 of 96 partitions": {history{
			"eshop_namespace_partitions stage=predictor instance=a": steady(96),
			"eshop_namespace_partitions stage=predictor instance=b": steady(96),
		}, "EshopPartitionsUnserved"},
		"a hand-over":               {history{"eshop_partitions stage=predictor instance=b": changed(8, 0, 0)}, ""},
		"a slow predictor":          {history{"eshop_lag_seconds stage=predictor": changed(0, 2, 3)}, "EshopTriggersLate"},
		"a slow processor":          {history{"eshop_lag_seconds stage=processor": changed(0, 90, 6)}, "EshopFilesLate"},
		"a gap":                     {history{"eshop_gaps_total stage=predictor": changed(0, 1, 3)}, "EshopInputLost"},
		"a gap at a worker's start": {history{"eshop_gaps_total stage=predictor": changed(absent, 1, 3)}, "EshopInputLost"},
		"a gap long ago":            {history{"eshop_gaps_total stage=predictor": changed(0, 1, 20)}, ""},
		"lost triggers":             {history{"eshop_trigger_gaps_total stage=archiver": changed(0, 1, 3)}, "EshopTriggersNotArchived"},
		"lost triggers at a start":  {history{"eshop_trigger_gaps_total stage=archiver": changed(absent, 1, 3)}, "EshopTriggersNotArchived"},
		"few handovers ready":       {history{"eshop_preparations_total stage=predictor outcome=used": rising(80)}, "EshopSeldomReady"},
		"too few handovers to judge": {history{
			"eshop_handovers_total stage=predictor":                 rising(2),
			"eshop_preparations_total stage=predictor outcome=used": rising(1),
		}, ""},
		"the rule everywhere":  {history{"eshop_guard_fallbacks stage=predictor scope=network": changed(0, 1, 3)}, "EshopModelSetAside"},
		"the rule for a pair":  {history{"eshop_guard_fallbacks stage=predictor scope=pair": changed(0, 2, 20)}, "EshopModelSetAsideLocally"},
		"and only for a while": {history{"eshop_guard_fallbacks stage=predictor scope=pair": changed(0, 2, 5)}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			all := maps.Clone(healthy)
			maps.Copy(all, test.changes)
			server := startPrometheus(t, "alerts.yaml")
			server.store(all)
			require.Equal(t, test.want, strings.Join(server.firing(), " "))
		})
	}
}

// firing names the alerts whose condition has held for as long as their rule asks.
func (p prometheus) firing() (names []string) {
	for _, rule := range p.rules() {
		past := rule.Duration / 60
		if slices.ContainsFunc(p.query(rule.Query, past), func(series samples) bool { return len(series.Values) == past+1 }) {
			names = append(names, rule.Name)
		}
	}
	return names
}
