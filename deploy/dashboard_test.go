//go:build linux

package deploy_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// served has a series for each that the dashboard asks for, with none but eshop's own labels.
var served = history{
	"eshop_info stage=predictor":                                  steady(1),
	"process_cpu_seconds_total":                                   rising(30),
	"process_resident_memory_bytes":                               steady(1000),
	"eshop_reports_total stage=predictor":                         rising(600),
	"eshop_output_latency_seconds_bucket stage=predictor le=0.01": rising(10),
	"eshop_output_latency_seconds_bucket stage=predictor le=+Inf": rising(10),
	"eshop_lag_seconds stage=predictor":                           steady(0),
	"eshop_partitions stage=predictor":                            steady(16),
	"eshop_namespace_partitions stage=predictor":                  steady(16),
	"eshop_rejects_total stage=predictor reason=late":             steady(0),
	"eshop_gaps_total stage=predictor":                            steady(0),
	"eshop_trigger_gaps_total stage=archiver":                     steady(0),
	"eshop_handovers_total stage=predictor":                       rising(100),
	"eshop_handovers_total stage=shadow":                          rising(100),
	"eshop_preparations_total stage=predictor outcome=used":       rising(75),
	"eshop_preparations_total stage=predictor outcome=expired":    rising(10),
	"eshop_preparations_total stage=shadow outcome=used":          rising(25),
	"eshop_guard_handovers_total stage=predictor":                 rising(100),
	"eshop_guard_ready_total stage=predictor by=model":            rising(50),
	"eshop_guard_fallbacks stage=predictor scope=pair":            steady(0),
	"eshop_guard_reports_total stage=predictor":                   steady(0),
}

func TestEveryPanelShowsEshopAloneHoweverItIsScraped(t *testing.T) {
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	require.NoError(t, json.Unmarshal(read(t, "grafana/dashboard.json"), &dashboard))
	for name, labels := range map[string]string{"Compose": "job=eshop", "Kubernetes": "job=kubernetes-pods namespace=eshop app=predictor"} {
		t.Run(name, func(t *testing.T) {
			all := history{
				"process_cpu_seconds_total instance=foreign " + labels:     rising(60),
				"process_resident_memory_bytes instance=foreign " + labels: steady(7),
			}
			for series, values := range served {
				all[series+" instance=a "+labels] = values
			}
			server := startPrometheus(t, "alerts.yaml")
			server.store(all)
			shown := map[string]any{}
			for _, panel := range dashboard.Panels {
				for _, target := range panel.Targets {
					series := server.query(strings.ReplaceAll(target.Expr, "$__rate_interval", "5m"), 0)
					require.Len(t, series, 1, target.Expr)
					shown[panel.Title] = series[0].Values[0][1]
				}
			}
			require.Subset(t, shown, map[string]any{
				"Handovers found ready": "0.75", "Guard: handovers that each would have had ready": "0.5", "CPU cores": "0.5", "Memory": "1000",
			})
		})
	}
}
