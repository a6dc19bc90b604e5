package main

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/evaluation/score"
	"eshop/internal/fixture"
	"eshop/pipeline"
	"eshop/producers/simulator/handover"
)

func newStarterShell(t *testing.T) *shell {
	s := newShell(t)
	_, file := fixture.Starter(t)
	s.write("model", string(file))
	return s
}

func (s *shell) evaluation(line string) (result evaluation) {
	require.NoError(s, json.Unmarshal([]byte(s.run("evaluate --json "+line)), &result))
	return result
}

func TestLabelledRowsScoreAsTheirRawFeedDoes(t *testing.T) {
	s := newStarterShell(t)
	s.run("simulate --scenario paper-nlos --ues 10 --duration 15s --out feed.parquet")
	for folder, flags := range map[string]string{"plain": "", "machine": " --labels machine --offset 1"} {
		s.run("process --in feed.parquet --out " + folder + flags)
		want := s.run("evaluate --model model --json --in feed.parquet" + flags)
		require.JSONEq(t, want, s.run("evaluate --model model --json --in "+folder))
	}
	for line, want := range map[string]string{
		"evaluate --model model --in plain feed.parquet":       "give --in one kind or the other",
		"evaluate --model model --in plain --labels serving":   "--labels cannot go with labelled rows",
		"evaluate --model model --in plain --max-countdown 5s": "--max-countdown cannot go with labelled rows",
		"run --out out --in plain":                             "a run starts from raw reports",
	} {
		_, log, code := s.try(line)
		require.Equal(t, 1, code, line)
		require.Contains(t, log, want)
	}
}

func TestFlagsOfTheOtherSourceAreRefused(t *testing.T) {
	s := newStarterShell(t)
	for line, want := range map[string]string{
		"run --out out --in feed.csv --speed 31":                 "--speed is for the simulator",
		"run --out out --labels machine":                         "--labels is for a feed",
		"evaluate --model model --scenario city --max-gap 100ms": "--max-gap is for a feed",
	} {
		_, log, code := s.try(line)
		require.Equal(t, 1, code, line)
		require.Contains(t, log, want)
	}
}

func TestCommandsSayThatTheSettingsAreNotTheModels(t *testing.T) {
	s := newStarterShell(t)
	const warning = "the rule stood in on 3750 reports under another offset"
	s.run("simulate --offset 0 --ues 10 --duration 15s --out feed.parquet")
	for _, line := range []string{"predict --out predicted", "evaluate --json"} {
		_, log, code := s.try(line + " --model model --in feed.parquet --offset 0")
		require.Zero(t, code, log)
		require.Contains(t, log, warning)
	}
	result := s.evaluation("--model model --scenario paper-los --offset 0 --ues 10 --duration 15s")
	require.Greater(t, float64(result.Model.Ready), 0.95)
	require.Greater(t, float64(result.Loop.Schemes[handover.ESHOP].NoWait.Value), 95.0)
	require.Greater(t, float64(result.Loop.Schemes[handover.Rule].NoWait.Value), 95.0)

	s.run("model amend model --offset 0 --hysteresis 1 --time-to-trigger 40ms --out amended")
	require.Zero(t, s.evaluation("--model amended --in feed.parquet --offset 0").Unfit.Settings)
}

func TestThePreparationTimeReachesTheClosedLoop(t *testing.T) {
	s := newStarterShell(t)
	s.env = []string{"PATH="}
	const flags = " --scenario paper-los --ues 10 --duration 15s --preparation 300ms"
	evaluated := s.evaluation("--model model" + flags)
	var ran pipeline.Result
	require.NoError(t, json.Unmarshal([]byte(s.run("run --out out --json"+flags)), &ran))
	for _, result := range []evaluation{evaluated, {ran.Test, ran.Loop}} {
		require.Equal(t, [2]score.Figure{300, 300}, result.Loop.PreparationMs)
		require.InDelta(t, 2+300+2, float64(result.Loop.Schemes[handover.Legacy].DelayMs.Value), 1e-6)
	}
	require.Less(t, float64(evaluated.Model.Ready), 0.1, "that model was set for 35 ms")
	require.Less(t, float64(evaluated.Loop.Schemes[handover.ESHOP].NoWait.Value), 10.0)
	require.Greater(t, float64(ran.Loop.Schemes[handover.ESHOP].NoWait.Value), 80.0, "a run trains for the preparation time")
}

func TestTheDefaultRuleSuitsTheSettingsAndTheUsersOwnStands(t *testing.T) {
	s := newShell(t)
	s.run("simulate --offset 0 --ues 10 --duration 15s --out feed.parquet")
	s.run("process --in feed.parquet --out data")
	used := fmt.Sprintf(" %d used", s.episodes("data").Size().Handovers)
	_, log, _ := s.try("predict --in feed.parquet --offset 0 --out default")
	require.Contains(t, log, used)
	_, log, _ = s.try("predict --in feed.parquet --offset 0 --rule-db 2 --out own")
	require.Contains(t, log, "late")
	require.NotContains(t, log, used)
}
