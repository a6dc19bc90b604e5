// Package policy decides, report by report, when to prepare a target cell and when to let it go.
// It is pure, and imports schemas, events and episodes.
package policy

import (
	"errors"
	"time"

	"eshop/processors/episodes"
	"eshop/processors/events"
	"eshop/schemas"
)

// DefaultPreparation is how long preparing a target takes: the upper end of the paper's 15 to 35 ms.
const DefaultPreparation = 35 * time.Millisecond

// Signal is what a policy watches. Each gives a neighbour an urgency, which rises as T0 nears.
type Signal string

// The signals.
const (
	// Margin is the no-model rule: the neighbour's lead in dB, which for A3 is its margin over the serving cell.
	Margin Signal = "margin"
	// Extrapolation is a Line's seconds to T0, negated, for the best neighbour.
	Extrapolation Signal = "extrapolation"
	// Countdown is the paper's: the network's seconds to T0, negated, for the best neighbour.
	Countdown Signal = "countdown"
	// Due is the network's log-odds that this report is the last chance to prepare the neighbour in time.
	Due Signal = "due"
)

// Point is an operating point: prepare at an urgency of Enter or more, and cancel below Keep.
// The gap between the two is what stops a preparation from flapping.
type Point struct {
	Signal  Signal  `json:"signal"`
	Enter   float32 `json:"enter"`
	Keep    float32 `json:"keep"`
	Targets int     `json:"targets"` // how many may be prepared at once
	// Lead is the median time from a prepare to its A3 report on validation UEs. It only serves scoring.
	Lead time.Duration `json:"lead_ns"`
}

// DefaultRuleDB is the margin of the no-model rule, unless set otherwise.
const DefaultRuleDB = 2

// Rule prepares the best neighbour once it is marginDB above the serving cell, and cancels 1 dB lower.
func Rule(marginDB float32) Point {
	return Point{Signal: Margin, Enter: marginDB, Keep: marginDB - 1, Targets: 1}
}

// Validate checks the point against what a network, if there is one, can give.
func (p Point) Validate(hasCountdown, hasDue bool) error {
	known := p.Signal == Margin || p.Signal == Extrapolation || p.Signal == Countdown && hasCountdown || p.Signal == Due && hasDue
	if !known || !(p.Keep <= p.Enter) || p.Targets < 1 || p.Targets > events.Ranks {
		return errors.New("an operating point is out of range")
	}
	return nil
}

// Sight is what a policy sees of a report.
type Sight struct {
	UE, Serving string
	Time        schemas.Time
	Interval    time.Duration
	Event       schemas.Event
	// The first Count of Neighbours are the best, in order; Margins are their leads towards the event, in dB.
	Count      int
	Neighbours [events.Ranks]string
	Margins    [events.Ranks]float32
}

// See ranks a report's neighbours. Without a serving cell there are none.
func See(report *episodes.Report) Sight {
	sight := Sight{UE: report.UE, Serving: report.Serving, Time: report.Time, Interval: report.Interval, Event: report.Event}
	own := events.Level(report.Cells, report.Serving)
	for rank, cell := range events.BestNeighbours(report.Cells, report.Serving) {
		if cell != nil && report.Serving != "" {
			sight.Neighbours[rank], sight.Margins[rank], sight.Count = cell.ID, events.Margin(report.Event, schemas.PaperOffsetDB, own, max(cell.RSRP, schemas.FloorRSRP)), rank+1
		}
	}
	return sight
}
