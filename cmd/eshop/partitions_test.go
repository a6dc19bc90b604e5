package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
)

func TestAWideNamespaceIsOneWholeToEveryCommand(t *testing.T) {
	s := newShell(t)
	s.startBus()
	s.writeModel("model", 1)
	s.write("cells.csv", "cell,time_to_trigger_ms\n1,80\n")
	s.run("simulate --ues 40 --duration 2s --out feed.parquet")
	s.run("ingest feed.parquet --settings cells.csv")
	rows, triggers := s.outputOf("default")
	require.NotEmpty(t, triggers)

	// This has 32 shards in 16 streams.
	s.run("ingest feed.parquet --settings cells.csv --namespace wide --partitions 512")
	s.run("archive --drain --out archive --namespace wide")
	s.run("replay --namespace wide --into streamed")
	s.run("replay --archive archive --into archived")
	s.run("replay --into widened --partitions 512")
	for _, namespace := range []string{"wide", "streamed", "archived", "widened"} {
		gotRows, gotTriggers := s.outputOf(namespace)
		fixture.RequireSame(t, rows, gotRows)
		require.Equal(t, triggers, gotTriggers, namespace)
	}
	require.Contains(t, s.log("archive --drain --triggers sent --namespace wide"), fmt.Sprintf("wrote %d triggers", len(triggers)))
	require.Contains(t, s.run("status --namespace wide"), "Partitions: 512; shards: 32; report streams: 16")
	require.Len(t, strings.Fields(s.run("tail reports --all --namespace wide")), len(strings.Fields(s.run("tail reports --all")))+16)

	s.run("repartition 96")
	require.Contains(t, s.run("status"), "Partitions: 96; shards: 16; report streams: 1")
	for line, want := range map[string]string{
		"ingest feed.parquet --partitions 32":                   "it has 96 partitions, not 32",
		"ingest feed.parquet --partitions 2000 --namespace new": "16 to 1024 partitions",
		"repartition 100":                                       "must be a multiple",
		"repartition 32 --namespace absent":                     "no such namespace",
		"replay --namespace wide --into some --to-sequence 5":   "select with --from and --until",
		"replay --namespace wide --into narrow --partitions 16": "must be a multiple",
	} {
		_, log, code := s.try(line)
		require.Equal(t, 1, code, line)
		require.Contains(t, log, want, line)
	}
}
