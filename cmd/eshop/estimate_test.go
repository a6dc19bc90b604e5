package main

import (
	"fmt"
	"os"
	"strings"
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

// crossCarrierFeed has UEs that report cell 2 on carrier B, from cell 1 on carrier A.
func crossCarrierFeed() string {
	var text strings.Builder
	text.WriteString("time,ue,serving,cell,carrier,rsrp,event\n")
	for ue := range 5 {
		var start string
		for step := range 20 {
			start = fmt.Sprintf("2026-01-01T00:00:00.%03dZ,u%d,1", 40*step, ue)
			fmt.Fprintf(&text, "%s,1,A,-90,\n%s,2,B,%d,\n", start, start, step-102)
		}
		fmt.Fprintf(&text, "%s,2,,,A3\n", start)
	}
	return text.String()
}

func TestNoCommandOverwritesAnInput(t *testing.T) {
	s := newShell(t)
	require.NoError(t, os.Mkdir(s.path("logs"), 0o700))
	inputs := map[string]string{
		"logs/feed.csv": crossCarrierFeed(), "cells.csv": "cell,neighbour,allowed\n1,2,true\n",
		"form.yaml": "{time: time, ue: ue, measurements: {cell: cell, rsrp: rsrp}}", "key": strings.Repeat("k", 64),
	}
	for name, content := range inputs {
		s.write(name, content)
	}
	require.NoError(t, os.Symlink("logs", s.path("link")))
	for _, command := range []string{"estimate --out", "estimate --rejects", "inspect --rejects"} {
		for _, rest := range []string{
			"logs/feed.csv logs/feed.csv", "link/feed.csv logs", "new/../logs/feed.csv logs/*.csv",
			"./cells.csv logs --settings cells.csv", "form.yaml logs --mapping form.yaml", "key logs --id-key-file key",
		} {
			_, log, code := s.try(command + " " + rest)
			require.NotZero(t, code)
			require.Contains(t, log, "would overwrite", "%s %s", command, rest)
		}
	}
	for _, line := range []string{
		"process --in logs --out rows --rejects logs/feed.csv", "evaluate --in logs --model key --report key", "simulate --scenario cells.csv --out cells.csv",
	} {
		_, log, code := s.try(line)
		require.NotZero(t, code)
		require.Contains(t, log, "would overwrite", line)
	}
	feed, err := os.Open(s.path("logs/feed.csv"))
	require.NoError(t, err)
	defer feed.Close()
	redirected := s.command("inspect - --rejects logs/feed.csv")
	redirected.Stdin = feed
	require.Error(t, redirected.Run())
	for name, content := range inputs {
		require.Equal(t, content, s.read(name))
	}
	_, log, _ := s.try("estimate logs --out both --rejects ./both")
	require.Contains(t, log, "the same file")
}

func TestEstimateAsksForAllowedRowsAndKeepsThem(t *testing.T) {
	s := newShell(t)
	s.write("feed.csv", crossCarrierFeed())
	_, log, code := s.try("estimate feed.csv")
	require.NotZero(t, code)
	require.Regexp(t, "another carrier.*allowed=true", log)
	require.NotContains(t, log, "measured")

	s.write("given.csv", "cell,neighbour,ue,time,allowed,event\n1,2,,,true,\n9,,007,2026-01-01T00:00:01.5Z,,none\n")
	s.run("estimate feed.csv --settings given.csv --out table.csv")
	require.Contains(t, s.run("inspect feed.csv --settings table.csv"), "no disagreement with 5 A3 reports")
	require.Equal(t, s.read("table.csv"), s.run("estimate feed.csv --settings table.csv"))
}
