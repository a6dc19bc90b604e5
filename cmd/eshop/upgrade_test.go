package main

import (
	"archive/zip"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/schemas"
)

// Each mid-feed.zip is what eshop left in the middle of its feed.jsonl: a store, rows and an archive. Never write one again.
// Each stage has a checkpoint of the first 400 records, with countdowns open. 50 more are routed, and 50 more wait as JSON.
// The folder is named for the version of those checkpoints' snapshots. After the first, the feed has settings and carriers,
// and sent holds what the trees made of all of it. The fourth has 64 partitions in two streams.
func TestAStoreOfEachVersionGoesOnInMidFeed(t *testing.T) {
	for version, model := range map[string]string{
		"v1": "v1/model.safetensors", "v2": "v2/trees.safetensors", "v3": "v2/trees.safetensors", "v4": "v2/trees.safetensors",
	} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			s := newShell(t)
			s.goOnInMidFeed(version, model)
			if version != "v1" {
				require.Equal(t, s.fileTriggers("sent"), s.fileTriggers("predicted"))
			}
		})
	}
}

func (s *shell) goOnInMidFeed(version, modelName string) {
	const samples, checkpointed, sent = "../../testdata/", 400, 500
	t := s.T
	stored, err := zip.OpenReader(samples + version + "/mid-feed.zip")
	require.NoError(t, err)
	defer func() { _ = stored.Close() }()
	require.NoError(t, os.CopyFS(s.folder, stored))
	model, err := os.ReadFile(samples + modelName)
	require.NoError(t, err)
	s.write("model", string(model))
	s.run("process --in feed.jsonl --out undisturbed")
	s.run("predict --in feed.jsonl --model model --out predicted")

	url, _ := s.startBus()
	earlier := len(s.rows("rows"))
	require.Less(t, earlier, 300, "many rows still wait for their label")
	lines := strings.Split(strings.TrimSpace(s.read("feed.jsonl")), "\n")
	s.request(url, "eshop.default.json", "["+strings.Join(lines[sent:], ",")+"]")
	for _, line := range []string{"route", "process --out rows", "archive --out archive", "predict --model model"} {
		s.run(line + " --drain")
	}
	require.Empty(t, s.run("tail rejects --all"))
	fixture.RequireSame(t, s.rows("undisturbed"), s.rows("rows"))

	// The triggers that were stored then expire with their stream's age limit.
	var last struct{ Time time.Time }
	require.NoError(t, json.Unmarshal([]byte(lines[checkpointed-1]), &last))
	isEarlier := func(trigger schemas.Trigger) bool { return trigger.Time <= schemas.TimeOf(last.Time) }
	later := slices.DeleteFunc(s.fileTriggers("predicted"), isEarlier)
	require.NotEmpty(t, later)
	require.Equal(t, later, slices.DeleteFunc(s.busTriggers(), isEarlier))

	s.run("replay --archive archive --into again")
	s.run("process --drain --namespace again --out replayed")
	fixture.RequireSame(t, s.rows("undisturbed"), s.rows("replayed"))
}
