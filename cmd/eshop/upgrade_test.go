package main

import (
	"archive/zip"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/schemas"
)

// mid-feed.zip is what the first release left in the middle of feed.jsonl: its store, rows and archive. Never write it again.
// Each stage has a checkpoint of the first 400 records, with countdowns open. 50 more are routed, and 50 more wait as JSON.
func TestTheFirstReleasesStoreGoesOnInMidFeed(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	stored, err := zip.OpenReader("../../testdata/v1/mid-feed.zip")
	require.NoError(t, err)
	defer func() { _ = stored.Close() }()
	require.NoError(t, os.CopyFS(s.folder, stored))
	model, err := os.ReadFile("../../testdata/v1/model.safetensors")
	require.NoError(t, err)
	s.write("model", string(model))
	s.run("process --in feed.jsonl --out undisturbed")
	s.run("predict --in feed.jsonl --model model --out predicted")

	url, _ := s.startBus()
	earlier := len(s.rows("rows"))
	require.Less(t, earlier, 300, "many rows still wait for their label")
	rest := strings.Split(strings.TrimSpace(s.read("feed.jsonl")), "\n")[500:]
	s.request(url, "eshop.default.json", "["+strings.Join(rest, ",")+"]")
	for _, line := range []string{"route", "process --out rows", "archive --out archive", "predict --model model"} {
		s.run(line + " --drain")
	}
	require.Empty(t, s.run("tail rejects --all"))
	fixture.RequireSame(t, s.rows("undisturbed"), s.rows("rows"))

	// The triggers that the first release stored expire with their stream's age limit.
	isEarlier := func(trigger schemas.Trigger) bool { return trigger.Time <= fixture.At(5200) }
	later := slices.DeleteFunc(s.fileTriggers("predicted"), isEarlier)
	require.NotEmpty(t, later)
	require.Equal(t, later, slices.DeleteFunc(s.busTriggers(), isEarlier))

	s.run("replay --archive archive --into again")
	s.run("process --drain --namespace again --out replayed")
	fixture.RequireSame(t, s.rows("undisturbed"), s.rows("replayed"))
}
