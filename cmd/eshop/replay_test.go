package main

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/schemas"
)

// outputOf drains both stages in the namespace.
func (s *shell) outputOf(namespace string) ([]schemas.Row, []schemas.Trigger) {
	s.run("process --drain --out", namespace, "--namespace", namespace)
	s.run("predict --drain --model model --namespace", namespace)
	return s.rows(namespace), s.busTriggers("--namespace", namespace)
}

func TestAReplayAtAnySpeedGivesTheSameRowsAndTriggers(t *testing.T) {
	s := newShell(t)
	s.startBus()
	s.writeModel("model", 1)
	s.run("simulate --ues 20 --duration 2s")
	s.run("archive --drain --out archive")
	s.run("simulate --ues 3 --duration 2s --seed 2 --time-to-trigger 80ms")
	s.run("archive --drain --out archive")
	rows, triggers := s.outputOf("default")
	require.NotEmpty(t, triggers)

	for into, flags := range map[string]string{"flat": "", "paced": "--speed 1", "archived": "--archive archive", "both": "--archive archive archive --speed 8"} {
		began := time.Now()
		s.run("replay " + flags + " --into " + into)
		require.True(t, into != "paced" || time.Since(began) > 1900*time.Millisecond, "it keeps pace")
		s.run("replay --into " + into) // adds nothing
		replayedRows, replayedTriggers := s.outputOf(into)
		fixture.RequireSame(t, rows, replayedRows)
		require.Equal(t, triggers, replayedTriggers, into)
	}
	require.Equal(t, triggers, s.busTriggers(), "the live namespace has no more")
}

func TestAReplayTakesOnlyItsSelection(t *testing.T) {
	s := newShell(t)
	s.startBus()
	s.run("simulate --ues 6 --duration 3s")
	s.run("archive --drain --out archive")
	s.run("process --drain --out all")
	all, last := s.rows("all"), s.status().Streams[0].Last
	s.run("simulate --ues 1 --duration 1s --seed 2")
	s.run("archive --drain --out archive")

	for name, origin := range map[string]string{"stream": "", "archive": "--archive archive "} {
		s.run("replay "+origin+"--from 2026-01-01T00:00:01Z --until 2026-01-01T01:00:02+01:00 --into part-"+name, "--ue", all[0].UE, "--ue", all[len(all)-1].UE)
		s.run("process --drain --out part-" + name + " --namespace part-" + name)
		part := s.rows("part-" + name)
		require.Len(t, part, 2*25, "they are closed, so none is held back")
		require.False(t, slices.ContainsFunc(part, func(row schemas.Row) bool { return row.Time < fixture.At(1000) || row.Time >= fixture.At(2000) }))

		require.Contains(t, s.log("replay "+origin+"--into early-"+name, "--to-sequence", fmt.Sprint(last)), "stored 450 reports")
		require.Contains(t, s.log("replay "+origin+"--into late-"+name, "--from-sequence", fmt.Sprint(last+1)), "stored 25 reports")
	}

	s.run("simulate --ues 1 --duration 1s --namespace live")
	s.run("delete part-stream")
	require.Contains(t, s.run("status --namespace part-stream"), "Nothing has run")
	for line, want := range map[string]string{
		"replay --namespace part-stream":           "no such namespace",
		"delete live":                              "add --force",
		"replay --into live":                       "its triggers may be live",
		"replay --into default --namespace x":      "fires no live triggers",
		"replay --ue nobody":                       "nothing to replay",
		"replay --archive all":                     "not a file of archived records",
		"replay --speed=-1":                        "--speed must be",
		"replay --from-sequence 9 --to-sequence 2": "must not be below",
	} {
		_, log, code := s.try(line)
		require.NotZero(t, code, line)
		require.Contains(t, log, want)
	}
}

func (s *shell) log(line string, more ...string) string {
	_, log, code := s.try(line, more...)
	require.Zero(s, code, log)
	return log
}
