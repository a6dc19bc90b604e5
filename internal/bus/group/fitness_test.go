package group

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"eshop/internal/fixture"
)

// behaviour gives a worker's sample at a beat. It has no partitions while it gives way.
type behaviour func(beat int, hasWork bool) sample

func at(beat int) time.Duration { return time.Duration(beat) * HeartbeatInterval }

func healthy(int, bool) sample {
	return sample{roundTrip: time.Millisecond, rate: 1000, assigned: 8, served: 8}
}

// changed is healthy but for that, which is given the beat.
func changed(change func(s *sample, beat int)) behaviour {
	return func(beat int, hasWork bool) sample {
		s := healthy(beat, hasWork)
		change(&s, beat)
		if !hasWork {
			return sample{roundTrip: s.roundTrip}
		}
		return s
	}
}

func distant(roundTrip time.Duration) behaviour {
	return changed(func(s *sample, _ int) { s.roundTrip = roundTrip })
}

// overloaded falls behind at that rate of its own.
func overloaded(rate float64) behaviour {
	return changed(func(s *sample, beat int) { s.lag, s.backlog, s.rate = at(beat)/2, uint64(beat), rate })
}

// play returns, for each worker, whether it gave way at each beat.
func play(length time.Duration, workers ...behaviour) [][]bool {
	judges, conditions, away := make([]fitness, len(workers)), make([]Condition, len(workers)), make([][]bool, len(workers))
	for beat := 0; at(beat) < length; beat++ {
		heard := slices.Clone(conditions)
		for i, worker := range workers {
			var peers []Condition
			for other, condition := range heard {
				if other != i && beat > 0 && condition.GivesWay == "" {
					peers = append(peers, condition)
				}
			}
			judges[i].maxLag = time.Second
			conditions[i] = judges[i].next(worker(beat, conditions[i].GivesWay == ""), peers)
			away[i] = append(away[i], conditions[i].GivesWay != "")
		}
	}
	return away
}

func TestSlowWorkersGiveWayToHealthyOnesAndStayAway(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		roundTrip := time.Duration(rapid.IntRange(101, 5000).Draw(t, "ms")) * time.Millisecond
		slow, well := rapid.IntRange(1, 4).Draw(t, "slow"), rapid.IntRange(1, 4).Draw(t, "well")
		workers := slices.Concat(slices.Repeat([]behaviour{distant(roundTrip)}, slow), slices.Repeat([]behaviour{healthy}, well))
		for i, away := range play(time.Minute, workers...) {
			require.NotContains(t, away[4*beatsPerSecond:], i >= slow)
		}
	})
}

func TestNobodyGivesWayWhenThatWouldNotHelp(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		count := rapid.IntRange(1, 6).Draw(t, "workers")
		roundTrip := time.Duration(rapid.IntRange(1, 3000).Draw(t, "ms")) * time.Millisecond
		backlog := rapid.IntRange(10, 55*beatsPerSecond).Draw(t, "beats of backlog")
		// Its lag grows until the backlog is through, as that was stored all at once.
		clearing := changed(func(s *sample, beat int) {
			if beat < backlog {
				s.lag, s.backlog, s.roundTrip = time.Minute+at(beat), uint64(10*(backlog-beat)), roundTrip
			}
		})
		gaining := changed(func(s *sample, beat int) { s.lag = max(at(backlog)-at(beat)/4, 0) })
		restoring := changed(func(s *sample, beat int) {
			if beat < min(backlog, restoreBeats) {
				s.lag, s.served = at(beat), 4
			}
		})
		blip := changed(func(s *sample, beat int) {
			if beat%backlog < 9 {
				s.lag, s.roundTrip = 2*time.Second, roundTrip
			}
		})
		var unequal []behaviour
		for i := range count {
			unequal = append(unequal, overloaded(float64(rapid.IntRange(1, 2000).Draw(t, fmt.Sprint("rate ", i)))))
		}
		for name, workers := range map[string][]behaviour{
			"all are as distant":    slices.Repeat([]behaviour{distant(roundTrip)}, count),
			"all are overloaded":    unequal,
			"it has the most work":  {overloaded(1100), healthy},
			"it clears a backlog":   {clearing, healthy},
			"it gains on its input": {gaining, healthy},
			"it restores":           {restoring, healthy},
			"its faults are brief":  {blip, healthy},
		} {
			require.NotContains(t, slices.Concat(play(time.Minute, workers...)...), true, name)
		}
	})
}

func TestAWorkerComesBackOnceItsLinkIsWell(t *testing.T) {
	mended := changed(func(s *sample, beat int) {
		if at(beat) < 30*time.Second {
			s.roundTrip = 400 * time.Millisecond
		}
	})
	away := play(time.Minute, mended, healthy)[0]
	require.Equal(t, []bool{false, true, false}, slices.Compact(slices.Clone(away)))
	require.True(t, away[32*beatsPerSecond])
	require.False(t, away[34*beatsPerSecond])
}

func TestAWorkerThatStaysSlowTriesEverMoreSeldom(t *testing.T) {
	away := play(time.Hour, overloaded(300), healthy)[0]
	require.True(t, away[6*beatsPerSecond])
	require.LessOrEqual(t, len(slices.Compact(slices.Clone(away))), 2*9)
	require.Less(t, at(count(away, func(isAway bool) bool { return !isAway })), 40*time.Second)
}

func TestASlowWorkerComesBackWhenItsPeersCannotDoWithoutIt(t *testing.T) {
	swamped := changed(func(s *sample, beat int) { s.lag = max(at(beat)-time.Minute, 0) })
	away := play(2*time.Minute, distant(time.Second), swamped)
	require.True(t, away[0][59*beatsPerSecond])
	require.NotContains(t, away[0][66*beatsPerSecond:], true)
	require.NotContains(t, away[1], true)
}
