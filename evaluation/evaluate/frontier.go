package evaluate

import (
	"math"
	"slices"
	"time"

	"eshop/evaluation/score"
	"eshop/predictor"
	"eshop/predictor/policy"
	"eshop/processors/events"
	"eshop/trainer/corpus"
)

// frontierPlayers play the plain rule at every threshold that the cost ratio lets it choose from.
func frontierPlayers(all corpus.Episodes, preparation time.Duration) (players []*player) {
	const furthestDB = 7
	step := float32(0.5)
	if hasWholeLevels(all) {
		step = 1 // A threshold between two whole numbers would act as the higher.
	}
	for _, targets := range []int{1, events.Ranks} {
		for _, slack := range []float32{0, 1, 2} {
			for enter := float32(-furthestDB); enter <= furthestDB; enter += step {
				point := policy.Point{Signal: policy.Margin, Enter: enter, Keep: enter - slack, Targets: targets}
				p := newPlayer(predictor.ByRule(point), point, true)
				p.tally.Preparation, p.tally.Groups = preparation, score.RatioGroups
				players = append(players, p)
			}
		}
	}
	return players
}

// hasWholeLevels goes by the first rows.
func hasWholeLevels(all corpus.Episodes) bool {
	const enough = 2000
	for row := range all.AtMost(enough).Rows() {
		for _, cell := range row.Cells {
			if float64(cell.RSRP) != math.Round(float64(cell.RSRP)) || row.Criteria.Event.Quantity != 0 {
				return false
			}
		}
	}
	return true
}

func frontierOf(players []*player) score.Frontier {
	var tallies []*score.Tally
	for _, p := range players {
		tallies = append(tallies, &p.tally)
	}
	return score.NewFrontier(tallies)
}

// frontier plays the plain rule over the recording.
func (r *Recording) frontier(preparation time.Duration) score.Frontier {
	return frontierOf(inParallel(frontierPlayers(r.Episodes, preparation), r.play))
}

// isIdle reports whether the plain rule would do nothing at the frame. That holds for most frames, and is much quicker to tell than to play.
func (p *player) isIdle(frame *Frame) bool {
	point, holds := &p.judge.Fallback, &p.memory.Holds
	if point.Signal != policy.Margin || p.judge.Model != nil || len(holds.Held) > 0 || holds.Leaving != "" {
		return false
	}
	return !slices.ContainsFunc(frame.Margins[:frame.Count], func(margin float32) bool { return margin >= point.Enter })
}
