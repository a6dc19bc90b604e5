package estimate

import (
	"fmt"
	"slices"

	"eshop/processors/episodes"
	"eshop/processors/events"
)

// Cause is why a neighbour cannot be a target under the settings in force.
type Cause string

// The causes. A handover is counted under the first that applies to it.
const (
	NoEvent         Cause = "no_event"
	NotAllowed      Cause = "not_allowed"
	UnknownCarrier  Cause = "unknown_serving_carrier"
	MissingQuantity Cause = "missing_quantity"
	OtherCarrier    Cause = "other_carrier"
)

// Obstacle is one cause, and how much of a feed it keeps from giving a trigger.
type Obstacle struct {
	Cause Cause
	// Handovers counts the feed's own event reports that it rules out.
	Handovers int
	// Reports counts those in which it leaves no candidate. Only UnknownCarrier and MissingQuantity have any.
	Reports int
	// explanation names the first case and the remedy.
	explanation string
}

// String says what is affected, why, and how to mend it.
func (o Obstacle) String() string {
	switch {
	case o.Reports == 0:
		return fmt.Sprintf("no trigger can come for %d of the handovers, as %s", o.Handovers, o.explanation)
	case o.Handovers == 0:
		return fmt.Sprintf("no trigger can come from %d of the reports, as %s", o.Reports, o.explanation)
	}
	return fmt.Sprintf("no trigger can come from %d of the reports, nor for %d of the handovers, as %s", o.Reports, o.Handovers, o.explanation)
}

// Obstacles returns what the settings in force rule out, in the order in which it was first seen.
func (c *Collector) Obstacles() []Obstacle { return c.obstacles }

// A3Reports counts the feed's own, whether or not they could be used.
func (c *Collector) A3Reports() int { return c.a3Reports }

// obstacle returns the tally of a cause. Only its first case is explained, so that the others cost little.
func (c *Collector) obstacle(cause Cause, report *episodes.Report, target string) *Obstacle {
	index := slices.IndexFunc(c.obstacles, func(o Obstacle) bool { return o.Cause == cause })
	if index < 0 {
		index = len(c.obstacles)
		c.obstacles = append(c.obstacles, Obstacle{Cause: cause, explanation: explain(cause, report, target)})
	}
	return &c.obstacles[index]
}

// screenReport counts a report that has no candidates, and keeps it for the handover that may follow.
func (c *Collector) screenReport(e *Episode, report *episodes.Report) {
	if report.Serving != e.latest.Serving {
		e.lastElsewhere = e.latest
	}
	e.latest = *report
	cause := causeIn(report)
	if cause != "" {
		c.obstacle(cause, report, "").Reports++
	}
}

// screenHandover judges a handover by the last report from the cell that it leaves.
func (c *Collector) screenHandover(e *Episode, handover episodes.Handover) {
	if !handover.Event.A5 {
		c.a3Reports++
	}
	report := &e.latest
	if report.Serving != handover.From { // With coarse times, the new cell's first report comes first.
		report = &e.lastElsewhere
	}
	if handover.From == "" || report.Serving != handover.From {
		return
	}
	cause := causeFor(handover, report)
	if cause != "" {
		c.obstacle(cause, report, handover.Target).Handovers++
	}
}

// causeIn returns what keeps all of a report's neighbours from being compared with its serving cell, if anything does.
func causeIn(report *episodes.Report) Cause {
	event := report.Criteria.Event
	switch {
	case event.None:
		return ""
	case hasUnknownCarrier(report):
		return UnknownCarrier
	case events.LacksQuantity(report.Cells, events.Serving{Cell: report.Serving, Carrier: report.Carrier}, event.Quantity):
		return MissingQuantity
	}
	return ""
}

// hasUnknownCarrier is false for a report without its serving cell, which may well measure only other carriers.
func hasUnknownCarrier(report *episodes.Report) bool {
	isMislabelled := false
	for i := range report.Cells {
		cell := &report.Cells[i]
		isServing := cell.ID == report.Serving
		if cell.Carrier == report.Carrier || isServing && cell.Carrier == "" {
			return false
		}
		isMislabelled = isMislabelled || isServing
	}
	return isMislabelled
}

// causeFor returns what keeps the handover's target from being a candidate, if anything does.
func causeFor(handover episodes.Handover, report *episodes.Report) Cause {
	allowed, general := report.Criteria.PairOf(handover.Target).Allowed, causeIn(report)
	switch {
	case handover.Event.None:
		return NoEvent
	case allowed != nil && !*allowed:
		return NotAllowed
	case general != "":
		return general
	}
	var cause Cause
	for i := range report.Cells {
		cell := &report.Cells[i]
		_, isMeasured := cell.Level(report.Criteria.Event.Quantity)
		isAdmitted := allowed != nil || cell.Carrier == report.Carrier || cell.Carrier == ""
		switch {
		case cell.ID != handover.Target:
		case isAdmitted && isMeasured:
			return ""
		case isAdmitted:
			cause = MissingQuantity
		case cause == "":
			cause = OtherCarrier
		}
	}
	return cause
}

func explain(cause Cause, report *episodes.Report, target string) string {
	switch cause {
	case NoEvent:
		return fmt.Sprintf("the settings say event=none for the cell that they leave, such as %q; give such cells their event in --settings", report.Serving)
	case NotAllowed:
		return fmt.Sprintf("the settings say allowed=false for their target, such as %q from cell %q; set allowed=true for such pairs in --settings", target, report.Serving)
	case UnknownCarrier:
		return fmt.Sprintf("none of a report's cells is on its serving_carrier, such as %q where cell %q is on %q; spell each carrier the same way everywhere",
			report.Carrier, report.Serving, events.CarrierOf(report.Cells, report.Serving, ""))
	case MissingQuantity:
		return fmt.Sprintf("the settings compare a quantity that was not measured, such as %s in cell %q; add it to the feed or its mapping, or name another quantity in --settings",
			report.Criteria.Event.Quantity, report.Serving)
	default:
		return fmt.Sprintf("their target is on another carrier and no setting allows it, such as %q on %q from cell %q on %q; add a row with allowed=true for each such pair to --settings",
			target, events.CarrierOf(report.Cells, target, ""), report.Serving, report.Carrier)
	}
}
