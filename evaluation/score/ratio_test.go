package score_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/evaluation/score"
	"eshop/internal/fixture"
	"eshop/schemas"
)

// leading prepares the one handover of each of 1,000 UEs that many ms ahead, for that many in ten, and makes no trigger for the rest.
func leading(ms, inTen, groups int) *score.Tally {
	tally := &score.Tally{Preparation: 35 * time.Millisecond, Groups: groups}
	for ue := range 1000 {
		tally.Begin(score.Truth{UE: fmt.Sprint(ue), Handovers: []schemas.Handover{{A3: fixture.At(1000), Target: "b"}}, Last: fixture.At(2000)})
		var triggers []schemas.Trigger
		if ue%10 < inTen {
			triggers = append(triggers, schemas.Trigger{Time: fixture.At(1000 - ms), Expires: fixture.At(2000), Action: schemas.Prepare, Target: "b"})
		}
		tally.Triggers(triggers)
	}
	return tally
}

func TestTheCostRatioIsAtEqualReadiness(t *testing.T) {
	// The rule costs 60 ms a handover at a readiness of 0.6, and 160 ms at 0.8. Its other threshold is worse than a mixture of those.
	frontier := score.NewFrontier([]*score.Tally{leading(100, 6, score.RatioGroups), leading(200, 7, score.RatioGroups), leading(200, 8, score.RatioGroups)})
	for want, method := range map[float64]*score.Tally{
		30.0 / 60:  leading(50, 6, 0),
		35.0 / 110: leading(50, 7, 0),
		50.0 / 160: leading(50, 10, 0),
		1:          leading(200, 8, 0),
	} {
		ratio := frontier.CostRatio(method)
		require.InDelta(t, want, float64(ratio.Value), 1e-6)
		require.True(t, ratio.Low <= ratio.Value+1e-6 && ratio.Value <= ratio.High+1e-6 && ratio.High-ratio.Low < 0.1, "%v", ratio)
	}
	require.False(t, score.NewFrontier([]*score.Tally{new(score.Tally)}).CostRatio(new(score.Tally)).Value.Defined())
}
