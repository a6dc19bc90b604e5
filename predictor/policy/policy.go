// Package policy decides, report by report, when to prepare a target cell and when to let it go.
// It is pure, and imports schemas, events and episodes.
package policy

import (
	"errors"
	"time"

	"eshop/processors/episodes"
	"eshop/schemas"
)

// Signal is what a policy watches. Each is turned into an urgency, which rises as T0 nears.
type Signal string

// The signals.
const (
	// Margin is the no-model rule: the best neighbour's lead over the serving cell, in dB.
	Margin Signal = "margin"
	// Countdown is the paper's: the predicted seconds to T0, negated.
	Countdown Signal = "countdown"
	// Chance is the log-odds that T0 falls within one of the model's horizons.
	Chance Signal = "chance"
)

// Point is an operating point: prepare at an urgency of Enter or more, and cancel below Keep.
type Point struct {
	Signal  Signal  `json:"signal"`
	Horizon int     `json:"horizon"` // for Chance, an index into the model's horizons
	Enter   float32 `json:"enter"`
	Keep    float32 `json:"keep"`
}

// DefaultRuleDB is the margin of the no-model rule, unless set otherwise.
const DefaultRuleDB = 2

// Rule prepares once a neighbour is marginDB above the serving cell, and cancels 1 dB lower.
func Rule(marginDB float32) Point { return Point{Signal: Margin, Enter: marginDB, Keep: marginDB - 1} }

// Validate checks the point against a model with that many horizons.
func (p Point) Validate(horizons int) error {
	known := p.Signal == Margin || p.Signal == Countdown || p.Signal == Chance && p.Horizon >= 0 && p.Horizon < horizons
	if !known || !(p.Keep <= p.Enter) {
		return errors.New("the trigger's operating point is out of range")
	}
	return nil
}

const (
	// A preparation lasts shortestHold, or on a slow feed long enough to be renewed despite a lost report.
	shortestHold  = 500 * time.Millisecond
	holdIntervals = 3
	// execution is how long a UE may go on naming its old cell after an A3 report.
	execution = 200 * time.Millisecond
)

// Evidence is what one report says about the UE's next handover.
type Evidence struct {
	Target  string  // the best neighbour; empty if there is none
	Margin  float32 // its lead over the serving cell, in dB
	Urgency float32
}

// Hold is one UE's preparation. The zero value holds nothing. Fields are exported for snapshots.
type Hold struct {
	Target  string
	Expires schemas.Time
	// After a handover, reports from Leaving count for nothing before Quiet.
	Leaving string
	Quiet   schemas.Time
}

// Handover ends the preparation: the network has used it or dropped it.
func (h *Hold) Handover(handover episodes.Handover) {
	*h = Hold{Leaving: handover.From, Quiet: handover.A3.Add(execution)}
}

// Decide calls emit for each trigger that the report causes: at most a cancel, then a prepare.
func (h *Hold) Decide(point Point, report *episodes.Report, evidence Evidence, emit func(action schemas.Action, target string, expires schemas.Time)) {
	now := report.Time
	if report.Serving == h.Leaving && now < h.Quiet {
		return
	}
	h.Leaving, h.Quiet = "", 0
	if now > h.Expires || h.Target == report.Serving {
		h.Target = ""
	}
	wanted := evidence.Target == h.Target && evidence.Urgency >= point.Keep
	// A countdown rolls over to the next handover as T0 passes, just before the target is needed.
	rolledOver := point.Signal == Countdown && evidence.Target == h.Target && evidence.Margin >= 0
	if h.Target != "" && !wanted && !rolledOver {
		emit(schemas.Cancel, h.Target, now)
		h.Target = ""
	}
	begins := h.Target == "" && evidence.Target != "" && evidence.Urgency >= point.Enter
	renews := h.Target != "" && wanted && h.Expires.Sub(now) < holdIntervals*report.Interval*5/6
	if begins || renews {
		h.Target, h.Expires = evidence.Target, now.Add(max(shortestHold, holdIntervals*report.Interval))
		emit(schemas.Prepare, h.Target, h.Expires)
	}
}
