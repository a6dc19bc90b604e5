package policy

import (
	"time"

	"eshop/processors/episodes"
	"eshop/processors/events"
	"eshop/schemas"
)

// Observation is what a policy needs of a report.
type Observation struct {
	UE, Serving string
	Time        schemas.Time
	Interval    time.Duration
	// Event and Settings are in force in the serving cell.
	Event    schemas.Event
	Settings schemas.EventSettings
	// NetworkEntryDB is the margin at which the event enters under the network-wide flags alone.
	NetworkEntryDB float32
	// ShiftDB has been added to each neighbour's level in the cells that Observe returns.
	ShiftDB float32
	// LacksQuantity means that the report does not measure what the event compares, so it has no candidates.
	LacksQuantity bool
	// The first Count of Neighbours are the candidates that are nearest to the event, in order.
	Count      int
	Neighbours [events.Ranks]string
	// Leads are by how many dB each is past its own entry condition, so they are negative until it enters.
	Leads [events.Ranks]float32
	// Margins are how far each is above the serving cell, whatever the settings. Under A5 they are on the same scale; see events.Margin.
	Margins        [events.Ranks]float32
	TimesToTrigger [events.Ranks]time.Duration
}

// Observer reduces reports to their candidates. Training, tuning and serving all go through it. The zero value is ready.
type Observer struct {
	// IsRaw is for a model that was trained on margins, and not on leads.
	IsRaw      bool
	candidates events.Candidates
}

// Reset ends the validity of the cells that Observe has returned.
func (o *Observer) Reset() { o.candidates.Reset() }

// Observe also returns the cells as a model takes them. Each neighbour's level is moved so that it enters A3 at the
// paper's margin, whatever its own settings are. Without a serving cell there are no candidates.
func (o *Observer) Observe(report *episodes.Report, into *Observation) []schemas.Cell {
	criteria, serving := report.Criteria, events.Serving{Cell: report.Serving, Carrier: report.Carrier}
	var shift float32
	if !o.IsRaw && !criteria.Event.HasThresholds() {
		shift = schemas.PaperEntryDB - criteria.EntryMargin()
	}
	cells := o.candidates.Of(report.Cells, serving, criteria, shift)
	*into = Observation{
		UE: report.UE, Serving: report.Serving, Time: report.Time, Interval: report.Interval, Event: criteria.Event, Settings: criteria.EventSettings,
		ShiftDB: shift, LacksQuantity: events.LacksQuantity(report.Cells, serving, criteria.Event.Quantity),
	}
	if report.Labelling != nil {
		into.NetworkEntryDB = report.Labelling.EntryMargin()
	}
	own := events.Level(cells, report.Serving)
	for rank, cell := range events.BestNeighbours(cells, report.Serving) {
		if cell == nil || report.Serving == "" {
			break
		}
		pair := criteria.PairOf(cell.ID)
		margin := events.Margin(criteria.Event, criteria.OffsetDB, own, max(cell.RSRP, schemas.FloorRSRP)) - shift
		into.Neighbours[rank], into.TimesToTrigger[rank] = cell.ID, pair.TimeToTrigger
		into.Leads[rank], into.Margins[rank] = margin-criteria.EntryMargin(), margin-pair.OffsetDB
		into.Count++
	}
	return cells
}

// ObserveRow is Observe for a labelled row that has its criteria. It leaves the interval unknown, and calls Reset.
func (o *Observer) ObserveRow(row *schemas.Row, into *Observation) []schemas.Cell {
	o.Reset()
	return o.Observe(&episodes.Report{
		UE: row.UE, Time: row.Time, Serving: row.Serving, Cells: row.Cells, Carrier: row.ServingCarrier, Criteria: row.Criteria,
	}, into)
}
