package score

import (
	"cmp"
	"slices"
	"time"

	"eshop/schemas"
)

// eventTolerance is how far a predicted event may lie from a real one (TR 38.744).
const eventTolerance = 80 * time.Millisecond

// preparation is one target, held from begin to end unless handover number next comes first.
type preparation struct {
	target     string
	begin, end schemas.Time
	next       int
	isRules    bool
}

// Triggers scores all of the episode's triggers, in time order, as a subscriber would have seen them.
func (t *Tally) Triggers(triggers []schemas.Trigger) {
	s, handovers := &t.ues[t.current], t.truth.Handovers
	first := schemas.NextHandover(handovers, t.truth.From, "")
	s[sumHandovers] += float64(len(handovers) - first)
	made, counted := slices.DeleteFunc(preparations(handovers, triggers), func(p preparation) bool { return p.next < first }), -1
	for _, p := range made {
		if p.next == len(handovers) || handovers[p.next].A3 > p.end {
			// A preparation that outlasts the episode has no known outcome, so it does not count as wasted.
			if p.end <= t.truth.Last {
				s[sumWasted]++
			}
			s[sumHeldSeconds] += max(min(p.end, t.truth.Last).Sub(p.begin), 0).Seconds()
			continue
		}
		lead := handovers[p.next].A3.Sub(p.begin)
		s[sumHeldSeconds] += lead.Seconds()
		if handovers[p.next].Target != p.target {
			s[sumWasted]++
			continue
		}
		if t.leads == nil {
			t.leads = map[time.Duration]int{}
		}
		t.leads[lead.Round(time.Millisecond)]++
		if lead >= t.Preparation && p.next != counted {
			s[sumReady], counted = s[sumReady]+1, p.next
		}
	}
	t.events(s, made, handovers[first:])
}

// events takes each preparation to foretell an A3 report for its cell, the usual lead later, and
// pairs those with the real ones.
func (t *Tally) events(s *sums, made []preparation, handovers []schemas.Handover) {
	paired, first := make([]bool, len(handovers)), 0
	for _, p := range made {
		foretold, isTrue := p.begin.Add(t.UsualLead), false
		if p.isRules && t.RuleLead != nil {
			foretold = p.begin.Add(*t.RuleLead)
		}
		for first < len(handovers) && handovers[first].A3 < foretold.Add(-eventTolerance) {
			first++
		}
		for i := first; !isTrue && i < len(handovers) && handovers[i].A3 <= foretold.Add(eventTolerance); i++ {
			isTrue = !paired[i] && handovers[i].Target == p.target
			if isTrue {
				paired[i], s[sumTrueEvents] = true, s[sumTrueEvents]+1
			}
		}
		if isTrue || foretold <= t.truth.Last {
			s[sumEvents]++
		}
	}
}

// preparations returns what the triggers amount to, in order of beginning.
func preparations(handovers []schemas.Handover, triggers []schemas.Trigger) []preparation {
	var made, live []preparation
	for _, trigger := range triggers {
		next := schemas.NextHandover(handovers, trigger.Time, trigger.Serving)
		live = slices.DeleteFunc(live, func(p preparation) bool {
			over := p.end < trigger.Time || p.next != next
			if over {
				made = append(made, p)
			}
			return over
		})
		held := slices.IndexFunc(live, func(p preparation) bool { return p.target == trigger.Target })
		switch {
		case held >= 0:
			live[held].end = trigger.Expires
		case trigger.Action == schemas.Prepare:
			live = append(live, preparation{trigger.Target, trigger.Time, trigger.Expires, next, trigger.Model == schemas.RuleID})
		}
	}
	made = append(made, live...)
	slices.SortStableFunc(made, func(a, b preparation) int { return cmp.Compare(a.begin, b.begin) })
	return made
}
