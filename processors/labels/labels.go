// Package labels gives each report its countdown to the next T0 that became an A3 report.
// It is pure, and imports schemas and episodes.
package labels

import (
	"time"

	"eshop/processors/episodes"
	"eshop/schemas"
)

// DefaultMaxCountdown is the longest countdown that is labelled, unless set otherwise.
const DefaultMaxCountdown = 30 * time.Second

// Labeller is the labelling stage. It holds each row back until the stream settles its label.
type Labeller struct {
	*episodes.Table[Episode]
	maxCountdown time.Duration
}

// Episode is one UE's rows that have not been let go. Fields are exported for snapshots.
type Episode struct {
	Start   schemas.Time
	Rows    []schemas.Row // never empty: the newest row stays, to collect the handovers that follow it
	Settled int           // how many of Rows have their final label
}

// New returns a labeller that leaves countdowns beyond maxCountdown NULL.
func New(maxCountdown time.Duration) *Labeller {
	return &Labeller{Table: episodes.NewTable[Episode](), maxCountdown: maxCountdown}
}

// Handle returns the rows that the batch settles, each UE's in time order.
func (l *Labeller) Handle(batch *schemas.Batch) ([]schemas.Row, []schemas.Record) {
	visit := pass{maxCountdown: l.maxCountdown, timeToTrigger: batch.Labelling.TimeToTrigger}
	late := l.Walk(batch, &visit)
	return visit.rows, late
}

// pass visits one batch.
type pass struct {
	maxCountdown, timeToTrigger time.Duration
	rows                        []schemas.Row
}

func (p *pass) Report(e *Episode, report episodes.Report) {
	if len(e.Rows) == 0 {
		e.Start = report.Time
	}
	e.Rows = append(e.Rows, schemas.Row{UE: report.UE, Time: report.Time, Episode: e.Start, Serving: report.Serving, Cells: report.Cells})
	// A T0 is known only a time-to-trigger later, so a row waits that much past the longest countdown.
	for report.Time.Sub(e.Rows[e.Settled].Time) > p.maxCountdown+p.timeToTrigger {
		e.Settled++
	}
	p.release(e, e.Settled)
}

func (p *pass) Handover(e *Episode, handover episodes.Handover) {
	for ; e.Settled < len(e.Rows) && e.Rows[e.Settled].Time <= handover.T0; e.Settled++ {
		row := &e.Rows[e.Settled]
		// A row in another cell lies between an earlier T0 and its cell change, and stays NULL.
		if countdown := handover.T0.Sub(row.Time); row.Serving == handover.From && countdown <= p.maxCountdown {
			row.TEF, row.Target = countdown.Seconds(), handover.Target
		}
	}
	newest := &e.Rows[len(e.Rows)-1]
	newest.Handovers = append(newest.Handovers, handover.Handover)
}

// End lets every row go. A countdown that was cut off is NULL, not a guess.
func (p *pass) End(e *Episode) { p.release(e, len(e.Rows)) }

func (p *pass) release(e *Episode, count int) {
	p.rows = append(p.rows, e.Rows[:count]...)
	clear(e.Rows[:count])
	e.Rows, e.Settled = e.Rows[count:], 0
}
