package score_test

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/evaluation/score"
	"eshop/internal/fixture"
	"eshop/schemas"
)

func TestTheFiveScores(t *testing.T) {
	var tally score.Tally
	tally.Begin(score.Truth{UE: "u"})
	add := func(ms int, tef float64, target string, predicted float32) {
		tally.Prediction(&schemas.Row{Episode: fixture.At(0), Time: fixture.At(ms), TEF: tef, Target: target}, &schemas.Prediction{TEF: predicted, Target: "b"})
	}
	add(960, 1, "b", 99) // warming up
	add(1000, 4, "c", 5)
	add(1040, 2, "b", 1)
	add(1080, 0, "b", 3)
	add(1120, 0, "", 99) // unlabelled
	got := tally.Figures()
	for i, want := range []float64{1 - 11.0/8, 0, 37.5, 5.0 / 3, 1.914854, 3, 1} {
		require.InDelta(t, want, float64(*got.List()[i]), 1e-6, i)
	}
}

func TestChancesAreSetAgainstWhatCameTrue(t *testing.T) {
	var tally score.Tally
	tally.Begin(score.Truth{Handovers: []schemas.Handover{{T0: fixture.At(2000), A3: fixture.At(2040), Target: "b"}}, Last: fixture.At(3000)})
	// False; true at the horizon itself; true while the report is awaited; then leaving the cell; and too near the end to tell.
	for _, row := range []schemas.Row{{Time: 1950, Serving: "a"}, {Time: 1960, Serving: "a"}, {Time: 2020, Serving: "a"}, {Time: 2060, Serving: "a"}, {Time: 2980, Serving: "b"}} {
		row.Time = fixture.At(int(row.Time))
		tally.Prediction(&row, &schemas.Prediction{Chances: []schemas.Chance{{Within: 0.04, Probability: 0.75}}})
	}
	require.Equal(t, []score.Bin{{Count: 3, Given: 0.75, CameTrue: 2.0 / 3}}, tally.Scores(nil).Reliability)
}

func TestEventsLeadsAndIntervals(t *testing.T) {
	tally := score.Tally{Preparation: 35 * time.Millisecond, UsualLead: 100 * time.Millisecond}
	for ue := range 100 {
		// Leads of 2 to 200 ms: those from 20 to 180 foretell the report to within 80 ms.
		tally.Begin(score.Truth{UE: fmt.Sprint(ue), Handovers: []schemas.Handover{{A3: fixture.At(1000), Target: "b"}}, Last: fixture.At(2000)})
		tally.Triggers([]schemas.Trigger{
			{Time: fixture.At(998 - 2*ue), Action: schemas.Prepare, Target: "b", Expires: fixture.At(1500)},
			{Time: fixture.At(1500), Action: schemas.Prepare, Target: "c", Expires: fixture.At(1600)},
		})
	}
	got := tally.Scores(nil)
	require.Equal(t, []score.Figure{0.83, 81.0 / 200, 0.81, 0.54}, []score.Figure{got.Ready, got.Precision, got.Recall, got.F1})
	require.Equal(t, map[int]score.Figure{5: 10, 25: 50, 50: 100, 75: 150, 95: 190}, got.LeadMs)
	margin := 1.96 * math.Sqrt(0.83*0.17/100)
	require.InDelta(t, 0.83-margin, float64(got.Low.Ready), 0.015)
	require.InDelta(t, 0.83+margin, float64(got.High.Ready), 0.015)
}

func TestUndefinedScoresAreNull(t *testing.T) {
	text, err := json.Marshal(new(score.Tally).Scores(nil))
	require.NoError(t, err)
	require.Contains(t, string(text), `"ready":null,"held_ms":null`)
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
		tally := score.Tally{Preparation: 35 * time.Millisecond}
		tally.Begin(score.Truth{Handovers: []schemas.Handover{{T0: fixture.At(960), A3: fixture.At(1000), Target: "b"}}, Last: fixture.At(2000)})
		tally.Triggers(c.triggers)
		got := tally.Figures()
		require.Equal(t, []score.Figure{c.ready, c.wasted}, []score.Figure{got.Ready, got.Wasted}, name)
		require.InDelta(t, float64(c.held), float64(got.HeldMs), 1e-9, name)
	}
}
