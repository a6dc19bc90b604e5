package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEstimateFindsTheSettingsThatInspectAgreesWith(t *testing.T) {
	s := newShell(t)
	s.run("simulate --scenario city --ues 40 --duration 30s --out feed.parquet")
	table := s.run("estimate feed.parquet --time-to-trigger 40ms")
	require.Regexp(t, `^cell,neighbour,offset_db,hysteresis_db,time_to_trigger_ms,individual_offset_db,handovers,confidence,spread_db\n,,2,1,320,,`, table)
	s.run("estimate feed.parquet --out settings.csv")
	require.Equal(t, table, s.read("settings.csv"))

	require.Contains(t, s.run("inspect feed.parquet --time-to-trigger 40ms --json"), `"agree": false`)
	require.Contains(t, s.run("inspect feed.parquet --time-to-trigger 320ms --offset 2 --json"), `"agree": true`)

	_, log, code := s.try("estimate feed.parquet --labels serving --out none.csv")
	require.NotZero(t, code)
	require.Contains(t, log, "no A3 report")
	require.NoFileExists(t, s.path("none.csv"))
}
