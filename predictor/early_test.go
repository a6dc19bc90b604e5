package predictor_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/predictor"
	"eshop/predictor/general"
	"eshop/predictor/guard"
	"eshop/predictor/policy"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

func following(batch *schemas.Batch, settings schemas.Settings) *schemas.Batch {
	record := schemas.Record{Kind: schemas.KindSettings, Settings: &settings}
	return &schemas.Batch{Labelling: batch.Labelling, Records: append([]schemas.Record{record}, batch.Records...)}
}

func isHandOver(trigger schemas.Trigger) bool { return trigger.Action == schemas.HandOver }

func handOvers(output predictor.Output) []schemas.Trigger {
	return slices.DeleteFunc(slices.Clone(output.Triggers), func(trigger schemas.Trigger) bool { return !isHandOver(trigger) })
}

func TestOnlyTheSettingsAllowAnEarlyHandover(t *testing.T) {
	m, _, err := general.Model(0.95, 35*time.Millisecond)
	require.NoError(t, err)
	judge := predictor.ByModel(m)
	drives := fixture.Collect(t, fixture.Simulator(t, "event: {time_to_trigger: 320ms}", sim.Config{UEs: 12, Duration: 15 * time.Second}))
	usual := whole(judge, drives)
	require.Empty(t, handOvers(usual))

	halved := following(drives, schemas.Settings{EarlyShare: new(float32(0.5))})
	early := whole(judge, halved)
	require.Equal(t, usual.Triggers, slices.DeleteFunc(slices.Clone(early.Triggers), isHandOver), "the other triggers stay as they are")
	require.NotEmpty(t, handOvers(early))
	for _, trigger := range handOvers(early) {
		require.True(t, schemas.IsInShare(trigger.UE, 0.5))
		require.NoError(t, trigger.Validate())
		foretold := slices.ContainsFunc(drives.Records, func(r schemas.Record) bool {
			wait := r.Time.Sub(trigger.Time)
			return r.Kind == schemas.KindA3 && r.UE == trigger.UE && r.Target == trigger.Target && wait >= 0 && wait < time.Second
		})
		require.True(t, foretold || trigger.Time > fixture.At(14_000), "%+v", trigger)
	}

	terse := predictor.NewStage(judge)
	terse.TriggersOnly = true
	onTheBus, _ := terse.Handle(halved)
	require.Equal(t, early.Triggers, onTheBus.Triggers)

	controls := &schemas.Batch{Labelling: drives.Labelling}
	controls.Records = slices.DeleteFunc(slices.Clone(drives.Records), func(r schemas.Record) bool { return schemas.IsInShare(r.UE, 0.5) })
	ofControls, _ := predictor.NewStage(judge).Handle(controls)
	require.NotEmpty(t, ofControls.Evidence)
	require.Equal(t, ofControls.Evidence, onTheBus.Evidence, "the guard hears only of the other UEs")

	inOneCell := handOvers(whole(judge, following(drives, schemas.Settings{Cell: "1", EarlyShare: new(float32(1))})))
	require.NotEmpty(t, inOneCell)
	require.False(t, slices.ContainsFunc(inOneCell, func(trigger schemas.Trigger) bool { return trigger.Serving != "1" }))

	bold := whole(judge, following(drives, schemas.Settings{EarlyShare: new(float32(0.5)), EarlyConfidence: new(float32(0.3))}))
	require.Greater(t, len(handOvers(bold)), len(handOvers(early)))
	require.Empty(t, handOvers(whole(judge, after(halved, guard.Decision{Model: m.ID, IsFallback: true}))), "a tripped guard stops them")
	require.Empty(t, handOvers(whole(judge.WithRule(judge.Fallback), halved)))
}

func TestAChangeOfCellWithNoEventReportEndsEveryPreparation(t *testing.T) {
	reports := fixture.Batch(schemas.FromA3, fixture.Report("u", 0, "a", -80, -76, -76), fixture.Report("u", 40, "b", -90, -80, -76))
	output := whole(predictor.ByRule(policy.DefaultRule()), following(reports, schemas.Settings{EarlyShare: new(float32(1))}))
	last := output.Triggers[len(output.Triggers)-1]
	require.Equal(t, []any{schemas.Prepare, "b", "c"}, []any{last.Action, last.Serving, last.Target}, "the new cell holds nothing yet")
	require.Equal(t, []schemas.Outcome{schemas.Used, schemas.PassedOver}, []schemas.Outcome{output.Preparations[0].Outcome, output.Preparations[1].Outcome})
}
