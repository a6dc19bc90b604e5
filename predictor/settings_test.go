package predictor_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/predictor/starter"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

func starterModel(t *testing.T) *model.Model {
	file, err := starter.File(true)
	require.NoError(t, err)
	m, err := model.Unmarshal(file)
	require.NoError(t, err)
	return m
}

func readiness(output predictor.Output) float64 {
	used := 0
	for _, preparation := range output.Preparations {
		if preparation.Outcome == schemas.Used {
			used++
		}
	}
	return float64(used) / float64(output.Handovers)
}

func TestUnderOtherSettingsTheRuleStandsInAndIsReady(t *testing.T) {
	m := starterModel(t)
	require.Equal(t, schemas.PaperSettings(), m.Settings)
	for _, event := range []string{
		"{offset_db: 0}", "{offset_db: 0.5}", "{offset_db: 6}", "{hysteresis_db: 0}", "{time_to_trigger: 0s}", "{offset_db: 0, time_to_trigger: 320ms}",
	} {
		drives := fixture.Collect(t, fixture.Simulator(t, "event: "+event, sim.Config{UEs: 15, Duration: 20 * time.Second, Seed: 3}))
		served, _ := predictor.NewStage(predictor.ByModel(m)).Handle(drives)
		require.Equal(t, predictor.Unfit{Settings: drives.Reports()}, served.Unfit, event)
		require.Greater(t, readiness(served), 0.98, event)
		for _, trigger := range served.Triggers {
			require.Equal(t, schemas.RuleID, trigger.Model, event)
		}
		for _, judge := range []predictor.Judge{predictor.ByRule(policy.DefaultRule()), predictor.ByModel(m).WithRule(policy.DefaultRule())} {
			output, _ := predictor.NewStage(judge).Handle(drives)
			require.Greater(t, readiness(output), 0.98, event)
		}
	}
}

func TestARuleOfTheUsersOwnKeepsItsMargin(t *testing.T) {
	batch := fixture.Batch(schemas.FromA3, margins(40, -1, 0, 1, 2)...)
	batch.Labelling.OffsetDB = 0
	for _, judge := range []predictor.Judge{predictor.ByRule(policy.PlainRule(2)), predictor.ByModel(starterModel(t)).WithRuleAt(2)} {
		require.Equal(t, []string{"120 prepare b until 620"}, lines(whole(judge, batch).Triggers))
	}
}
