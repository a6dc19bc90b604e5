package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"eshop/processors/dataset"
)

func (s *shell) refuses(line, want string) {
	s.Helper()
	_, log, code := s.try(line)
	require.Equal(s, 1, code, "eshop %s: %s", line, log)
	require.Contains(s, log, want)
}

// awaitWorker returns once the stage has one.
func (s *shell) awaitWorker(stage string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); {
		for _, running := range s.status().Stages {
			if running.Stage == stage && len(running.Workers) > 0 {
				return
			}
		}
	}
	require.Fail(s, "no "+stage+" has started")
}

func (s *shell) request(url, subject, message string) {
	client, err := nats.Connect(url)
	require.NoError(s, err)
	defer client.Close()
	_, err = client.Request(subject, []byte(message), time.Minute)
	require.NoError(s, err)
}

func TestNothingLiveIsDeletedOrReplayedInto(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	url, _ := s.startBus()
	router := s.start("route")
	s.awaitWorker("router")
	s.refuses("delete default --force", "the router still runs")
	s.refuses("retire router", "the router still runs")
	s.interrupt(router)

	s.write("growing.csv", "")
	follower := s.start("ingest --follow growing.csv")
	s.await(follower.stderr, "following")
	s.refuses("delete default --force", "the ingest still runs")
	s.interrupt(follower)

	s.run("simulate --ues 1 --duration 1s")
	s.run("replay --into trial")
	s.run("simulate --ues 1 --duration 1s --seed 2 --namespace trial")
	s.refuses("replay --into trial", "its triggers may be live")
	s.refuses("delete trial", "add --force")

	s.run("route --drain --namespace unrouted")
	s.request(url, "eshop.unrouted.json", "{}")
	s.refuses("replay --into unrouted", "its triggers may be live")
	s.refuses("delete unrouted", "add --force")

	s.writeModel("model", 1)
	s.run("model push model --namespace models")
	s.refuses("delete models", "holds 1 models")
}

func TestWorkersOfAStageAgreeOnTheirSettings(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.startBus()
	s.writeModel("a", 1)
	s.writeModel("b", 2)
	s.write("key", strings.Repeat("k", 16))
	for stage, line := range map[string]string{
		"predictor": "predict --model a", "processor": "process --out rows", "archiver": "archive --out raw", "router": "route --id-key-file key",
	} {
		s.start(line)
		s.awaitWorker(stage)
	}
	for line, flag := range map[string]string{
		"predict --model b": "--model", "predict": "--model", "predict --model a --policy rule": "--policy",
		"process --out other": "--out", "process --out rows --max-countdown 5s": "--max-countdown", "archive --out other": "--out",
		"route": "--id-key-file",
	} {
		s.refuses(line+" --drain", "runs with another "+flag)
	}
	require.NoError(t, os.Symlink("rows", s.path("mounted")))
	s.run("process --drain --out mounted")
	s.run("predict --drain --model b --rolling-update")
}

func TestAWorkerThatCannotWriteDoesNotStart(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs a folder that not even root can write to")
	}
	s := newShell(t)
	s.refuses("process --drain --out /proc", "cannot write to /proc")
	s.refuses("archive --drain --out /proc", "cannot write to /proc")
}

func TestWithAKeyTheRouterErasesWhatItHasHandled(t *testing.T) {
	const id = "240991234567890"
	s := newShell(t)
	url, broker := s.startBus()
	s.write("key", strings.Repeat("k", 16))
	s.run("route --drain")
	s.request(url, "eshop.default.json", `{"ue":"`+id+`","time":"2026-01-01T00:00:00Z","cells":[{"cell":"a","rsrp":-80}]}`)
	require.Contains(t, s.log("route --drain --id-key-file key"), "stored 1 reports")
	s.interrupt(broker)
	require.NoError(t, filepath.WalkDir(s.path("store"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			require.False(t, strings.Contains(string(content), id), path)
		}
		return err
	}))
}

func TestAnArchiveWithAFileMissingIsRefused(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.startBus()
	s.run("simulate --ues 3 --duration 1s")
	s.run("archive --drain --out archive")
	files, err := dataset.Files(s.path("archive"))
	require.NoError(t, err)
	for _, file := range files {
		require.NoError(t, os.Rename(file, s.path("aside")))
		s.refuses("replay --archive archive", filepath.Base(file))
		s.refuses("replay --archive "+filepath.Dir(file), "lacks 1 of its files")
		require.Contains(t, s.log("replay --archive archive --skip-missing"), "lacks 1 of its files")
		require.NoError(t, os.Rename(s.path("aside"), file))
	}
	require.NotContains(t, s.log("replay --archive archive --into whole"), "WRN")
}

func TestOneRowFromTomorrowDoesNotHideItsUEsNextFile(t *testing.T) {
	s, now := newShell(t), time.Now().Add(-time.Minute)
	row := func(after time.Duration) string { return fmt.Sprintf("%d,u,a,-80\n", now.Add(after).UnixMilli()) }
	s.write("first.csv", "time,ue,cell,rsrp\n"+row(0)+row(23*time.Hour))
	s.write("next.csv", "time,ue,cell,rsrp\n"+row(time.Second))
	require.Contains(t, s.log("ingest first.csv"), "jumped ahead")
	require.Contains(t, s.log("ingest next.csv"), "stored 1 reports")
}

func TestReportsThatAreOlderAndNoRepeatsAreNotDroppedQuietly(t *testing.T) {
	s := newShell(t)
	url, _ := s.startBus()
	for _, day := range []string{"1", "2", "3"} {
		s.write(day+".csv", "time,ue,cell,rsrp\n2026-01-0"+day+"T00:00:00Z,u,a,-80\n2026-01-0"+day+"T00:00:01Z,u,a,-80\n")
	}
	s.run("ingest 1.csv 3.csv")
	s.run("ingest 1.csv")
	s.refuses("ingest 2.csv", "2 reports were not stored")
	s.write("between.csv", "time,ue,cell,rsrp\n2026-01-01T00:00:00.5Z,u,a,-80\n")
	s.refuses("ingest between.csv", "1 reports were not stored")

	for _, at := range []string{"01T00:00:01", "02T00:00:00", "04T00:00:00", "04T00:00:01"} {
		s.request(url, "eshop.default.json", `{"ue":"u","time":"2026-01-`+at+`Z","cells":[{"cell":"a","rsrp":-80}]}`)
	}
	s.run("route --drain")
	require.Regexp(t, `^{.*"reason":"late".*2026-01-02T.*}\n$`, s.run("tail rejects --all"))
}
