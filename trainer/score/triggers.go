package score

import (
	"slices"
	"time"

	"eshop/schemas"
)

// Preparation is how long the network needs to prepare a target: the upper end of the paper's 15 to 35 ms.
const Preparation = 35 * time.Millisecond

// Triggers scores preparations. All three figures are per handover.
type Triggers struct {
	Handovers int `json:"handovers"`
	// Ready is the share whose target was prepared in time for the A3 report, and still held.
	Ready Figure `json:"ready"`
	// HeldMs is how long target cells were reserved, used or not.
	HeldMs Figure `json:"held_ms"`
	// Wasted counts the preparations that no handover used.
	Wasted Figure `json:"wasted"`
}

// TriggerTally sums up episodes. The zero value is ready.
type TriggerTally struct {
	handovers, ready, wasted int
	held                     time.Duration
}

// preparation is one target, held from begin to end unless handover number next comes first.
type preparation struct {
	target     string
	begin, end schemas.Time
	next       int
}

// Add takes one episode's handovers and triggers, each in time order, and the time of its last report.
func (t *TriggerTally) Add(handovers []schemas.Handover, triggers []schemas.Trigger, last schemas.Time) {
	t.handovers += len(handovers)
	counted := -1
	for _, made := range preparations(handovers, triggers) {
		if made.next < len(handovers) && handovers[made.next].A3 <= made.end {
			handover := handovers[made.next]
			t.held += handover.A3.Sub(made.begin)
			if handover.Target != made.target {
				t.wasted++
			} else if handover.A3.Sub(made.begin) >= Preparation && made.next != counted {
				t.ready, counted = t.ready+1, made.next
			}
			continue
		}
		if made.end <= last { // else the episode ended before the outcome
			t.wasted++
		}
		t.held += max(min(made.end, last).Sub(made.begin), 0)
	}
}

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
		switch held := slices.IndexFunc(live, func(p preparation) bool { return p.target == trigger.Target }); {
		case held >= 0:
			live[held].end = trigger.Expires
		case trigger.Action == schemas.Prepare:
			live = append(live, preparation{trigger.Target, trigger.Time, trigger.Expires, next})
		}
	}
	return append(made, live...)
}

// Score returns the scores so far.
func (t *TriggerTally) Score() Triggers {
	perHandover := func(total float64) Figure { return figure(total / float64(t.handovers)) }
	return Triggers{t.handovers, perHandover(float64(t.ready)), perHandover(1000 * t.held.Seconds()), perHandover(float64(t.wasted))}
}
