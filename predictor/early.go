package predictor

import (
	"slices"

	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/schemas"
)

// handOverEarly asks for the handover to the best candidate, if the model is sure enough that its T0 has come or is about to,
// and that its event report will follow. The rule never asks, as it would only amount to a shorter time-to-trigger.
//
// It keeps no state, and so asks again at each such report. A gNB that is already handing the UE over ignores that.
func (g *guarded) handOverEarly(holds *policy.Holds, input *Input, verdict *Verdict, out *Output) {
	if verdict.Point.Signal != policy.Due {
		out.Unfit.Early++
		return
	}
	if verdict.IsBetweenSteps || verdict.IsCovered[0] || input.Count == 0 || holds.IsQuiet(&input.Observation) {
		return
	}
	// The chance is that of any handover, so the best candidate must be the likeliest target too.
	odds := input.Outputs[g.Model.TargetOutput(0):][:input.Count]
	if slices.Max(odds) > odds[0] {
		return
	}
	verdict.EarlyChance = model.Probability(input.Outputs[g.Model.HorizonOutput(0)])
	if verdict.EarlyChance < float64(input.EarlyConfidence) {
		return
	}
	out.Triggers = append(out.Triggers, schemas.Trigger{
		Version: schemas.Version, UE: input.UE, Time: input.Time, Action: schemas.HandOver, Target: input.Neighbours[0],
		Expires: input.Time.Add(shortestLife), Serving: input.Serving, Model: verdict.Decider,
	})
}

// arrive follows a change of cell that may have had no event report.
func (g *guarded) arrive(e *Episode, seen *policy.Observation, out *Output) {
	c, log := &e.Comparison, &out.Log
	if c.Served != nil {
		c.Served.Arrive(seen.Serving, seen.Time, log)
		log = &g.unsent
	}
	e.Holds.Arrive(seen.Serving, seen.Time, log)
	c.RuleHolds.Arrive(seen.Serving, seen.Time, &g.unsent)
}
