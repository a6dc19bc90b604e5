package closedloop

import (
	"context"
	"iter"
	"math"
	"slices"
	"time"

	"eshop/evaluation/score"
	"eshop/producers/simulator/handover"
	"eshop/producers/simulator/scenario"
	"eshop/producers/simulator/sim"
)

// Timing is when the event comes at one speed, with the paper's two hysteresis values (its Figure 13).
type Timing struct {
	Speed float64
	// EveryS is the mean time between two handovers, with a hysteresis of 0 and of 1 dB.
	EveryS [2]score.Interval
	// LaterMs is how much later the same handover is reported with the second.
	LaterMs score.Interval
}

// speedFactors multiply the scenario's mean speed. The last turns the paper's 25 m/s into its other speed, 31 m/s.
var speedFactors = []float64{0.4, 0.7, 1, 1.24}

const (
	timingUEs      = 60
	timingDuration = 30 * time.Second
	// sameHandover is how far apart two runs' handovers between the same cells can be, and still count as the same.
	sameHandover = time.Second
)

// Timings runs legacy handovers at speeds around the scenario's mean.
func Timings(ctx context.Context, simulator *sim.Simulator) (timings []Timing, err error) {
	var sum, shares float64
	for _, route := range simulator.Scenario.Routes {
		sum, shares = sum+route.Share*(route.Speed[0]+route.Speed[1])/2, shares+route.Share
	}
	for _, factor := range speedFactors {
		speed := min(math.Round(10*factor*sum/shares)/10, scenario.MaxSpeed)
		var logs [2][]handover.Log
		for hysteresis := range logs {
			scene := simulator.Scenario.At(speed).WithHysteresis(float32(hysteresis))
			variant, err := simulator.With(scene, sim.Config{UEs: timingUEs, Duration: max(timingDuration, scene.Report.Period), Seed: simulator.Config().Seed})
			if err == nil {
				logs[hysteresis], err = variant.RunOne(ctx, sim.Trial{Scheme: handover.Legacy})
			}
			if err != nil {
				return nil, err
			}
		}
		timings = append(timings, timingOf(speed, logs))
	}
	return timings, nil
}

func timingOf(speed float64, logs [2][]handover.Log) Timing {
	type ue struct{ seconds, without, with, pairs, laterMs score.Figure }
	ues := make([]ue, timingUEs)
	for i := range ues {
		without, with := logs[0][i].Attempts, logs[1][i].Attempts
		ues[i] = ue{seconds: score.Figure(timingDuration.Seconds()), without: score.Figure(len(without)), with: score.Figure(len(with))}
		for _, late := range with {
			twin := slices.IndexFunc(without, func(early handover.Attempt) bool {
				return early.From == late.From && early.To == late.To && late.Reported != 0 && late.Reported.Sub(early.Reported).Abs() < sameHandover
			})
			if twin >= 0 {
				ues[i].pairs, ues[i].laterMs = ues[i].pairs+1, ues[i].laterMs+milliseconds(late.Reported.Sub(without[twin].Reported))
			}
		}
	}
	figures := score.Estimate(ues, func(drawn iter.Seq[*ue]) []score.Figure {
		var all ue
		for u := range drawn {
			all = ue{all.seconds + u.seconds, all.without + u.without, all.with + u.with, all.pairs + u.pairs, all.laterMs + u.laterMs}
		}
		return []score.Figure{all.seconds / all.without, all.seconds / all.with, all.laterMs / all.pairs}
	})
	return Timing{speed, [2]score.Interval(figures), figures[2]}
}
