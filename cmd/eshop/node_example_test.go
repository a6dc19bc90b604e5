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

// actOn adds the example's output to the triggers so far, until they include all that are stored.
func (s *shell) actOn(output *bufio.Reader, acted []schemas.Trigger) []schemas.Trigger {
	for _, stored := range s.storedTriggers() {
		for !slices.Contains(acted, stored) {
			var trigger schemas.Trigger
			require.NoError(s, json.Unmarshal([]byte(s.await(output, ".+")), &trigger))
			acted = append(acted, trigger)
		}
	}
	return acted
}

func TestTheNodeExampleMissesNoTriggerAcrossARestart(t *testing.T) {
	const streams = 2
	s := newShell(t)
	url, _ := s.startBus()
	s.run("route --drain --partitions 64")
	first := s.launch(s.node("act.js", "gnb"))
	s.await(first.stderr, "acting on")
	s.drive("a", "b", "c")
	acted := s.actOn(first.stdout, nil)
	require.NoError(t, first.Process.Kill())

	s.drive("d", "e", "f")
	second := s.launch(s.node("act.js", "gnb"))
	acted = s.actOn(second.stdout, acted)
	log, code := s.interrupt(second)
	require.Zero(t, code, log)
	require.NotContains(t, log, "missed")
	stored := s.storedTriggers()
	require.LessOrEqual(t, len(acted), len(stored)+streams, "only the triggers that were in flight may come twice")
	require.Equal(t, sortedByUE(stored), slices.Compact(sortedByUE(acted)))

	s.drive("g")
	connection, err := bus.Connect(t.Context(), bus.Config{URL: url, Namespace: "default"}, zerolog.Nop())
	require.NoError(t, err)
	defer connection.Close()
	require.Len(t, connection.Streams[schemas.Triggers], streams)
	for _, stream := range connection.Streams[schemas.Triggers] {
		require.NotZero(t, stream.CachedInfo().State.Msgs)
		require.NoError(t, stream.Purge(t.Context()))
	}
	third := s.launch(s.node("act.js", "gnb"))
	require.Contains(t, s.await(third.stderr, ".+"), "may have been missed")
}
