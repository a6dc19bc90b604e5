package events_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/processors/events"
	"eshop/schemas"
)

// reportTimes samples a neighbour's margin every 20 ms, and returns the T0 of each A3 report in ms.
func reportTimes(t *testing.T, margins ...float32) (times []int) {
	var machine events.A3
	for i, margin := range margins {
		report := fixture.Report("u", 20*i, "a", -80, -80+margin)
		machine.Measure(report.Time, "a", report.Cells, schemas.PaperLabelling(schemas.FromMachine))
		if handover, ok := machine.Expire(report.Time); ok {
			require.Equal(t, schemas.Handover{T0: report.Time.Add(-40 * time.Millisecond), A3: report.Time, Target: "b"}, handover)
			times = append(times, 20*i-40)
		}
	}
	return times
}

func TestA3(t *testing.T) {
	require.Equal(t, []int{20}, reportTimes(t, 0, 5, 5, 5, 5, 5, 5), "reported once")
	require.Empty(t, reportTimes(t, 4, 4, 4, 4), "the inequality is strict")
	require.Equal(t, []int{60}, reportTimes(t, 5, 5, 4, 5, 5, 5), "a failed entering test at the timer's instant aborts")
	require.Equal(t, []int{0}, reportTimes(t, 5, 5, 5, 2, 2, 2, 2, 5, 5, 5), "within the hysteresis it has not left")
	require.Equal(t, []int{0}, reportTimes(t, 5, 5, 5, 1, 1, 5, 5, 5), "leaving takes a time-to-trigger too")
	require.Equal(t, []int{120}, reportTimes(t, 5, 5, 5, 1, 1, 1, 5, 5, 5)[1:], "having left, it is reported again")
}

func TestOfTwoNeighboursAtOnceTheStrongerIsReported(t *testing.T) {
	var machine events.A3
	machine.Measure(0, "a", fixture.Report("u", 0, "a", -80, -74, -73).Cells, schemas.PaperLabelling(schemas.FromMachine))
	_, early := machine.Expire(39_999)
	require.False(t, early)
	handover, _ := machine.Expire(1e6)
	require.Equal(t, schemas.Handover{T0: 0, A3: 40_000, Target: "c"}, handover)
}

func TestFilterKeepsItsTimeConstant(t *testing.T) {
	const nominal = 400 * time.Millisecond
	require.InDelta(t, 0.5, events.FilterWeight(4, nominal, nominal), 1e-6)
	require.InDelta(t, 0.0172, events.FilterWeight(4, nominal, 10*time.Millisecond), 1e-4)
	require.InDelta(t, 1, events.FilterWeight(0, nominal, 10*time.Millisecond), 1e-6)
}
