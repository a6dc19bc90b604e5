package handover

import (
	"eshop/processors/events"
	"eshop/schemas"
)

// measConfig is the measurement configuration that the serving cell has given the UE (TS 38.331 clause 5.5.2).
type measConfig struct {
	// event sets a handover off. The early one is looser, and prepares a conditional handover.
	event, early events.Config
	// criteria are nil in a network whose cells all have the same settings.
	criteria   *schemas.Criteria
	candidates events.Candidates
	// compared is the latest sample, as the event saw it.
	compared []schemas.Cell
}

// configure takes the settings of a new serving cell.
func (m *measConfig) configure(network *Network, serving string) {
	m.event = network.Event
	if network.Criteria != nil {
		m.criteria = network.Criteria(serving)
		m.event = events.ConfigUnder(m.criteria)
		m.event.CellOffsets = network.Event.CellOffsets
	}
	lead := network.Conditional.LeadDB
	m.early = m.event
	m.early.OffsetDB -= lead
	m.early.Threshold1 += lead
	m.early.Threshold2 -= lead
	m.early.ReportOnLeave = true
}

// compare reduces a sample to the cells and levels that the event compares, by the code that the labeller uses.
func (m *measConfig) compare(cells []schemas.Cell, serving string) []schemas.Cell {
	if m.criteria == nil {
		return cells
	}
	m.candidates.Reset()
	m.compared = m.candidates.Of(cells, events.Serving{Cell: serving}, m.criteria, 0)
	return m.compared
}

// kindOf says which event reports the target. Where both are in force, that is A3 if its condition holds.
func (m *measConfig) kindOf(serving, target string) schemas.Kind {
	isA5 := m.event.Kind == events.A5
	if m.event.Kind == events.A3OrA5 {
		margin := events.Level(m.compared, target) - events.Level(m.compared, serving)
		isA5 = margin <= m.event.OffsetDB+m.event.HysteresisDB
	}
	return schemas.Event{A5: isA5}.Kind()
}

// Quantity is what the event in force compares.
func (c *Connection) Quantity() schemas.Quantity {
	if c.config.criteria == nil {
		return schemas.RSRP
	}
	return c.config.criteria.Event.Quantity
}
