package trainer

import (
	"eshop/evaluation/score"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/schemas"
)

// How much each cross-entropy counts against the countdown's error. The first lead is what triggers.
// Counting them more fits the training handovers by heart, and loses on others.
var leadWeights = []float32{1.6, 0.7}

const (
	horizonWeight = 0.15
	targetWeight  = 0.02
)

// fillTargets sets what the model should say of a row, and how much each output matters. Both start as zeros.
func fillTargets(card *model.Card, truth score.Truth, row *schemas.Row, seen *policy.Observation, targets, weights []float32) {
	set := func(output int, isTrue, known bool, weight float32) {
		if known {
			weights[output] = weight
		}
		if isTrue {
			targets[output] = 1
		}
	}
	if row.Labelled() {
		targets[model.CountdownOutput], weights[model.CountdownOutput] = card.Scale.Output(float32(row.TEF)), 1
	}
	outlook := truth.Outlook(row.Time, row.Serving)
	for i, horizon := range card.Horizons {
		within, known := outlook.Within(row.Time, horizon)
		set(card.HorizonOutput(i), within, known, horizonWeight)
	}
	if len(card.Leads) == 0 || outlook.Leaving {
		return
	}
	for rank := range seen.Count {
		isTarget := outlook.Next != nil && outlook.Next.Target == seen.Neighbours[rank]
		set(card.TargetOutput(rank), isTarget, row.Labelled(), targetWeight)
		for i, lead := range card.Leads {
			set(card.DueOutput(i, rank), isTarget && outlook.Next.A3.Sub(row.Time) < lead, outlook.Next != nil || outlook.Clear > lead, leadWeights[i])
		}
	}
}
