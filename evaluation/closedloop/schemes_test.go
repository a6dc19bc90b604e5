package closedloop_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/evaluation/closedloop"
	"eshop/evaluation/score"
	"eshop/internal/fixture"
	"eshop/predictor"
	"eshop/predictor/general"
	"eshop/predictor/policy"
	"eshop/producers/simulator/handover"
	"eshop/producers/simulator/sim"
)

func compareUnder(t *testing.T, file string, ues int, judge predictor.Judge) *closedloop.Comparison {
	simulator := fixture.Simulator(t, file, sim.Config{UEs: ues, Duration: 15 * time.Second, Seed: 1})
	drive, err := closedloop.Advised(t.Context(), simulator, judge)
	require.NoError(t, err)
	comparison, err := closedloop.Compare(t.Context(), simulator, drive, judge)
	require.NoError(t, err)
	return comparison
}

func TestMROMendsAPairWhoseOffsetWasSetWrong(t *testing.T) {
	c := compareUnder(t, "settings: {rows: [{cell: 1, neighbour: 2, individual_offset_db: -24}]}", 40, predictor.ByRule(policy.DefaultRule()))
	legacy, mended := c.Schemes[handover.Legacy], c.Schemes[handover.MRO]
	require.Greater(t, float64(legacy.TooLate.Low), 30.0)
	require.Less(t, mended.FailuresPerHour.High, legacy.FailuresPerHour.Low/4)

	require.True(t, c.Optimisation.IsSettled)
	require.Len(t, c.Optimisation.Offsets, 1, "the sound pairs stay as they are")
	row := c.Optimisation.Offsets[0]
	require.Equal(t, []string{"1", "2"}, []string{row.Cell, row.Neighbour})
	require.Greater(t, *row.IndividualOffsetDB, float32(-20))
	require.Contains(t, c.Summary(), "MRO changed the offsets of 1 pair")
	require.Regexp(t, `MRO.*: a change of -\d+(?s:.*)dB from cell "1" to "2"`, c.Summary())
	require.Contains(t, c.Summary(), "No handover was commanded early")
}

func TestTheModelDrivesConditionalAndEarlyHandover(t *testing.T) {
	m, _, err := general.Model(0.95, 50*time.Millisecond)
	require.NoError(t, err)
	c := compareUnder(t, "event: {time_to_trigger: 320ms}", 30, predictor.ByModel(m))
	ours, plain := c.Schemes[handover.ESHOPConditional], c.Schemes[handover.Conditional]
	require.Less(t, ours.HeldMs.High, plain.HeldMs.Low)
	require.Less(t, ours.AirMessages.High, plain.AirMessages.Low)
	require.Less(t, ours.DelayMs.High, c.Schemes[handover.ESHOP].DelayMs.Low, "the UE needs no word from its gNB")

	require.Greater(t, float64(c.Schemes[handover.Early].Early.Value), 50.0)
	require.Zero(t, c.Schemes[handover.ESHOP].Early.Value)
}

func TestHoldingTooMuchHurtsWhereContextsAreFew(t *testing.T) {
	simulator := fixture.Simulator(t, "handover: {contexts: 2, conditional: {lead_db: 12}}", sim.Config{UEs: 60, Duration: 10 * time.Second, Seed: 1})
	outcomes, err := closedloop.Outcomes(t.Context(), simulator, predictor.Judge{}, handover.Legacy, handover.Conditional)
	require.NoError(t, err)
	legacy, greedy := outcomes[handover.Legacy], outcomes[handover.Conditional]
	require.Greater(t, greedy.Refused.Low, legacy.Refused.High)
	require.Greater(t, greedy.DelayMs.Value, legacy.DelayMs.Value)
}

func TestTheSweepTradesFailuresForPingPongs(t *testing.T) {
	c := compareUnder(t, "base: paper-nlos\nevent: {time_to_trigger: 80ms}", 30, predictor.ByRule(policy.DefaultRule()))
	byName := map[string]closedloop.Outcome{}
	for _, fixed := range c.Fixed {
		byName[fixed.Name()] = fixed.Outcome
	}
	require.Equal(t, c.Schemes[handover.Legacy].DelayMs, byName["3 dB, 80 ms"].DelayMs, "that is the scenario's own")
	eager, slow := byName["-1 dB, 40 ms"], byName["6 dB, 480 ms"]
	require.Greater(t, eager.PingPongsPerHour.Value, slow.PingPongsPerHour.Value)
	require.Less(t, eager.FailuresPerHour.Value, slow.FailuresPerHour.Value)
}

func TestTheBestFixedSettingFailsAsSeldom(t *testing.T) {
	outcome := func(failures, pingPongs score.Figure) closedloop.Outcome {
		return closedloop.Outcome{FailuresPerHour: score.Interval{Value: failures}, PingPongsPerHour: score.Interval{Value: pingPongs}}
	}
	all := []closedloop.Fixed{{Outcome: outcome(2, 30)}, {Outcome: outcome(5, 20)}, {Outcome: outcome(6, 1)}}
	require.Same(t, &all[1], closedloop.BestFixed(all, outcome(5, 0)))
	require.Nil(t, closedloop.BestFixed(all, outcome(1, 0)))
	require.Equal(t, all[0], closedloop.SafestFixed(all))
}

func TestSchemesThatPredictDoNotAffectEachOther(t *testing.T) {
	m, _, err := general.Model(0.95, 50*time.Millisecond)
	require.NoError(t, err)
	simulator := fixture.Simulator(t, "event: {time_to_trigger: 320ms}", sim.Config{UEs: 10, Duration: 10 * time.Second, Seed: 1})
	schemes := []handover.Scheme{handover.Early, handover.ESHOP, handover.ESHOPConditional, handover.Rule}
	together, err := closedloop.Outcomes(t.Context(), simulator, predictor.ByModel(m), schemes...)
	require.NoError(t, err)
	for _, scheme := range schemes {
		alone, err := closedloop.Outcomes(t.Context(), simulator, predictor.ByModel(m), scheme)
		require.NoError(t, err)
		require.Equal(t, alone[scheme], together[scheme])
	}
}
