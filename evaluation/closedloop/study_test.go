package closedloop_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/evaluation/closedloop"
	"eshop/internal/fixture"
	"eshop/predictor"
	"eshop/predictor/policy"
	"eshop/producers/simulator/handover"
	"eshop/producers/simulator/sim"
)

func TestFiguresComeFromTheLogs(t *testing.T) {
	attempt := func(wait time.Duration, lost float32, failure handover.Failure) handover.Attempt {
		return handover.Attempt{Reported: fixture.At(0), Commanded: fixture.At(4).Add(wait), Wait: wait, LostDB: lost, Failure: failure}
	}
	bounced := attempt(0, 0, "")
	bounced.PingPong = true
	drive := closedloop.Drive{Logs: []handover.Log{
		{Attempts: []handover.Attempt{bounced, attempt(20*time.Millisecond, 2, handover.LateCommand)}, Wasted: 1, Held: time.Second, NetworkMessages: 7, AirMessages: 6},
		{Attempts: []handover.Attempt{attempt(0, -1.4, handover.WeakTarget), attempt(0, 0.2, ""), {Failure: handover.LinkLost}}, LinkFailures: 1, NetworkMessages: 3, AirMessages: 14},
	}}
	c, err := closedloop.Compare(t.Context(), fixture.Simulator(t, "base: paper-los", sim.Config{UEs: 2, Duration: 18 * time.Second}), drive, predictor.ByRule(policy.PlainRule(2)))
	require.NoError(t, err)
	var column []string
	for _, row := range c.PreparationTable().Rows {
		column = append(column, row.Cells[1].Value)
	}
	require.Equal(t, []string{"5", "75.0", "9.0", "0.20", "25.0", "25.0", "60.0", "40.0", "100.0", "33.3", "200", "0.200", "-", "2.00", "4.00"}, column)
	require.Equal(t, "75.0 (50.0 to 100.0)", c.Schemes[handover.ESHOP].NoWait.Cell("%.1f").String())
}

func TestSchemesOnTheSameDrives(t *testing.T) {
	simulator := fixture.Simulator(t, "base: paper-los", sim.Config{UEs: 60, Duration: 20 * time.Second, Seed: 1})
	silent, err := simulator.RunOne(t.Context(), sim.Trial{Scheme: handover.ESHOP})
	require.NoError(t, err)
	c, err := closedloop.Compare(t.Context(), simulator, closedloop.Drive{Logs: silent}, predictor.ByRule(policy.PlainRule(2)))
	require.NoError(t, err)
	legacy, rule, oracle := c.Schemes[handover.Legacy], c.Schemes[handover.Rule], c.Schemes[handover.Oracle]
	require.Equal(t, legacy, c.Schemes[handover.ESHOP], "without triggers")
	require.Zero(t, c.Change.Failed)
	require.Contains(t, c.Summary(), "No trigger came")

	require.InDelta(t, 2+25+2, float64(legacy.DelayMs.Value), 1)
	require.InDelta(t, 4, float64(oracle.DelayMs.Value), 1e-9)
	require.Greater(t, float64(rule.NoWait.Value), 98.0)
	require.Less(t, oracle.HeldMs.Value, rule.HeldMs.Value)
	require.Greater(t, c.Schemes[handover.Conditional].AirMessages.Value, legacy.AirMessages.Value)
	_, err = json.Marshal(c)
	require.NoError(t, err)
}

func TestHysteresisMattersLessAtSpeed(t *testing.T) {
	timings, err := closedloop.Timings(t.Context(), fixture.Simulator(t, "base: paper-los", sim.Config{UEs: 1, Duration: time.Second}))
	require.NoError(t, err)
	slow, paper, fast := timings[0], timings[2], timings[3]
	require.Equal(t, []float64{25, 31}, []float64{paper.Speed, fast.Speed})
	require.InDelta(t, 4.19, float64(paper.EveryS[1].Value), 0.2)
	require.Greater(t, slow.LaterMs.Low, fast.LaterMs.High)
	require.Positive(t, float64(fast.LaterMs.Low))
}

func TestFailuresAreRareUnlessTheScenarioMixesTheFrequencyRanges(t *testing.T) {
	compare := func(file string) *closedloop.Comparison {
		simulator := fixture.Simulator(t, file, sim.Config{UEs: 40, Duration: 20 * time.Second, Seed: 1})
		drive, err := closedloop.Advised(t.Context(), simulator, predictor.ByRule(policy.PlainRule(2)))
		require.NoError(t, err)
		comparison, err := closedloop.Compare(t.Context(), simulator, drive, predictor.ByRule(policy.PlainRule(2)))
		require.NoError(t, err)
		return comparison
	}
	for _, file := range []string{"base: paper-los", "base: paper-nlos"} {
		comparison := compare(file)
		require.Less(t, float64(comparison.Schemes[handover.Legacy].Failed.Value), 2.0, file)
		require.Contains(t, comparison.Summary(), "no clear difference", file)
		require.NotContains(t, comparison.Summary(), "overstates", file)
	}
	mixed := compare("handover: {monitoring: {qout_window: 200ms, qin_window: 100ms}}")
	require.Less(t, mixed.Schemes[handover.Oracle].Failed.Value, mixed.Schemes[handover.Legacy].Failed.Value)
	require.Contains(t, mixed.Summary(), "overstates failures")
}
