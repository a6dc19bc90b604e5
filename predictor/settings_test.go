package predictor_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

func starterModel(t *testing.T) *model.Model {
	m, _ := fixture.Starter(t)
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

func under(settings schemas.Settings, records ...schemas.Record) *schemas.Batch {
	return fixture.Batch(schemas.FromA3, append([]schemas.Record{{Kind: schemas.KindSettings, Settings: &settings}}, records...)...)
}

func TestTheRuleFollowsEachCandidatesLeadAndTimer(t *testing.T) {
	rising := margins(40, -2, -1, 0, 1, 2, 3, 4, 4, 4, 4, 4, 4, 4, 4)
	for want, settings := range map[string]schemas.Settings{
		"160 prepare b until 660": {Cell: "another", OffsetDB: new(float32(0))},
		"40 prepare b until 540":  {Cell: "a", OffsetDB: new(float32(0))},
		"80 prepare b until 580":  {Cell: "a", Neighbour: "b", IndividualOffsetDB: new(float32(2))},
		"120 prepare b until 620": {TimeToTriggerMS: new(float32(0))},
		// Its timer starts 1 dB before the entry, at 200 ms, and must run 320 ms less a preparation and a report.
		"480 prepare b until 980": {TimeToTriggerMS: new(float32(320))},
	} {
		require.Equal(t, want, lines(whole(predictor.ByRule(policy.DefaultRule()), under(settings, rising...)).Triggers)[0])
	}
	brief := margins(40, 4, 4, 4, 4, 0, 4, 4, 4, 4)
	for _, batch := range []*schemas.Batch{
		under(schemas.Settings{TimeToTriggerMS: new(float32(320))}, brief...),
		under(schemas.Settings{Neighbour: "b", Allowed: new(false)}, rising...),
		under(schemas.Settings{Event: schemas.EventNone}, rising...),
	} {
		require.Empty(t, whole(predictor.ByRule(policy.DefaultRule()), batch).Triggers)
		require.NotEmpty(t, whole(predictor.ByRule(policy.DefaultRule()), fixture.Batch(schemas.FromA3, batch.Records[1:]...)).Triggers)
	}
}

func TestAnEventOnAnotherQuantityComparesThatQuantity(t *testing.T) {
	report := fixture.Report("u", 0, "a", -80, -70, -90)
	onSINR := schemas.Settings{Quantity: new(schemas.SINR)}
	output, _ := predictor.NewStage(predictor.ByRule(policy.DefaultRule())).Handle(under(onSINR, report))
	require.Empty(t, output.Triggers)
	require.Equal(t, 1, output.Unfit.Quantity)

	for i, level := range []float32{0, -5, 3} {
		report.Cells[i].Quality = []schemas.Level{{Quantity: schemas.SINR, Beam: schemas.WholeCell, DB: level}}
	}
	require.Equal(t, []string{"0 prepare c until 500"}, lines(whole(predictor.ByRule(policy.DefaultRule()), under(onSINR, report)).Triggers))
}

func TestAStrongerSecondCarrierChangesNoTrigger(t *testing.T) {
	drives := fixture.Drives(t, 6, 10*time.Second)
	for _, c := range []struct{ own, stated, prefix string }{{"", "", ""}, {"low", "", "other "}, {"low", "low", ""}} {
		layered := fixture.Batch(schemas.FromA3, slices.Clone(drives.Records)...)
		for i := range layered.Records {
			record := &layered.Records[i]
			cells := record.Cells
			record.Cells, record.ServingCarrier = nil, c.stated
			for _, cell := range cells {
				cell.Carrier = c.own
				record.Cells = append(record.Cells, schemas.Cell{ID: c.prefix + cell.ID, Carrier: "high", RSRP: cell.RSRP + 20}, cell)
			}
		}
		require.NoError(t, layered.Validate())
		for _, judge := range []predictor.Judge{predictor.ByRule(policy.DefaultRule()), predictor.ByModel(starterModel(t)), byGeneral(t)} {
			want := whole(judge, drives).Triggers
			require.NotEmpty(t, want)
			require.Equal(t, want, whole(judge, layered).Triggers)
		}
	}
}

func TestAPairsOwnTimerIsOutsideTheModelsSettings(t *testing.T) {
	pair := schemas.Settings{Neighbour: "b", TimeToTriggerMS: new(float32(1280))}
	output, _ := predictor.NewStage(predictor.ByModel(starterModel(t))).Handle(under(pair, fixture.Report("u", 0, "a", -80, -70)))
	require.Equal(t, 1, output.Unfit.Settings)
}

func TestAServingCellWithoutTheQuantityOrACarrierTriggersNothing(t *testing.T) {
	report := fixture.Report("u", 0, "a", -80, -120)
	report.ServingCarrier = "low"
	report.Cells[1].Quality = []schemas.Level{{Quantity: schemas.SINR, Beam: schemas.WholeCell, DB: -10}}
	require.Empty(t, whole(predictor.ByRule(policy.DefaultRule()), under(schemas.Settings{Quantity: new(schemas.SINR)}, report)).Triggers)
}
