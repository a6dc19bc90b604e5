package policy_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/predictor/policy"
	"eshop/schemas"
)

func TestARulesMarginIsWhereItActs(t *testing.T) {
	const period = 40 * time.Millisecond
	paper, rule := schemas.PaperSettings(), policy.DefaultRule()
	slow := paper
	slow.TimeToTrigger = 320 * time.Millisecond
	require.Equal(t, []float32{2, 0, 3}, []float32{
		rule.MarginDB(paper, policy.DefaultPreparation, period),
		rule.MarginDB(paper, 87*time.Millisecond, period),
		rule.MarginDB(slow, policy.DefaultPreparation, period),
	})
}

func TestANewTimeToTriggerStartsTheRulesTimerAgain(t *testing.T) {
	var timers policy.Timers
	seen := policy.Observation{Serving: "a", Interval: 40 * time.Millisecond, Settings: schemas.PaperSettings(), Count: 1}
	seen.Neighbours[0], seen.Leads[0] = "b", 5
	isUrgent := func(ms int, timeToTrigger time.Duration) bool {
		seen.Time, seen.TimesToTrigger[0] = fixture.At(ms), timeToTrigger
		return timers.Urgencies(policy.DefaultRule(), &seen, policy.DefaultPreparation, new(policy.Holds))[0] > 0
	}
	require.False(t, isUrgent(0, 640*time.Millisecond))
	require.False(t, isUrgent(400, 320*time.Millisecond))
	require.True(t, isUrgent(680, 320*time.Millisecond))
}
