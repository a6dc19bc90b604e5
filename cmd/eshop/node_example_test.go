package main

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"eshop/internal/bus"
	"eshop/schemas"
)

// node prepares a script of examples/node.
func (s *shell) node(script string, arguments ...string) *exec.Cmd {
	program := os.Getenv("ESHOP_TEST_NODE")
	if program == "" {
		s.Skip("ESHOP_TEST_NODE does not name Node.js; run 'npm ci' in examples/node too")
	}
	command := exec.CommandContext(s.Context(), program, append([]string{example(s.T, "node/"+script)}, arguments...)...)
	command.Env = append(os.Environ(), s.env...)
	return command
}

// drive publishes the UEs' reports, and returns once their triggers are stored.
func (s *shell) drive(ues ...string) {
	output, err := s.node("report.js", ues...).CombinedOutput()
	require.NoError(s, err, string(output))
	s.run("route --drain")
	s.run("predict --drain")
}

// actedOn reads the example's output up to that trigger.
func (s *shell) actedOn(output *bufio.Reader, last schemas.Trigger) (all []schemas.Trigger) {
	for !slices.Contains(all, last) {
		var trigger schemas.Trigger
		require.NoError(s, json.Unmarshal([]byte(s.await(output, ".+")), &trigger))
		all = append(all, trigger)
	}
	return all
}

func TestTheNodeExampleMissesNoTriggerAcrossARestart(t *testing.T) {
	s := newShell(t)
	url, _ := s.startBus()
	s.run("route --drain")
	first := s.launch(s.node("act.js", "gnb"))
	s.await(first.stderr, "acting on")
	s.drive("a", "b", "c")
	stored := s.storedTriggers()
	acted := s.actedOn(first.stdout, stored[len(stored)-1])
	require.NoError(t, first.Process.Kill())

	s.drive("d", "e", "f")
	stored = s.storedTriggers()
	second := s.launch(s.node("act.js", "gnb"))
	acted = append(acted, s.actedOn(second.stdout, stored[len(stored)-1])...)
	log, code := s.interrupt(second)
	require.Zero(t, code, log)
	require.NotContains(t, log, "missed")
	require.LessOrEqual(t, len(acted), len(stored)+1, "only the trigger that was in flight may come twice")
	require.Equal(t, stored, slices.Compact(acted))

	s.drive("g")
	connection, err := bus.Connect(t.Context(), bus.Config{URL: url, Namespace: "default"}, zerolog.Nop())
	require.NoError(t, err)
	defer connection.Close()
	require.NoError(t, connection.Stream(schemas.Triggers, 0).Purge(t.Context()))
	third := s.launch(s.node("act.js", "gnb"))
	require.Contains(t, s.await(third.stderr, ".+"), "may have been missed")
}
