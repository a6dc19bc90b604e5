// Package labels gives each report its countdown to the next T0 that became an A3 report.
// It is pure, and imports schemas, packed, events and episodes.
package labels

import (
	"encoding/binary"
	"time"

	"eshop/internal/packed"
	"eshop/processors/episodes"
	"eshop/processors/events"
	"eshop/schemas"
)

// DefaultMaxCountdown is the longest countdown that is labelled, unless set otherwise.
const DefaultMaxCountdown = 30 * time.Second

// Labeller is the labelling stage. It holds each row back until the stream settles its label.
type Labeller struct {
	*episodes.Table[Episode]
	// IsTransient is for a caller that is done with each batch's rows before the next. They then use the same memory.
	IsTransient bool
	pass        pass
}

// Episode is one UE's rows that have not been let go.
type Episode struct {
	UE    string
	Start schemas.Time
	// Waiting are the reports, oldest first, each packed after its time. That takes a tenth of the memory
	// of rows, and none of the collector's time. The newest always stays, to collect the handovers that follow it.
	Waiting []byte
	Newest  schemas.Time
	// Unsettled is the time before which every row has had its handover.
	Unsettled schemas.Time
	// Handovers are those that a waiting row may still need, in order.
	Handovers []Handover
	// Criteria holds an entry for each change that a waiting row may still need. Before the first, they are the paper's.
	Criteria []Criteria
}

// Criteria are in force for the reports from a time on.
type Criteria struct {
	From schemas.Time
	*schemas.Criteria
}

// hasContext is set in a packed time if the report's carrier and numbers follow it.
const hasContext = 1 << 63

// Handover is a handover, and the report that came last before it.
type Handover struct {
	episodes.Handover
	After schemas.Time
}

// New returns a labeller that leaves countdowns beyond maxCountdown NULL.
func New(maxCountdown time.Duration) *Labeller {
	return &Labeller{Table: episodes.NewStoredTable((*Episode).fields), pass: pass{maxCountdown: maxCountdown}}
}

// OnLackingQuantity sets what is called for each report in which the event machine cannot look for handovers, as the
// report does not measure what its event compares.
func (l *Labeller) OnLackingQuantity(tell func()) { l.pass.onLackingQuantity = tell }

// Handle returns the rows that the batch settles, each UE's in time order.
func (l *Labeller) Handle(batch *schemas.Batch) ([]schemas.Row, []schemas.Record) {
	if l.IsTransient {
		l.pass.rows = l.pass.rows[:0]
		l.pass.reader.Reuse()
	} else {
		l.pass.rows = make([]schemas.Row, 0, len(batch.Records)+len(batch.Records)/4)
	}
	late := l.Walk(batch, &l.pass)
	if len(l.pass.rows) == 0 {
		return nil, late
	}
	return l.pass.rows, late
}

// pass visits one batch.
type pass struct {
	onLackingQuantity func()
	maxCountdown      time.Duration
	rows              []schemas.Row
	reader            packed.Reader
}

func (*pass) Touch(e *Episode) byte { return episodes.Ends(e.Waiting) }

func (p *pass) Report(e *Episode, report episodes.Report) {
	if e.UE == "" {
		e.UE, e.Start = report.UE, report.Time
	}
	if p.onLackingQuantity != nil && report.Labelling.Source == schemas.FromMachine {
		serving := events.Serving{Cell: report.Serving, Carrier: report.Carrier}
		if events.LacksQuantity(report.Cells, serving, report.Criteria.Event.Quantity) {
			p.onLackingQuantity()
		}
	}
	if report.Criteria.AllowsEarly() {
		// A trigger may now forestall any event, so the countdown is cut off as at an episode's end.
		p.End(e)
	}
	// A T0 is known only a time-to-trigger later, so a row waits that much past the longest countdown.
	p.release(e, max(report.Time.Add(-p.maxCountdown-longestTimeToTrigger(report.Criteria)), e.Unsettled)-1)
	if report.Carrier == "" && len(report.Numbers) == 0 {
		e.Waiting = binary.LittleEndian.AppendUint64(e.Waiting, uint64(report.Time))
	} else {
		e.Waiting = binary.LittleEndian.AppendUint64(e.Waiting, uint64(report.Time)|hasContext)
		e.Waiting = packed.AppendContext(e.Waiting, report.Carrier, report.Numbers)
	}
	e.Waiting = packed.Append(e.Waiting, report.Serving, report.Cells)
	e.Newest = report.Time
	e.noteCriteria(report.Time, report.Criteria)
}

