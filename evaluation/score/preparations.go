package score

import (
	"cmp"
	"slices"
	"time"

	"eshop/schemas"
)

// Preparation is one target's time in reserve, renewals included, and what came of it.
type Preparation struct {
	Serving, Target string
	// End is when it expired or was cancelled, or else when the next handover or the episode's end came.
	Begin, End schemas.Time
	// Next is the index of the first handover after Begin, or the number of handovers.
	Next int
	// IsRules means that the rule began it, and no model.
	IsRules bool
	// IsUsed means that handover Next went to the target, and IsReady that it also found the target ready.
	IsUsed, IsReady bool
	// IsWasted means that no handover used it. One that outlasts its episode is neither used nor wasted.
	IsWasted bool
}

// Held is how long the target was reserved.
func (p Preparation) Held() time.Duration { return p.End.Sub(p.Begin) }

// FirstScored is the index of the first handover that is scored.
func (t Truth) FirstScored() int { return schemas.NextHandover(t.Handovers, t.From, "") }

// Settle returns what the episode's triggers amount to, in order of beginning, for targets that take that long to prepare.
func (t Truth) Settle(triggers []schemas.Trigger, takes time.Duration) []Preparation {
	first, counted := t.FirstScored(), -1
	made := slices.DeleteFunc(preparations(t.Handovers, triggers), func(p Preparation) bool { return p.Next < first || p.End < t.From })
	for i := range made {
		p := &made[i]
		if p.Next == len(t.Handovers) || t.Handovers[p.Next].A3 > p.End {
			p.IsWasted = p.End <= t.Last
			p.End = max(min(p.End, t.Last), p.Begin)
			continue
		}
		p.End = t.Handovers[p.Next].A3
		p.IsUsed = t.Handovers[p.Next].Target == p.Target
		p.IsWasted = !p.IsUsed
		if p.IsUsed && p.Held() >= takes && p.Next != counted {
			p.IsReady, counted = true, p.Next
		}
	}
	return made
}

// preparations joins each prepare with its renewals and its cancel.
func preparations(handovers []schemas.Handover, triggers []schemas.Trigger) []Preparation {
	var made, live []Preparation
	for _, trigger := range triggers {
		next := schemas.NextHandover(handovers, trigger.Time, trigger.Serving)
		live = slices.DeleteFunc(live, func(p Preparation) bool {
			over := p.End < trigger.Time || p.Next != next
			if over {
				made = append(made, p)
			}
			return over
		})
		held := slices.IndexFunc(live, func(p Preparation) bool { return p.Target == trigger.Target })
		switch {
		case trigger.Action == schemas.HandOver:
		case held >= 0:
			live[held].End = trigger.Expires
		case trigger.Action == schemas.Prepare:
			live = append(live, Preparation{
				Serving: trigger.Serving, Target: trigger.Target, Begin: trigger.Time, End: trigger.Expires, Next: next, IsRules: trigger.Model == schemas.RuleID,
			})
		}
	}
	made = append(made, live...)
	slices.SortStableFunc(made, func(a, b Preparation) int { return cmp.Compare(a.Begin, b.Begin) })
	return made
}
