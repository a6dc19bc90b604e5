package evaluate

import (
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/evaluation/score"
	"eshop/predictor/policy"
)

func trial(ready, heldMs, wasted score.Figure) Trial {
	return Trial{Ready: ready, Expected: ready, HeldMs: heldMs, Wasted: wasted}
}

func TestTheCheapestPointThatIsReadyEnough(t *testing.T) {
	goal := Goal{Ready: 0.9, Handovers: 900} // a standard error of 0.01
	require.Equal(t, 2, goal.best([]Trial{trial(0.8, 60, 0), trial(0.905, 80, 0), trial(0.915, 90, 0), trial(1, 100, 0)}))
	require.Equal(t, 1, goal.best([]Trial{trial(0.95, 80, 0.5), trial(0.95, 100, 0.1)}), "waste costs too")
	require.Equal(t, 1, goal.best([]Trial{trial(0.8, 60, 0), trial(0.905, 80, 0), trial(0.906, 90, 0)}), "with no margin to be had")
	require.Equal(t, 1, goal.best([]Trial{trial(0.3, 60, 0), trial(0.49, 80, 0), trial(0.5, 9000, 0)}), "out of reach")
}

func TestAGoalOfOneAsksForNoLessThanALowerGoal(t *testing.T) {
	trials := []Trial{{Ready: 1, Expected: 0.99, HeldMs: 80}, {Ready: 1, Expected: 0.996, HeldMs: 90}, {Ready: 1, Expected: 0.9994, HeldMs: 100}, {Ready: 1, Expected: 0.9995, HeldMs: 200}}
	require.Equal(t, 1, Goal{Ready: 0.99, Handovers: 800}.best(trials))
	require.Equal(t, 2, Goal{Ready: 1, Handovers: 800}.best(trials))
}

func TestFewMissesAreWeighedAgainstTheRisksTaken(t *testing.T) {
	due := func(ready score.Figure, risked float64) Trial {
		return Trial{Point: policy.Point{Signal: policy.Due}, Ready: ready, risked: risked}
	}
	trials := []Trial{due(0.99, 0), due(0.99, 10), due(0.72, 30)}
	Goal{Handovers: 1000}.expect(trials)
	for i, want := range []float64{0.99, 0.99 - 0.0075, 0.99 - 0.246} {
		require.InDelta(t, want, float64(trials[i].Expected), 1e-9)
	}
}

func TestAChallengerMustBeBetter(t *testing.T) {
	goal, holder := Goal{Ready: 0.9, Handovers: 900}, trial(0.92, 100, 0)
	require.False(t, goal.Beats(holder, holder))
	require.True(t, goal.Beats(trial(0.895, 80, 0), holder), "cheaper, and as ready as can be told")
	require.False(t, goal.Beats(trial(0.85, 50, 0), holder))
	require.False(t, goal.Beats(trial(1, 120, 0), holder), "readier than was asked, at a price")
	require.True(t, goal.Beats(trial(0.9, 300, 0), trial(0.5, 50, 0)))
}
