package main

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/evaluation/score"
	"eshop/pipeline"
	"eshop/schemas"
)

func TestRunWithoutATrainerSaysSoAndUsesTheStarter(t *testing.T) {
	s := newShell(t)
	s.env = []string{"PATH="}
	stdout, log, code := s.try("run --ues 30 --duration 12s --out out")
	require.Zero(t, code, log)
	require.Regexp(t, "(?s)skipping training.*make install", log)
	for _, text := range []string{stdout, s.read("out/report.html"), s.run("model show out/model.safetensors")} {
		require.Contains(t, text, "starter model")
	}
	var result pipeline.Result
	require.NoError(t, json.Unmarshal([]byte(s.read("out/scores.json")), &result))
	require.True(t, result.Test.Starter)
	require.Less(t, result.Test.Model.RMSE, score.PaperLOS[4])

	// This feed's cells have the ids that it was fitted to, and there are too few handovers to train on.
	s.run("simulate --scenario paper-nlos --ues 2 --duration 10s --out feed.parquet")
	require.Contains(t, s.run("run --in feed.parquet --out mine"), "not fitted to this data")
	require.NoError(t, json.Unmarshal([]byte(s.read("mine/scores.json")), &result))
	require.Equal(t, result.Test.Rule.F1, result.Test.Model.F1, "the rule's triggers are judged by the rule's lead")
	triggers := s.fileTriggers("mine")
	require.NotEmpty(t, triggers)
	for _, trigger := range triggers {
		require.Equal(t, schemas.RuleID, trigger.Model)
	}
}
