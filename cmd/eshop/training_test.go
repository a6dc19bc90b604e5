//go:build libtorch

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/evaluation/evaluate"
	"eshop/evaluation/score"
	"eshop/internal/fixture"
	"eshop/pipeline"
	"eshop/producers/simulator/handover"
	"eshop/trainer"
)

var buildTrainer = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-tags", "libtorch", "-o", programs, "../eshop-train").CombinedOutput()
})

func newTrainingShell(t *testing.T) *shell {
	output, err := buildTrainer()
	require.NoError(t, err, string(output))
	s := newShell(t)
	s.env = append(s.env, "PATH="+programs+string(filepath.ListSeparator)+os.Getenv("PATH"))
	return s
}

func (s *shell) result(line string, more ...string) (result trainer.Result) {
	require.NoError(s, json.Unmarshal([]byte(s.run(line, append(more, "--json")...)), &result))
	return result
}

func TestRun(t *testing.T) {
	s := newTrainingShell(t)
	const small = "run --ues 20 --duration 12s --steps 60 --device cpu --out out"
	overTheBus := s.result(small)
	require.Equal(t, 2, overTheBus.Test.UEs)
	var scores map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(s.read("out/scores.json")), &scores))
	require.Contains(t, string(scores["closed_loop"]), `"seed": 2`, "the loop drives UEs that training did not see")
	delete(scores, "closed_loop")
	trained, err := json.Marshal(scores)
	require.NoError(t, err)
	require.JSONEq(t, s.run("train --data out/data --steps 60 --device cpu --out again --json"), string(trained))
	for _, part := range []string{"Fig. 4", "Fig. 5", "Fig. 12", "Fig. 13", "Fig. 14", "Ready against held", "0.142, 0.158", "in lockstep over the bus"} {
		require.Contains(t, s.read("out/report.html"), part)
	}
	require.Equal(t, s.fileTriggers("out"), s.busTriggers("--store", "out/bus"))

	table := s.run(small + " --seed 2")
	require.Regexp(t, `(?s)rule at .* dB.*paper: LOS.*RMSE.*0\.142.*Ready`, table)
	require.Equal(t, 20*300, s.episodes("out/data").Size().Reports, "a second run replaces the first")

	_, log, code := s.try("run --ues 2 --duration 5s --out out --preset compact")
	require.Equal(t, 1, code)
	require.Contains(t, log, "eshop: too little data to train on")
	require.FileExists(t, s.path("out/model.safetensors"), "a failed run leaves the last one's results")

	s.write("out/data/notes.txt", "mine")
	_, log, _ = s.try(small)
	require.Contains(t, log, "holds data/notes.txt (4 bytes), which 'eshop run' did not make")
	require.FileExists(t, s.path("out/data/notes.txt"))
}

func TestTheTrainersErrorsAreOneLine(t *testing.T) {
	s := newTrainingShell(t)
	s.run("simulate --ues 1 --duration 10s --out feed.parquet")
	s.run("process --in feed.parquet --out data")
	for line, want := range map[string]string{
		"train --out model --data data":           "too little data to train on",
		"train --out model --data feed.parquet":   "not a file of labelled rows",
		"train --out model --data nothing":        "no such file",
		"train --out model --data data --ready 2": "readiness goal",
		"train --out data --data data":            "not a plain file",
	} {
		_, log, code := s.try(line)
		require.Equal(t, 1, code, line)
		require.Regexp(t, "^eshop: .*"+want+".*\n$", log)
		require.NoFileExists(t, s.path("model"))
	}
}

func TestCtrlCKeepsTheBestModelSoFar(t *testing.T) {
	s := newTrainingShell(t)
	s.run("simulate --ues 20 --duration 12s --out feed.parquet")
	s.run("process --in feed.parquet --out data")
	earlier := s.writeModel("model", 1)
	training := s.start("train --data data --out model --steps 1000")
	s.await(training.stderr, "step 200 of 1000")
	log, code := s.interrupt(training)
	require.Equal(t, 130, code, log)
	require.Contains(t, s.run("model show model"), earlier)
	require.Contains(t, s.run("model show model.interrupted"), "interrupted after")
	var report evaluate.Report
	require.NoError(t, json.Unmarshal([]byte(s.run("evaluate --model model.interrupted --in feed.parquet --json")), &report))
	require.Greater(t, float64(report.Model.R2), 0.5)
}

func TestAccuracyOnTheReferenceFeed(t *testing.T) {
	fixture.Long(t)
	train, test := fixture.Shared(t, "reference/los-train.parquet"), fixture.Shared(t, "reference/los-test.parquet")
	s := newTrainingShell(t)
	s.run("process --out train --in", train)
	s.run("train --data train --out model")
	var report evaluate.Report
	require.NoError(t, json.Unmarshal([]byte(s.run("evaluate --model model --json --in", test)), &report))
	t.Log(report.Summary())
	require.GreaterOrEqual(t, float64(report.Model.R2), 0.95)
	require.LessOrEqual(t, float64(report.Model.RMSE), 0.06)
	require.GreaterOrEqual(t, float64(report.Model.Ready), 0.95)
	require.Less(t, float64(report.Model.HeldMs), float64(report.Rule.HeldMs))
}

