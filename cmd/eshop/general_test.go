package main

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/pipeline"
	"eshop/schemas"
	"eshop/trainer"
)

func (s *shell) runResult(folder string) (result pipeline.Result) {
	require.NoError(s, json.Unmarshal([]byte(s.read(folder+"/scores.json")), &result))
	return result
}

func TestRunWithoutATrainerFitsTrees(t *testing.T) {
	s := newShell(t)
	s.env = []string{"PATH="}
	require.Contains(t, s.run("run --ues 30 --duration 12s --out out"), "-fold cross-validation")
	result := s.runResult("out")
	require.Equal(t, trainer.Trees, result.Preset)
	require.Greater(t, float64(result.Test.Model.Ready), 0.85)
	require.Equal(t, result.Test.Model.CostRatio, result.CostRatio)
	require.True(t, result.CostRatio.Defined())

	_, log, code := s.try("train --data out/data --out tcn --preset compact")
	require.Equal(t, 1, code)
	require.Contains(t, log, "make install")
}

func TestRunOnTooLittleDataUsesTheGeneralModel(t *testing.T) {
	s := newShell(t)
	s.run("simulate --scenario paper-nlos --ues 2 --duration 10s --out feed.parquet")
	stdout := s.run("run --in feed.parquet --out mine")
	for _, text := range []string{stdout, s.read("mine/report.html")} {
		require.Contains(t, text, "not fitted to this data")
	}
	require.True(t, s.runResult("mine").Test.Starter)
	triggers := s.fileTriggers("mine")
	require.NotEmpty(t, triggers)
	for _, trigger := range triggers {
		require.NotEqual(t, schemas.RuleID, trigger.Model)
	}
}

func TestTheGeneralModelIsSetAtRunTime(t *testing.T) {
	s := newShell(t)
	s.write("region.yaml", "base: region\nreport: {events_only: 0}")
	s.run("simulate --scenario region.yaml --ues 60 --duration 40s --out feed.parquet")
	modest := s.evaluation("--model general --in feed.parquet --ready 0.7")
	keen := s.evaluation("--model general --in feed.parquet --ready 0.97")
	require.Greater(t, keen.Model.Ready, modest.Model.Ready)
	require.Greater(t, keen.Model.HeldMs, modest.Model.HeldMs)
	require.Less(t, keen.CostRatio, keen.Rule.CostRatio)
	require.Zero(t, keen.Unfit)
	require.Positive(t, float64(keen.Rule.F1))
	require.NotEqual(t, keen.Rule.HeldMs, keen.Extrapolation.HeldMs)

	slow := s.evaluation("--model general --in feed.parquet --ready 0.97 --preparation 150ms")
	require.InDelta(t, float64(keen.Model.Ready), float64(slow.Model.Ready), 0.1)
	require.Greater(t, slow.Model.LeadMs[50], keen.Model.LeadMs[50])

	s.run("model export general --ready 0.97 --out set.safetensors")
	require.Equal(t, keen.Model.Figures, s.evaluation("--model set.safetensors --in feed.parquet").Model.Figures)
	for line, want := range map[string]string{
		"predict --model set.safetensors --ready 0.9 --in feed.parquet --out p": "--ready sets only the general model",
		"predict --ready 0.9 --in feed.parquet --out p":                         "--ready sets only the general model",
		"predict --model general --ready 95 --in feed.parquet --out p":          "from 0.5 to 0.995",
		"model show set.safetensors --preparation 50ms":                         "--preparation sets only the general model",
	} {
		_, log, code := s.try(line)
		require.Equal(t, 1, code, line)
		require.Contains(t, log, want, line)
	}
}

func TestRetrainingKeepsWhatTheGeneralModelWasSetFor(t *testing.T) {
	s := newShell(t)
	s.run("simulate --ues 70 --duration 20s")
	s.run("model promote general --ready 0.9 --preparation 87ms")
	s.run("process --drain --out data")
	var result trainer.Result
	require.NoError(t, json.Unmarshal([]byte(s.run("train --follow --drain --every 100 --steps 1 --preset trees --json")), &result))
	require.Equal(t, trainer.Options{Preset: trainer.Trees, Ready: 0.9, Preparation: 87 * time.Millisecond, Targets: 2, Steps: 1, Seed: 1}, result.Options)
}

func TestEstimatedSettingsAreToldOfAndCanBeAmended(t *testing.T) {
	s := newShell(t)
	s.run("simulate --offset 8 --ues 20 --duration 15s --out other.parquet")
	s.run("process --in other.parquet --offset 3 --out data")
	require.Contains(t, s.run("train --data data --preset trees --steps 5 --out model"), "keeps estimated ones for 3 cells")
	s.run("simulate --ues 10 --duration 15s --seed 2 --out paper.parquet")
	require.Contains(t, s.run("evaluate --model model --in paper.parquet"), "settings that training estimated")

	s.run("model amend model --offset 3 --hysteresis 1 --time-to-trigger 40ms --out amended")
	amended := s.evaluation("--model amended --in paper.parquet")
	require.Zero(t, amended.Unfit.Estimated)
	require.Greater(t, float64(amended.Model.Ready), 0.9)
}
