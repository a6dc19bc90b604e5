package predictor

import (
	"slices"
	"time"

	"eshop/predictor/guard"
	"eshop/predictor/policy"
	"eshop/processors/episodes"
	"eshop/processors/events"
	"eshop/schemas"
)

// Comparison is the part of a UE's state that the guard needs. The model and the rule each keep their own preparations, as if
// they were in charge, so the evidence on them does not depend on the guard's decisions.
type Comparison struct {
	RuleHolds  policy.Holds
	RuleTimers policy.Timers
	// ModelCostMs and RuleCostMs are what each has spent since the last handover.
	ModelCostMs, RuleCostMs float32
	// GivesEvidence means that the model decided on the last report; it leaves some to the rule, whatever the guard says.
	// It is false for a UE that may be handed over early, whose event reports are only those that the model did not foresee.
	GivesEvidence bool
	// Served is what the network has been told. It is nil while that is just what the model holds.
	Served *policy.Holds
}

// guarded is a judge with the rule beside it. Where the guard has so decided, the rule's preparations are sent in place of the model's.
type guarded struct {
	Judge
	fallbacks *guard.Fallbacks
	// isComparing is false if the judge never triggers by a model.
	isComparing bool
	// unsent takes what the rule would have sent.
	unsent policy.Log
}

func newGuarded(judge Judge, fallbacks *guard.Fallbacks) guarded {
	isByModel := judge.Model != nil && (!judge.Known.IsRule() || !judge.Unknown.IsRule())
	return guarded{Judge: judge, fallbacks: fallbacks, isComparing: isByModel && judge.Fallback.Signal == policy.Lead}
}

// Verdict is how one report was judged.
type Verdict struct {
	Assessment
	// IsCovered marks the candidates that the guard has given to the rule.
	IsCovered [events.Ranks]bool
	// EarlyChance is what an early handover was decided by. It is zero if none could be sent.
	EarlyChance float64
}

// mark is a place in a log.
type mark struct{ triggers, preparations int }

func markOf(log *policy.Log) mark { return mark{len(log.Triggers), len(log.Preparations)} }

func (m mark) rewind(log *policy.Log) {
	log.Triggers, log.Preparations = log.Triggers[:m.triggers], log.Preparations[:m.preparations]
}

func (g *guarded) report(e *Episode, input *Input, out *Output, verdict *Verdict) {
	c, seen := &e.Comparison, &input.Observation
	verdict.IsCovered, verdict.EarlyChance = [events.Ranks]bool{}, 0
	if g.isComparing && !g.IgnoresGuard && !g.fallbacks.IsEmpty() {
		g.fallbacks.Cover(g.Model.ID, seen.Serving, seen.Neighbours[:seen.Count], seen.Time, verdict.IsCovered[:])
	}
	if c.Served == nil && verdict.IsCovered != [events.Ranks]bool{} {
		c.Served = new(e.Holds)
		c.Served.Held = slices.Clone(e.Holds.Held)
	}
	if input.EarlyConfidence > 0 && e.Trend.Serving != "" && e.Trend.Serving != seen.Serving {
		g.arrive(e, seen, out)
	}
	before := markOf(&out.Log)
	g.judge(&e.Memory, input, out, &verdict.Assessment)
	isModelDeciding := g.isComparing && !verdict.Point.IsRule()
	c.GivesEvidence = isModelDeciding && input.EarlyConfidence == 0
	if g.isComparing {
		mark{}.rewind(&g.unsent)
		urgencies := c.RuleTimers.Urgencies(g.Fallback, seen, g.Preparation, &c.RuleHolds)
		c.RuleHolds.Decide(g.Fallback, seen, urgencies, schemas.RuleID, &g.unsent)
		c.ModelCostMs += CostOf(out.Preparations[before.preparations:])
		c.RuleCostMs += CostOf(g.unsent.Preparations)
	}
	if !isModelDeciding {
		verdict.IsCovered = [events.Ranks]bool{}
	}
	if c.Served != nil {
		before.rewind(&out.Log)
		g.serve(e, seen, verdict, out)
	}
	if input.EarlyConfidence > 0 {
		c.ModelCostMs, c.RuleCostMs = 0, 0 // They would otherwise count against the next handover in a cell that gives evidence.
		g.handOverEarly(&e.Holds, input, verdict, out)
	}
}

// serve holds each candidate for as long as the one in charge of it does.
func (g *guarded) serve(e *Episode, seen *policy.Observation, verdict *Verdict, out *Output) {
	c := &e.Comparison
	var urgencies [events.Ranks]float32
	for rank, cell := range seen.Neighbours[:seen.Count] {
		inCharge := &e.Holds
		if verdict.IsCovered[rank] {
			inCharge = &c.RuleHolds
		}
		if inCharge.Has(cell) {
			urgencies[rank] = 1
		}
	}
	first := len(out.Triggers)
	point := policy.Point{Enter: 1, Keep: 1, Targets: max(verdict.Point.Targets, g.Fallback.Targets)}
	c.Served.Decide(point, seen, urgencies, verdict.Decider, &out.Log)
	for i := first; i < len(out.Triggers); i++ {
		rank := slices.Index(seen.Neighbours[:seen.Count], out.Triggers[i].Target)
		if rank >= 0 && verdict.IsCovered[rank] {
			out.Triggers[i].Model = schemas.RuleID
		}
	}
	switch {
	case verdict.IsCovered != [events.Ranks]bool{}:
		out.Guarded++
	case len(c.Served.Held)+len(e.Holds.Held) == 0:
		c.Served = nil
	}
}

func (g *guarded) handover(e *Episode, handover episodes.Handover, out *Output) {
	c := &e.Comparison
	before := markOf(&out.Log)
	e.Holds.Handover(handover, g.Preparation, &out.Log)
	mark{}.rewind(&g.unsent)
	c.RuleHolds.Handover(handover, g.Preparation, &g.unsent)
	if c.GivesEvidence && g.isComparing && handover.From != "" && handover.From != handover.Target {
		byModel, byRule := out.Preparations[before.preparations:], g.unsent.Preparations
		out.Evidence = append(out.Evidence, guard.Evidence{
			Scope: guard.Scope{Cell: handover.From, Neighbour: handover.Target}, Time: handover.A3,
			ModelReady: slices.ContainsFunc(byModel, isUsed), RuleReady: slices.ContainsFunc(byRule, isUsed),
			// The added part keeps a few reports' difference between two short holds from counting.
			IsDear: c.ModelCostMs+CostOf(byModel) > 2*(c.RuleCostMs+CostOf(byRule))+policy.WasteCostMs,
		})
	}
	c.ModelCostMs, c.RuleCostMs = 0, 0
	if c.Served != nil {
		before.rewind(&out.Log)
		c.Served.Handover(handover, g.Preparation, &out.Log)
	}
}

// end follows the episode's last report.
func (e *Episode) end(log *policy.Log) {
	if e.Comparison.Served != nil {
		e.Comparison.Served.End(log)
		return
	}
	e.Holds.End(log)
}

func isUsed(p schemas.Preparation) bool { return p.Outcome == schemas.Used }

// CostOf prices preparations as the cost ratio does, in milliseconds.
func CostOf(ended []schemas.Preparation) (cost float32) {
	for _, p := range ended {
		cost += float32(p.End.Sub(p.Begin)) / float32(time.Millisecond)
		if p.Outcome != schemas.Used && p.Outcome != schemas.UsedLate {
			cost += policy.WasteCostMs
		}
	}
	return cost
}
