// Package estimate works out the A3 settings that nobody gave, from a feed's A3 reports and the levels around them.
// It is pure, and imports schemas, events and episodes.
package estimate

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"eshop/processors/episodes"
	"eshop/processors/events"
	"eshop/schemas"
)

// mostTraces is how many of one cell's handovers are kept. More would add little certainty, and so memory is bounded by the cells.
const mostTraces = 256

// Collector is an episodes.Visitor that keeps a sample of each cell's A3 reports. The zero value is ready.
type Collector struct {
	cells      map[string]*cellSample
	isInferred bool
	// tick is the longest step that divides the time from a report to every A3 report after it. It is how often the UEs test the event.
	tick time.Duration
	// These count the reports after a handover, by whether each cell's level in them is just that of its best beam.
	bestBeamReports, ownLevelReports int
	random                           rand.PCG
	candidates                       events.Candidates
	obstacles                        []Obstacle
	a3Reports                        int
}

// cellSample is a reservoir sample of the handovers out of one cell.
type cellSample struct {
	id        string
	traces    []trace
	handovers int
	byTarget  map[string]int
}

// Episode is what a Collector keeps of one UE.
type Episode struct {
	history history
	// criteria were in force at the last report, and neutral are the same without the pairs' offsets.
	criteria *schemas.Criteria
	neutral  schemas.Criteria
	// waiting holds the handovers since the last report, as the levels at an A3 report lie between that report and the next.
	waiting []episodes.Handover
	// last is the handover before those.
	last episodes.Handover
	// latest is the last report, and lastElsewhere the last one from the cell before.
	latest, lastElsewhere episodes.Report
}

// Use takes each batch's labelling, before the batch is walked. Handovers that are inferred, from changes of cell
// or from the settings themselves, say nothing of a timer, and are left out.
func (c *Collector) Use(labelling schemas.Labelling) {
	c.isInferred = labelling.Source != schemas.FromA3
}

// Report implements episodes.Visitor.
func (c *Collector) Report(e *Episode, report episodes.Report) {
	c.screenReport(e, &report)
	if c.isInferred {
		return
	}
	e.neutralise(report.Criteria)
	c.candidates.Reset()
	serving := events.Serving{Cell: report.Serving, Carrier: report.Carrier}
	e.history.add(report.Time, report.Serving, report.Criteria, c.candidates.Of(report.Cells, serving, &e.neutral, 0))
	if len(e.waiting) == 0 {
		return
	}
	if slices.ContainsFunc(report.Cells, hasOwnLevel) {
		c.ownLevelReports++
	} else {
		c.bestBeamReports++
	}
	c.takeWaiting(e)
}

func hasOwnLevel(cell schemas.Cell) bool {
	return len(cell.BeamRSRP) == 0 || cell.RSRP != slices.Max(cell.BeamRSRP)
}

// Handover implements episodes.Visitor.
func (c *Collector) Handover(e *Episode, handover episodes.Handover) {
	if c.isInferred {
		return
	}
	c.screenHandover(e, handover)
	if len(e.waiting) < mostReports {
		e.waiting = append(e.waiting, handover)
	}
}

// End implements episodes.Visitor.
func (c *Collector) End(e *Episode) { c.takeWaiting(e) }

// Row takes an episode's labelled rows in order, in place of Report and Handover. Their handovers must be the feed's own A3 reports.
func (c *Collector) Row(e *Episode, row *schemas.Row) {
	criteria := row.Criteria
	if criteria == nil {
		criteria = paperCriteria
	}
	c.Report(e, episodes.Report{Time: row.Time, Serving: row.Serving, Carrier: row.ServingCarrier, Cells: row.Cells, Criteria: criteria})
	from := row.Serving
	for _, handover := range row.Handovers {
		c.Handover(e, episodes.Handover{Handover: handover, From: from})
		from = handover.Target
	}
}

var paperCriteria = &schemas.Criteria{EventSettings: schemas.PaperSettings()}

// neutralise keeps what the criteria say of the quantity and of which neighbours may be targets, and drops what is to be estimated.
func (e *Episode) neutralise(criteria *schemas.Criteria) {
	if criteria == e.criteria {
		return
	}
	e.criteria = criteria
	e.neutral = schemas.Criteria{Event: schemas.Event{Quantity: criteria.Event.Quantity}}
	for _, pair := range criteria.Pairs {
		if pair.Allowed != nil && *pair.Allowed {
			e.neutral.Pairs = append(e.neutral.Pairs, schemas.Pair{Neighbour: pair.Neighbour, Allowed: pair.Allowed})
		}
	}
}

func (c *Collector) takeWaiting(e *Episode) {
	for _, handover := range e.waiting {
		// Where A5 is in force, even beside A3, a report may have had nothing to do with the neighbour's margin.
		if !handover.Event.A5 && handover.From != "" && handover.From != handover.Target {
			c.take(e, handover)
		}
		e.last = handover
	}
	e.waiting = e.waiting[:0]
}

func (c *Collector) take(e *Episode, handover episodes.Handover) {
	taken, isMeasured := e.history.trace(handover, e.last)
	if !isMeasured {
		return
	}
	c.tick = gcd(c.tick, e.history.tickAt(handover.A3))
	cell := c.cell(handover.From)
	cell.handovers++
	cell.byTarget[taken.target]++
	if len(cell.traces) < mostTraces {
		cell.traces = append(cell.traces, taken)
		return
	}
	slot := c.random.Uint64() % uint64(cell.handovers)
	if slot < mostTraces {
		cell.traces[slot] = taken
	}
}

func (c *Collector) cell(id string) *cellSample {
	if c.cells == nil {
		c.cells = map[string]*cellSample{}
	}
	if c.cells[id] == nil {
		id = strings.Clone(id) // A record's id may keep its whole message alive.
		c.cells[id] = &cellSample{id: id, byTarget: map[string]int{}}
	}
	return c.cells[id]
}

func gcd(a, b time.Duration) time.Duration {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
