package predictor

import (
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/schemas"
)

// handOverEarly asks for the handover to the best candidate, if the model is sure enough that its T0 has come or is about to,
// and that its event report will follow. The rule never asks, as it would only amount to a shorter time-to-trigger.
//
// It keeps no state, and so asks again at each such report. A gNB that is already handing the UE over ignores that.
func (g *guarded) handOverEarly(holds *policy.Holds, input *Input, verdict *Verdict, log *policy.Log) {
	isByModel := verdict.Point.Signal == policy.Due && !verdict.IsBetweenSteps && !verdict.IsCovered[0]
	if !isByModel || input.Count == 0 || holds.IsQuiet(&input.Observation) {
		return
	}
	chance := model.Probability(input.Outputs[g.Model.HorizonOutput(0)])
	if chance < float64(input.EarlyConfidence) {
		return
	}
	log.Triggers = append(log.Triggers, schemas.Trigger{
		Version: schemas.Version, UE: input.UE, Time: input.Time, Action: schemas.HandOver, Target: input.Neighbours[0],
		Expires: input.Time.Add(shortestLife), Serving: input.Serving, Model: verdict.Decider,
	})
}
