//go:build libtorch

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// docExample is a block of commands, and the block after it that shows some of what they print.
var docExample = regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:```text\n(.*?)```)?")

// follow runs a page's commands. They may fail only where the page shows the error. … stands for any text.
func (s *shell) follow(page string) {
	checkout, err := filepath.Abs("../..")
	require.NoError(s, err)
	text, err := os.ReadFile(filepath.Join(checkout, page))
	require.NoError(s, err)
	examples := docExample.FindAllStringSubmatch(string(text), -1)
	require.NotEmpty(s, examples)
	for _, blocks := range examples {
		program := s.command("")
		script := exec.CommandContext(s.Context(), "bash", "-ec", `eshop() { "$PROGRAM" "$@"; }`+"\n"+blocks[1])
		script.Dir, script.Env = program.Dir, append(program.Env, "PROGRAM="+program.Path, "CHECKOUT="+checkout)
		output, err := script.CombinedOutput()
		require.Equal(s, strings.Contains(blocks[2], "eshop: "), err != nil, "%s%s", blocks[1], output)
		for line := range strings.Lines(blocks[2]) {
			require.Regexp(s, strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(line)), "…", ".*"), string(output))
		}
	}
}

func TestTheTutorial(t *testing.T) {
	s := newTrainingShell(t)
	s.follow("docs/tutorial.md")
	require.Contains(t, s.run("model show first/model.safetensors"), "compact")
}
