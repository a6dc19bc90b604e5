package trainer_test

import (
	"context"
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/evaluation/evaluate"
	"eshop/internal/fixture"
	"eshop/predictor/model"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
	"eshop/trainer"
	"eshop/trainer/corpus"
)

const smallRegion = "base: region\nlayout: {sites: 7, spacing: 400}\nsecond_carrier: {carrier_ghz: 0}\n"

func drives(t *testing.T, scene string, ues int, seed uint64) *schemas.Batch {
	return fixture.Collect(t, fixture.Simulator(t, scene, sim.Config{UEs: ues, Duration: time.Minute, Seed: seed, ByUE: true}))
}

func trainTrees(t *testing.T, data *corpus.Corpus, ready float64) (*model.Model, trainer.Result) {
	options := trainer.Options{Preset: trainer.Auto, Ready: ready, Preparation: 35 * time.Millisecond, Targets: 2, Steps: 120, Seed: 1}
	m, result, err := trainer.Train(t.Context(), nil, data, options, func(string, int, int, float64) {})
	require.NoError(t, err)
	file, err := m.Marshal()
	require.NoError(t, err)
	stored, err := model.Unmarshal(file)
	require.NoError(t, err)
	require.Equal(t, m.Forest.Size(), stored.Forest.Size())
	return stored, result
}

func scored(t *testing.T, m *model.Model, batch *schemas.Batch) evaluate.Report {
	report, err := evaluate.Run(t.Context(), m, fixture.Corpus(t, batch).Episodes, m.Preparation)
	require.NoError(t, err)
	return report
}

func TestOneModelBeatsTheRuleAtEachReportRate(t *testing.T) {
	at := func(periods string) string {
		return smallRegion + "report: {events_only: 0, periods: [" + periods + "]}"
	}
	m, result := trainTrees(t, fixture.Corpus(t, drives(t, at("120ms, 240ms, 480ms, 1020ms"), 500, 1)), 0.9)
	require.Equal(t, trainer.ChoseFitted, result.Chosen)
	require.Zero(t, result.Folds)
	for _, period := range []string{"120ms", "240ms", "480ms", "1020ms"} {
		report := scored(t, m, drives(t, at(period), 80, 2))
		t.Logf("%s: ready %.3f, cost ratio %.2f; the rule %.3f, %.2f", period, report.Model.Ready, report.CostRatio, report.Rule.Ready, report.Rule.CostRatio)
		require.Zero(t, report.Unfit, period)
		require.Less(t, report.CostRatio, min(report.Rule.CostRatio, 1), period)
		require.InDelta(t, 0.9, float64(report.Model.Ready), 0.06, period)
	}

	elsewhere := scored(t, m, drives(t, at("40ms"), 40, 2))
	require.Greater(t, 2*elsewhere.Unfit.Cell, elsewhere.Reports, "the site's trees were not trained at this rate")
	require.Less(t, elsewhere.CostRatio, min(elsewhere.Rule.CostRatio, 1), "so the general ones trigger")
}

func TestOtherRatesMakeUpForUEsThatReportOnlyEvents(t *testing.T) {
	_, result := trainTrees(t, fixture.Corpus(t, drives(t, smallRegion+"report: {events_only: 0.15, periods: [240ms]}", 200, 1)), 0.8)
	require.True(t, result.BeatsRule)
	require.GreaterOrEqual(t, float64(result.Tuning.Known.Ready), 0.8)
}

func TestSettingsThatNobodyGaveAreEstimatedAndKept(t *testing.T) {
	const scene = smallRegion + "report: {events_only: 0, periods: [120ms]}"
	withoutSettings := func(batch *schemas.Batch) *schemas.Batch {
		records := slices.DeleteFunc(slices.Clone(batch.Records), func(r schemas.Record) bool { return r.Kind == schemas.KindSettings })
		return fixture.Batch(schemas.FromA3, records...)
	}
	train, test := drives(t, scene, 100, 1), drives(t, scene, 80, 2)
	told, result := trainTrees(t, fixture.Corpus(t, train), 0.9)
	require.Empty(t, told.Estimated)
	require.Equal(t, 5, result.Folds)
	require.Equal(t, result.Train, result.Validation, "every UE that is trained on is validated on too")

	untold, result := trainTrees(t, fixture.Corpus(t, withoutSettings(train)), 0.9)
	require.Greater(t, result.EstimatedCells, 10)
	estimated := scored(t, untold, withoutSettings(test))
	require.Less(t, estimated.CostRatio, 1.25*scored(t, told, test).CostRatio)
	require.Equal(t, estimated.Reports, estimated.Unfit.Estimated)
	untold.Criteria = nil
	require.Greater(t, scored(t, untold, withoutSettings(test)).CostRatio, estimated.CostRatio)
}

func TestAMovedAntennaDegradesTreesGently(t *testing.T) {
	m, _ := trainTrees(t, fixture.Corpus(t, drives(t, "base: paper-los", 100, 1)), 0.99)
	for _, tilt := range []string{"0", "2", "5"} {
		report := scored(t, m, drives(t, "radio: {antenna: {downtilt: "+tilt+"}}", 20, 2))
		t.Logf("%s°: ready %.3f, cost ratio %.2f", tilt, report.Model.Ready, report.CostRatio)
		require.Greater(t, float64(report.Model.Ready), 0.85, tilt)
	}
}

func TestTreesRepeatAndSurviveAnInterruption(t *testing.T) {
	data := fixture.Corpus(t, drives(t, "base: paper-nlos", 8, 1))
	first, _ := trainTrees(t, data, 0.9)
	second, _ := trainTrees(t, data, 0.9)
	require.Equal(t, first.ID, second.ID)

	// The first call follows the first fold, and the sixth the first tree of the last fit.
	for _, calls := range []int{1, 6} {
		ctx, stop := context.WithCancel(t.Context())
		options := trainer.Options{Preset: trainer.Trees, Ready: 0.9, Targets: 2}
		_, result, err := trainer.Train(ctx, nil, data, options, func(string, int, int, float64) {
			calls--
			if calls == 0 {
				stop()
			}
		})
		stop()
		require.NoError(t, err)
		require.Equal(t, trainer.Interrupted, result.Fit.Ending)
		require.Positive(t, result.Validation.Handovers)
	}

	file, err := first.Marshal()
	require.NoError(t, err)
	require.Zero(t, binary.LittleEndian.Uint64(file)%8, "the tensors are aligned")
}
