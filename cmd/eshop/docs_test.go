//go:build libtorch

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"eshop/internal/fixture"
	"eshop/producers/feed/tshark"

	"github.com/stretchr/testify/require"
)

// docExample is a block of commands, and the block after it that shows some of what they print.
var docExample = regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:```text\n(.*?)```)?")

func (s *shell) script(text string, env ...string) *exec.Cmd {
	program := s.command("")
	script := exec.CommandContext(s.Context(), "bash", "-ec", `eshop() { "$PROGRAM" "$@"; }`+"\n"+text)
	script.Dir, script.Env = program.Dir, slices.Concat(program.Env, env, []string{"PROGRAM=" + program.Path})
	return script
}

// follow runs a page's commands. They may fail only where the page shows the error. … stands for any text.
func (s *shell) follow(page string) {
	checkout, err := filepath.Abs("../..")
	require.NoError(s, err)
	text, err := os.ReadFile(filepath.Join(checkout, page))
	require.NoError(s, err)
	examples := docExample.FindAllStringSubmatch(string(text), -1)
	require.NotEmpty(s, examples)
	for _, blocks := range examples {
		output, err := s.script(blocks[1], "CHECKOUT="+checkout).CombinedOutput()
		require.Equal(s, strings.Contains(blocks[2], "eshop: "), err != nil, "%s%s", blocks[1], output)
		for line := range strings.Lines(blocks[2]) {
			require.Regexp(s, strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(line)), "…", ".*"), string(output))
		}
	}
}

func TestTheTutorial(t *testing.T) {
	s := newTrainingShell(t)
	s.follow("docs/tutorial.md")
	require.Contains(t, s.run("model show first/model.safetensors"), "trees")
}

// service is a command that runs until it is stopped.
var service = regexp.MustCompile(`^eshop (bus|route|archive|train --follow|simulate --realtime|status --watch|tail triggers$|process --out|predict( --model \S+)?$)`)

// TestTheManualsCommands runs each page's eshop lines in order, on small data, with a bus of the page's own.
func TestTheManualsCommands(t *testing.T) {
	s := newTrainingShell(t)
	s.env = append(s.env, "ESHOP_UES=20", "ESHOP_DURATION=12s", "ESHOP_STEPS=5")
	s.run("simulate --out drives.parquet")
	s.run("simulate --seed 2 --out other-drives.parquet")
	s.run("run --out out/demo")
	s.write("model.safetensors", s.read("out/demo/model.safetensors"))
	_, tcn := fixture.Starter(t)
	s.write("other.safetensors", string(tcn))
	s.write("tcn.safetensors", string(tcn))
	s.write("mended.yaml", "{time: time, ue: ue, unit: nr-index, measurements: {cell: cell, rsrp: rsrp}}")
	s.write("cells.csv", "cell,time_to_trigger_ms\n1,80\n")
	s.write("pilot.csv", "cell,early_share\n1,0.9\n")
	s.write("mixed.csv", "time,ue,cell,rsrp\n2026-01-01T08:30:00Z,phone 7,a,-80\n2026-01-01T08:30:00Z,phone 8,a,-80\n2026-01-01T08:30:00Z,other,a,76\n")
	require.NoError(t, os.CopyFS(s.path("."), os.DirFS("../../examples/captures")))
	_, noTshark := tshark.Find()
	plain, count := s.env, 0
	for _, page := range append(must(filepath.Glob("../../docs/*.md")), "../../README.md") {
		var lines []string
		for _, blocks := range docExample.FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
			for _, found := range regexp.MustCompile(`(?m)^(?:bin/)?(eshop .*?)(?: &)?(?: +#.*)?$`).FindAllStringSubmatch(blocks[1], -1) {
				lines = append(lines, strings.Replace(found[1], "127.0.0.1:4222", "127.0.0.1:0", 1))
			}
		}
		if len(lines) == 0 || filepath.Base(page) == "tutorial.md" || filepath.Base(page) == "captures.md" && noTshark != nil {
			continue
		}
		s.env = slices.Clone(plain)
		require.NoError(t, os.RemoveAll(s.path("store")))
		_, broker := s.startBus()
		s.run("ingest mixed.csv")
		s.run("archive --drain --out archive")
		services := []process{broker}
		for _, line := range lines {
			count++
			if !service.MatchString(line) {
				output, err := s.script(line).CombinedOutput()
				require.NoError(t, err, "%s: %s: %s", page, line, output)
			} else if started := s.start(strings.TrimPrefix(line, "eshop ") + " --log-level debug"); s.await(started.stderr, "running") != "" {
				services = append(services, started)
			}
		}
		for _, p := range slices.Backward(services) {
			log, code := s.interrupt(p)
			require.Contains(t, []int{0, 130}, code, "%s: %s: %s", page, p.Args, log)
		}
	}
	require.Greater(t, count, 25)
}