func longestTimeToTrigger(criteria *schemas.Criteria) time.Duration {
	longest := criteria.TimeToTrigger
	for _, pair := range criteria.Pairs {
		longest = max(longest, pair.TimeToTrigger)
	}
	return longest
}

// isImplied reports whether a row without criteria means just these.
func isImplied(criteria *schemas.Criteria) bool { return criteria.IsPaper() && !criteria.AllowsEarly() }

func (e *Episode) noteCriteria(now schemas.Time, criteria *schemas.Criteria) {
	if len(e.Criteria) == 0 && isImplied(criteria) {
		return
	}
	if len(e.Criteria) == 0 || !e.Criteria[len(e.Criteria)-1].Equal(criteria) {
		e.Criteria = append(e.Criteria, Criteria{now, criteria})
	}
}

// criteriaAt must be asked in order of time. It returns nil for the paper's.
func (e *Episode) criteriaAt(at schemas.Time) *schemas.Criteria {
	for len(e.Criteria) > 1 && e.Criteria[1].From <= at {
		e.Criteria = e.Criteria[1:]
	}
	if len(e.Criteria) == 0 || e.Criteria[0].From > at || isImplied(e.Criteria[0].Criteria) {
		return nil
	}
	return e.Criteria[0].Criteria
}

func (p *pass) Handover(e *Episode, handover episodes.Handover) {
	e.Handovers = append(e.Handovers, Handover{Handover: handover, After: e.Newest})
	e.Unsettled = max(e.Unsettled, min(handover.T0, e.Newest)+1)
}

// End lets every row go. A countdown that was cut off is NULL, not a guess.
func (p *pass) End(e *Episode) { p.release(e, e.Newest) }

// release lets go of the rows up to that time.
func (p *pass) release(e *Episode, until schemas.Time) {
	all := e.Waiting
	for len(e.Waiting) > 0 {
		head := binary.LittleEndian.Uint64(e.Waiting)
		at := schemas.Time(head &^ hasContext)
		if at > until {
			break
		}
		row := schemas.Row{UE: e.UE, Time: at, Episode: e.Start, Criteria: e.criteriaAt(at)}
		p.reader.Data = e.Waiting[8:]
		if head&hasContext != 0 {
			row.ServingCarrier, row.Numbers = p.reader.Context()
		}
		row.Serving, row.Cells = p.reader.KeptReport()
		e.Waiting = p.reader.Data
		p.label(&row, e)
		p.rows = append(p.rows, row)
	}
	// The remaining rows move to the front, so that the same buffer serves from one handover to the next.
	if len(e.Waiting) <= len(all)/2 {
		e.Waiting = append(all[:0], e.Waiting...)
	}
}

// label takes the first handover whose T0 the row was in time for, and gives the row those that came right after it.
func (p *pass) label(row *schemas.Row, e *Episode) {
	for i := range e.Handovers {
		handover := &e.Handovers[i]
		if row.Time <= handover.T0 {
			// A row in another cell lies between an earlier T0 and its cell change, and stays NULL.
			countdown := handover.T0.Sub(row.Time)
			if row.Serving == handover.From && countdown <= p.maxCountdown && !row.Criteria.AllowsEarly() {
				row.TEF, row.Target = countdown.Seconds(), handover.Target
			}
			break
		}
	}
	for ; len(e.Handovers) > 0 && e.Handovers[0].After == row.Time; e.Handovers = e.Handovers[1:] {
		row.Handovers = append(row.Handovers, e.Handovers[0].Handover.Handover)
	}
}