func TestTheDefaultModelInThePapersScenario(t *testing.T) {
	fixture.Long(t)
	var result pipeline.Result
	require.NoError(t, json.Unmarshal([]byte(newTrainingShell(t).run("run --scenario paper-nlos --out out --json")), &result))
	require.Less(t, result.Test.Model.RMSE, score.PaperNLOS[4])
	ours, rule := result.Loop.Schemes[handover.ESHOP], result.Loop.Schemes[handover.Rule]
	require.GreaterOrEqual(t, float64(ours.NoWait.Value), 98.0)
	require.Less(t, ours.HeldMs.Value, rule.HeldMs.Value)
}

func TestAModelLearnsA5(t *testing.T) {
	s := newTrainingShell(t)
	var result pipeline.Result
	require.NoError(t, json.Unmarshal([]byte(s.run("run --threshold1=-88 --threshold2=-85 --ues 60 --duration 20s --steps 400 --out out --json")), &result))
	require.Contains(t, s.run("model show out/model.safetensors"), "event A5 at -88 and -85 dBm")
	require.Greater(t, result.Test.Model.R2, max(result.Test.Extrapolation.R2, 0.7))
	require.Greater(t, float64(result.Loop.Schemes[handover.ESHOP].NoWait.Value), 90.0)

	_, log, _ := s.try("evaluate --model out/model.safetensors --scenario paper-los --ues 2")
	require.Contains(t, log, "the model foretells A5 at -88 and -85 dBm, but these handovers follow A3")
	s.run("simulate --ues 2 --duration 4s --out a3.parquet")
	_, log, _ = s.try("predict --model out/model.safetensors --in a3.parquet --out predicted")
	require.Contains(t, log, "the rule stood in on 200 reports whose handovers follow another event")
}

func TestATCNKeepsTheSettingsOfItsRows(t *testing.T) {
	s := newTrainingShell(t)
	s.env = append(s.env, "ESHOP_PRESET=compact")
	s.run("simulate --offset 0 --time-to-trigger 80ms --ues 20 --duration 12s --out feed.parquet")
	s.run("process --in feed.parquet --offset 0 --out data/own")
	require.Zero(t, s.result("train --data data --out model --steps 1").Test.Unfit.Settings)
	require.Contains(t, s.run("model show model"), "offset 0 dB, hysteresis 1 dB, time-to-trigger 80ms")
	require.Contains(t, s.run("evaluate --model model --in data"), "training read 1 of these files")

	s.run("simulate --seed 2 --ues 8 --duration 12s --out other.parquet")
	s.run("process --in other.parquet --out data/other")
	require.Contains(t, s.run("evaluate --model model --in data"), "The rule stood in on 2400 reports")
	require.Zero(t, s.result("train --data data --out model --steps 1").Test.Unfit.Settings)
	require.Contains(t, s.run("model show model"), "and 1 other settings")
}

func TestRunOnOtherPeoplesData(t *testing.T) {
	fixture.Long(t)
	flights, drives := fixture.Shared(t, "feeds/uav-lte/*.csv"), fixture.Shared(t, "feeds/kit-vienna/drives.parquet")
	s := newTrainingShell(t)
	for want, result := range map[int]trainer.Result{
		15_742:  s.result("run --steps 50 --out flights --mapping nemo --in", flights),
		467_050: s.result("run --steps 50 --out drives --in", drives),
	} {
		require.Equal(t, want, result.Train.Reports+result.Test.Reports)
		require.Positive(t, float64(result.Test.Rule.Ready))
	}
}

func TestRetrainingKeepsTheOperatorsSettingsAndUsesDataOnce(t *testing.T) {
	s := newTrainingShell(t)
	s.run("simulate --ues 20 --duration 12s --seed 2 --out feed.parquet")
	s.run("process --in feed.parquet --out first")
	s.run("train --data first --out model --steps 1 --preparation 87ms --ready 0.8")
	s.run("model promote model")
	s.run("simulate --ues 70 --duration 20s")
	s.run("process --drain --out data")
	files, err := filepath.Glob(s.path("data/*/*.parquet"))
	require.NoError(t, err)
	require.NoError(t, os.Truncate(files[0], 10))

	options := s.result("train --follow --drain --every 100 --steps 1 --ready 0.9").Options
	require.Equal(t, []any{87 * time.Millisecond, 0.9}, []any{options.Preparation, options.Ready})
	_, log, code := s.try("train --follow --drain --every 100 --steps 1")
	require.Zero(t, code)
	require.Contains(t, log, "not training: 0 fresh handovers")
}

func TestRetrainingGoesOnAfterTheSettingsChange(t *testing.T) {
	s := newTrainingShell(t)
	for _, flags := range []string{"--ues 10", "--ues 70 --offset 0"} {
		s.run("simulate --duration 20s " + flags)
		s.run("process --drain --out data")
	}
	result := s.result("train --follow --drain --every 100 --steps 1")
	require.Zero(t, result.Test.ModelSettings.OffsetDB)
	require.Zero(t, result.Test.Unfit.Settings, "it serves both")
	require.Equal(t, 80, result.Train.UEs+result.Test.UEs)
}
