package policy_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/predictor/policy"
	"eshop/processors/episodes"
	"eshop/schemas"
)

func TestSeveralTargetsAreFollowedToTheirOutcomes(t *testing.T) {
	var holds policy.Holds
	var log policy.Log
	decide := func(ms int, serving string, urgencies ...float32) {
		seen := policy.Observation{UE: "u", Serving: serving, Time: fixture.At(ms), Count: 3, Neighbours: [3]string{"x", "y", "z"}}
		holds.Decide(policy.Point{Signal: policy.Due, Enter: 0, Keep: -2, Targets: 2}, &seen, [3]float32(urgencies), "m", &log)
	}
	handover := func(ms int, from, target string) {
		holds.Handover(episodes.Handover{Handover: schemas.Handover{A3: fixture.At(ms), Target: target}, From: from}, policy.DefaultPreparation, &log)
	}
	decide(0, "a", 1, 0, 0)      // only two fit
	decide(40, "a", -1, -1, -1)  // between the thresholds nothing changes
	decide(80, "a", 1, 1, 1)     // nor for a rival that is no more urgent
	decide(120, "a", 1, -1, 0.5) // but one that is takes the place
	handover(150, "a", "z")
	decide(200, "b", 0, -9, -9)
	handover(240, "b", "x")
	decide(300, "c", 0, -9, -9)
	decide(900, "c", -1, 0, -9) // x has lapsed, and must enter anew
	holds.End(&log)

	var lines []string
	for _, p := range log.Preparations {
		lines = append(lines, fmt.Sprintf("%s %d-%d %s", p.Target, p.Begin.Sub(fixture.At(0)).Milliseconds(), p.End.Sub(fixture.At(0)).Milliseconds(), p.Outcome))
	}
	require.Equal(t, []string{"y 0-120 cancelled", "x 0-150 passed-over", "z 120-150 late", "x 200-240 used", "x 300-800 expired", "y 900-900 cut-off"}, lines)
	require.Len(t, log.Triggers, 7, "six prepares and one cancel")
}
