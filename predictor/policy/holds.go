package policy

import (
	"slices"
	"time"

	"eshop/processors/episodes"
	"eshop/processors/events"
	"eshop/schemas"
)

const (
	// A preparation lasts shortestHold, or on a slow feed long enough to be renewed despite a lost report.
	shortestHold  = 500 * time.Millisecond
	holdIntervals = 3
	// Execution is how long a UE may go on naming its old cell after an A3 report.
	Execution = 200 * time.Millisecond
)

// Holds is one UE's preparations. The zero value holds nothing.
type Holds struct {
	// Held lists the live preparations. The End of each is when it expires.
	Held []schemas.Preparation
	// Last is the time of the latest report.
	Last schemas.Time
	// After a handover, reports from Leaving count for nothing before Quiet.
	Leaving string
	Quiet   schemas.Time
}

// Log collects what a policy does.
type Log struct {
	Triggers []schemas.Trigger
	// Preparations gains an entry whenever a preparation ends.
	Preparations []schemas.Preparation
}

// Handover ends every preparation: the network has used one, and drops the rest without being told.
func (h *Holds) Handover(handover episodes.Handover, preparation time.Duration, log *Log) {
	h.expire(handover.A3, log)
	for _, held := range h.Held {
		switch {
		case held.Target != handover.Target:
			log.end(held, handover.A3, schemas.PassedOver)
		case handover.A3.Sub(held.Begin) < preparation:
			log.end(held, handover.A3, schemas.UsedLate)
		default:
			log.end(held, handover.A3, schemas.Used)
		}
	}
	h.Held, h.Leaving, h.Quiet = nil, handover.From, handover.A3.Add(Execution)
}

// Arrive ends every preparation for a UE that has come to that cell with no event report. The network has dropped them, as at any handover.
func (h *Holds) Arrive(cell string, now schemas.Time, log *Log) {
	h.expire(now, log)
	for _, held := range h.Held {
		outcome := schemas.PassedOver
		if held.Target == cell {
			outcome = schemas.Used
		}
		log.end(held, now, outcome)
	}
	h.Held = nil
}

// End follows the episode's last report. It sends nothing: what is held expires by itself.
func (h *Holds) End(log *Log) {
	h.expire(h.Last+1, log)
	for _, held := range h.Held {
		log.end(held, h.Last, schemas.CutOff)
	}
	h.Held = nil
}

// Decide logs the triggers that a report causes, cancels first. They name decider as their model.
func (h *Holds) Decide(point Point, seen *Observation, urgencies [events.Ranks]float32, decider string, log *Log) {
	now := seen.Time
	h.Last = now
	if h.IsQuiet(seen) {
		return
	}
	h.Leaving, h.Quiet = "", 0
	h.expire(now, log)
	wanted, count := h.wanted(point, seen, urgencies)
	if count+len(h.Held) == 0 {
		return
	}
	send := func(action schemas.Action, target string, expires schemas.Time) {
		log.Triggers = append(log.Triggers, schemas.Trigger{
			Version: schemas.Version, UE: seen.UE, Time: now, Action: action, Target: target, Expires: expires, Serving: seen.Serving, Model: decider,
		})
	}
	h.Held = slices.DeleteFunc(h.Held, func(held schemas.Preparation) bool {
		switch {
		case held.Target == seen.Serving:
			// The UE has made a handover that the feed did not report.
			log.end(held, now, schemas.Used)
		case !slices.Contains(wanted[:count], held.Target):
			send(schemas.Cancel, held.Target, now)
			log.end(held, now, schemas.Cancelled)
		default:
			return false
		}
		return true
	})
	expires := now.Add(max(shortestHold, holdIntervals*seen.Interval))
	for _, target := range wanted[:count] {
		index := h.index(target)
		switch {
		case index < 0:
			h.Held = append(h.Held, schemas.Preparation{UE: seen.UE, Target: target, Begin: now, End: expires})
		case h.Held[index].End.Sub(now) < holdIntervals*seen.Interval-seen.Interval/2:
			h.Held[index].End = expires
		default:
			continue
		}
		send(schemas.Prepare, target, expires)
	}
}

// wanted returns the most urgent neighbours that pass the point. Of two as urgent, a held one comes first.
func (h *Holds) wanted(point Point, seen *Observation, urgencies [events.Ranks]float32) (targets [events.Ranks]string, count int) {
	for count < point.Targets {
		best := -1
		for rank, cell := range seen.Neighbours[:seen.Count] {
			urgency := urgencies[rank]
			if urgency < point.Keep || slices.Contains(targets[:count], cell) {
				continue
			}
			isHeld := h.Has(cell)
			if (isHeld || urgency >= point.Enter) && (best < 0 || urgency > urgencies[best] || urgency == urgencies[best] && isHeld) {
				best = rank
			}
		}
		if best < 0 {
			break
		}
		targets[count], count = seen.Neighbours[best], count+1
	}
	return targets, count
}

// IsQuiet reports whether the UE has asked for a handover already, and has yet to leave its cell.
func (h *Holds) IsQuiet(seen *Observation) bool {
	return seen.Serving == h.Leaving && seen.Time < h.Quiet
}

// Has reports whether the target is prepared.
func (h *Holds) Has(target string) bool { return h.index(target) >= 0 }

func (h *Holds) index(target string) int {
	return slices.IndexFunc(h.Held, func(held schemas.Preparation) bool { return held.Target == target })
}

func (h *Holds) expire(now schemas.Time, log *Log) {
	h.Held = slices.DeleteFunc(h.Held, func(held schemas.Preparation) bool {
		if held.End < now {
			log.end(held, held.End, schemas.Expired)
		}
		return held.End < now
	})
}

func (l *Log) end(preparation schemas.Preparation, at schemas.Time, outcome schemas.Outcome) {
	preparation.End, preparation.Outcome = at, outcome
	l.Preparations = append(l.Preparations, preparation)
}
