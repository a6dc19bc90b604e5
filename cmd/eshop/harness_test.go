package main

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// asEshop makes the test binary behave as the program, so that tests run it as users do.
const asEshop = "RUN_TEST_BINARY_AS_ESHOP"

// programs is a folder for those that the tests build.
var programs string

func TestMain(m *testing.M) {
	if os.Getenv(asEshop) != "" {
		main()
	}
	var err error
	programs, err = os.MkdirTemp("", "eshop-programs-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(programs) }()
	m.Run()
}

// shell runs eshop in a folder of its own.
type shell struct {
	*testing.T
	folder string
	env    []string
}

func newShell(t *testing.T) *shell { return &shell{T: t, folder: t.TempDir()} }

func (s *shell) path(name string) string { return filepath.Join(s.folder, name) }

func (s *shell) write(name, content string) {
	require.NoError(s, os.WriteFile(s.path(name), []byte(content), 0o600))
}

func (s *shell) read(name string) string {
	content, err := os.ReadFile(s.path(name))
	require.NoError(s, err)
	return string(content)
}

// command splits line at spaces, and passes each of more as it is.
func (s *shell) command(line string, more ...string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(s, err)
	command := exec.CommandContext(s.Context(), self, append(strings.Fields(line), more...)...)
	command.Dir, command.Env = s.folder, append(append(os.Environ(), asEshop+"=1"), s.env...)
	return command
}

func (s *shell) try(line string, more ...string) (stdout, stderr string, code int) {
	var out, log bytes.Buffer
	command := s.command(line, more...)
	command.Stdout, command.Stderr = &out, &log
	_ = command.Run()
	return out.String(), log.String(), command.ProcessState.ExitCode()
}

func (s *shell) run(line string, more ...string) string {
	s.Helper()
	stdout, stderr, code := s.try(line, more...)
	require.Zero(s, code, "eshop %s: %s", line, stderr)
	return stdout
}

// process is a command left running.
type process struct {
	*exec.Cmd
	stdout, stderr *bufio.Reader
}

func (s *shell) start(line string) process { return s.launch(s.command(line)) }

func (s *shell) launch(command *exec.Cmd) process {
	stdout, err := command.StdoutPipe()
	require.NoError(s, err)
	stderr, err := command.StderrPipe()
	require.NoError(s, err)
	require.NoError(s, command.Start())
	s.Cleanup(func() { _ = command.Wait() }) // the test's context has killed it by then
	return process{command, bufio.NewReader(stdout), bufio.NewReader(stderr)}
}

// await reads until a line matches, and returns the match.
func (s *shell) await(output *bufio.Reader, pattern string) string {
	s.Helper()
	for seen := ""; ; {
		line, err := output.ReadString('\n')
		seen += line
		require.NoError(s, err, seen)
		if match := regexp.MustCompile(pattern).FindString(line); match != "" {
			return match
		}
	}
}

// interrupt presses Ctrl-C, and returns the rest of the log and the exit code.
func (s *shell) interrupt(p process) (string, int) {
	require.NoError(s, p.Process.Signal(os.Interrupt))
	log, err := io.ReadAll(p.stderr)
	require.NoError(s, err)
	_ = p.Wait()
	return string(log), p.ProcessState.ExitCode()
}

// startBus starts a broker, which later commands use.
func (s *shell) startBus() (url string, broker process) {
	broker = s.start("bus --listen 127.0.0.1:0 --store store")
	url = s.await(broker.stderr, `nats://\S+`)
	s.env = append(s.env, "ESHOP_NATS="+url)
	return url, broker
}
