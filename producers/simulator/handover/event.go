package handover

import (
	"math"
	"slices"

	"eshop/processors/events"
	"eshop/schemas"
)

// measConfig is the measurement configuration that the serving cell has given the UE (TS 38.331 clause 5.5.2).
type measConfig struct {
	// event sets a handover off. The looser one prepares a conditional handover.
	event, looser events.Config
	// criteria are nil in a network whose cells all have the same settings.
	criteria   *schemas.Criteria
	candidates events.Candidates
	// leastMarginDB is the margin below which every neighbour fulfils both events' leaving condition.
	leastMarginDB float32
	near          []schemas.Cell
	// slot is where the serving cell was among the cells of the last sample.
	slot int
	// compared is the latest sample, as the event saw it.
	compared []schemas.Cell
}

// configure takes the settings of the serving cell.
func (m *measConfig) configure(network *Network, serving string) {
	m.event = network.Event
	if network.Criteria != nil {
		m.criteria = network.Criteria[network.Cells[serving].Number]
		m.event = events.ConfigUnder(m.criteria)
		m.event.CellOffsets = network.Event.CellOffsets
	}
	lead := network.Conditional.LeadDB
	m.looser = m.event
	m.looser.OffsetDB -= lead
	m.looser.Threshold1 += lead
	m.looser.Threshold2 -= lead
	m.looser.ReportOnLeave = true
	m.leastMarginDB = m.leastMargin(network.Scheme, serving)
}

// leastMargin has a bound only for A3 on RSRP.
func (m *measConfig) leastMargin(scheme Scheme, serving string) float32 {
	if m.event.Kind != events.A3 || m.criteria != nil && m.criteria.Event.Quantity != schemas.RSRP {
		return -math.MaxFloat32
	}
	offset := m.event.OffsetDB
	if scheme == Conditional {
		offset = m.looser.OffsetDB
	}
	var byCell, byPair float32
	for _, cellOffset := range m.event.CellOffsets {
		byCell = max(byCell, cellOffset)
	}
	if m.criteria != nil {
		for _, pair := range m.criteria.Pairs {
			byPair = max(byPair, pair.OffsetDB)
		}
	}
	const roundingDB = 0.01
	return offset + m.event.CellOffsets[serving] - m.event.HysteresisDB - byCell - byPair - roundingDB
}

// withinReach leaves out the neighbours that are too weak to change anything, which are nearly all. The events take those for unheard.
func (m *measConfig) withinReach(cells []schemas.Cell, serving string) []schemas.Cell {
	if m.slot >= len(cells) || cells[m.slot].ID != serving {
		m.slot = max(slices.IndexFunc(cells, func(cell schemas.Cell) bool { return cell.ID == serving }), 0)
	}
	weakest := cells[m.slot].RSRP + m.leastMarginDB
	if cells[m.slot].ID != serving || weakest <= schemas.FloorRSRP {
		return cells
	}
	m.near = m.near[:0]
	for i := range cells {
		if cells[i].RSRP >= weakest || i == m.slot {
			m.near = append(m.near, cells[i])
		}
	}
	return m.near
}

// compare reduces a sample to the cells and levels that the event compares, by the code that the labeller uses.
func (m *measConfig) compare(cells []schemas.Cell, serving string) []schemas.Cell {
	cells = m.withinReach(cells, serving)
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
