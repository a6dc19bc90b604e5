package score_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/schemas"
	"eshop/trainer/score"
)

func TestTheFiveScores(t *testing.T) {
	var tally score.CountdownTally
	row := func(ms int, tef float64, target string) *schemas.Row {
		return &schemas.Row{Episode: fixture.At(0), Time: fixture.At(ms), TEF: tef, Target: target}
	}
	tally.Add(row(960, 1, "b"), 99) // warming up
	tally.Add(row(1000, 4, "b"), 5)
	tally.Add(row(1040, 2, "b"), 1)
	tally.Add(row(1080, 0, "b"), 3)
	tally.Add(row(1120, 0, ""), 99) // unlabelled
	got := tally.Score()
	require.Equal(t, 3, got.Reports)
	require.InDeltaSlice(t, []float64{1 - 11.0/8, 0, 37.5, 5.0 / 3, 1.914854},
		[]float64{float64(got.R2), float64(got.EVS), float64(got.MAPE), float64(got.MAE), float64(got.RMSE)}, 1e-6)
}

func TestUndefinedScoresAreNull(t *testing.T) {
	text, err := json.Marshal(new(score.TriggerTally).Score())
	require.NoError(t, err)
	require.JSONEq(t, `{"handovers":0,"ready":null,"held_ms":null,"wasted":null}`, string(text))
}

func TestTriggersArePerHandover(t *testing.T) {
	prepare := func(ms int, target string, until int) schemas.Trigger {
		return schemas.Trigger{Time: fixture.At(ms), Action: schemas.Prepare, Target: target, Expires: fixture.At(until), Serving: "a"}
	}
	cancel := func(ms int) schemas.Trigger {
		return schemas.Trigger{Time: fixture.At(ms), Action: schemas.Cancel, Target: "b", Expires: fixture.At(ms), Serving: "a"}
	}
	afterChange := prepare(1000, "a", 1100)
	afterChange.Serving = "b"
	for name, c := range map[string]struct {
		triggers            []schemas.Trigger
		ready, held, wasted score.Figure
	}{
		"just in time":            {[]schemas.Trigger{prepare(965, "b", 1500)}, 1, 35, 0},
		"too late":                {[]schemas.Trigger{prepare(966, "b", 1500)}, 0, 34, 0},
		"the wrong cell":          {[]schemas.Trigger{prepare(900, "c", 1500)}, 0, 100, 1},
		"expired":                 {[]schemas.Trigger{prepare(400, "b", 900)}, 0, 500, 1},
		"renewed":                 {[]schemas.Trigger{prepare(400, "b", 900), prepare(880, "b", 1380)}, 1, 600, 0},
		"cancelled, then again":   {[]schemas.Trigger{prepare(700, "b", 1200), cancel(740), prepare(900, "b", 1400)}, 1, 140, 1},
		"two targets":             {[]schemas.Trigger{prepare(900, "c", 1500), prepare(950, "b", 1500)}, 1, 150, 1},
		"cut off by the end":      {[]schemas.Trigger{prepare(1900, "c", 2400)}, 0, 100, 0},
		"made in the target cell": {[]schemas.Trigger{afterChange}, 0, 100, 1},
	} {
		var tally score.TriggerTally
		tally.Add([]schemas.Handover{{T0: fixture.At(960), A3: fixture.At(1000), Target: "b"}}, c.triggers, fixture.At(2000))
		got := tally.Score()
		require.Equal(t, []score.Figure{c.ready, c.wasted}, []score.Figure{got.Ready, got.Wasted}, name)
		require.InDelta(t, float64(c.held), float64(got.HeldMs), 1e-9, name)
	}
}
