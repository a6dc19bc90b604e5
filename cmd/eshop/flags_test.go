package main

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFlagOfOneValueTakesNoSecond(t *testing.T) {
	s := newShell(t)
	s.write("feed.csv", twoUEs)
	for line, flag := range map[string]string{
		"predict --in feed.csv --model a --model b":     "--model",
		"process --in feed.csv --out=a --out b":         "--out",
		"inspect feed.csv --offset 3 --json --offset=0": "--offset",
		"inspect feed.csv --json --json=false":          "--json",
		"--log json inspect feed.csv --log text":        "--log",
	} {
		_, log, code := s.try(line)
		require.Equal(t, 2, code, line)
		require.Contains(t, log, flag+" is given twice")
	}
	s.run("process --in feed.csv --in feed.csv --out data --out=data --hold 1s --hold 1000ms")
}

func TestAURLIsNoPath(t *testing.T) {
	s := newShell(t)
	s.write("feed.csv", twoUEs)
	s.write("config.yaml", "out: gs://bucket/data\n")
	for _, line := range []string{
		"process --in feed.csv --config config.yaml",
		"process --in feed.csv gs://key:secret@bucket/feed.csv --out data",
		"simulate --out dbfs:/feed.csv",
		"simulate --store s3://bucket/store",
		"status --config s3://bucket/config.yaml",
		"status --nats-creds s3://bucket/creds",
		"inspect feed.csv --rejects file:///rejects.jsonl",
		"inspect feed.csv s3:/bucket/feed.csv",
		"train --data data --out abfss://models/model.safetensors",
		"evaluate --model model.safetensors --report s3a://bucket/report.html",
	} {
		_, log, code := s.try(line)
		require.Equal(t, 2, code, line)
		require.Contains(t, log, "only local paths", line)
		require.NotContains(t, log, "secret")
	}
	_, log, _ := s.try("process --in feed.csv --out s3://key:secret@bucket/data")
	require.Contains(t, log, "an S3 path is s3://BUCKET/PREFIX")
	require.NotContains(t, log, "secret")
	s.env = []string{"ESHOP_OUT=~/data"}
	_, log, _ = s.try("process --in feed.csv")
	require.Contains(t, log, "no shell has expanded the ~")

	entries, err := os.ReadDir(s.folder)
	require.NoError(t, err)
	require.Len(t, entries, 2, "nothing is written")
}

func TestControlCharactersDoNotReachTheTerminal(t *testing.T) {
	const controls = "\x1b[2J\r\x7f\u009b\u202e"
	s := newShell(t)
	s.write("feed"+controls+".csv", twoUEs)
	for _, c := range [][2]string{
		{"inspect", "feed"}, {"inspect --json", "feed"}, {"inspect", "missing"}, {"--log json inspect", "missing"},
		{"process --out data --in", "feed"}, {"--log json process --out data --in", "feed"},
	} {
		stdout, log, _ := s.try(c[0], c[1]+controls+".csv")
		require.Contains(t, stdout+log, c[1]+`\u001b[2J`, c)
		require.NotRegexp(t, "[\x1b\r\x7f\u009b\u202e]", stdout+log, c)
	}
	var findings struct {
		Rejects map[string]struct{ Origins []struct{ File string } }
	}
	require.NoError(t, json.Unmarshal([]byte(s.run("inspect --json", "feed"+controls+".csv")), &findings))
	require.Equal(t, "feed"+controls+".csv", findings.Rejects["not a level"].Origins[0].File)
}
