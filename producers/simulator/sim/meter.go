package sim

import (
	"math/rand/v2"
	"slices"

	"eshop/processors/events"
	"eshop/producers/simulator/radio"
	"eshop/producers/simulator/scenario"
	"eshop/schemas"
)

// carrier is what all UEs have in common on one frequency.
type carrier struct {
	scenario.Carrier
	network *radio.Network
	// cellIDs holds each cell's id, by its number in the network.
	cellIDs      []string
	filterWeight float32
	// hasQuality means that RSRQ and SINR are measured too.
	hasQuality bool
}

func newCarrier(settings scenario.Carrier, network *radio.Network, hasQuality bool) carrier {
	measurement := &settings.Measurement
	return carrier{
		Carrier: settings, network: network, cellIDs: settings.CellIDs(), hasQuality: hasQuality,
		filterWeight: events.FilterWeight(measurement.FilterCoefficient, measurement.FilterBasis, measurement.SSBPeriod),
	}
}

// meter is one UE's measurements of one carrier. Its lists are by the receiver's slots, so they hold only the cells nearby.
type meter struct {
	*carrier
	receiver radio.Receiver
	// numbers holds the number of the cell in each slot.
	numbers []int32

	// measured and filtered hold a level for each slot and beam.
	measured, filtered []float32
	// cells holds each slot's cell with its filtered cell quality.
	cells []schemas.Cell
	// interference is filtered, and in dBm. It is empty unless hasQuality is set.
	interference []float32
	// fresh are the slots whose cells have yet to be measured.
	fresh []int
}

func (c *carrier) newMeter(random *rand.PCG) meter {
	return meter{carrier: c, receiver: c.network.NewReceiver(random, c.Measurement.ErrorDB)}
}

func (m *meter) move(x, y, heading float64) {
	hasNewCells := m.receiver.Move(x, y, heading)
	if hasNewCells {
		m.reslot()
	}
}

// reslot follows the receiver to a new list of cells, and keeps the filters of the cells that stay in it.
func (m *meter) reslot() {
	last, beams := *m, m.network.Beams
	m.numbers = m.receiver.Cells()
	size := len(m.numbers) * beams
	levels := make([]float32, 2*size)
	m.measured, m.filtered = levels[:size], levels[size:]
	m.cells = make([]schemas.Cell, len(m.numbers))
	if m.hasQuality {
		m.interference = make([]float32, len(m.numbers))
	}
	for slot, number := range m.numbers {
		lastSlot, wasHeard := slices.BinarySearch(last.numbers, number)
		if !wasHeard {
			m.cells[slot] = schemas.Cell{ID: m.cellIDs[number], RSRP: schemas.FloorRSRP}
			m.fresh = append(m.fresh, slot)
			continue
		}
		m.cells[slot] = last.cells[lastSlot]
		copy(m.filtered[slot*beams:][:beams], last.filtered[lastSlot*beams:])
		if m.hasQuality {
			m.interference[slot] = last.interference[lastSlot]
		}
	}
}

// measure is the chain of TS 38.300 Figure 9.2.4-1. Beams and cells are filtered apart, and a cell after its beams are combined.
func (m *meter) measure() {
	m.receiver.Measure(m.measured)
	if len(m.fresh) > 0 {
		m.startFilters()
	}
	weight, filtered := m.filterWeight, m.filtered[:len(m.measured)]
	for i, level := range m.measured {
		filtered[i] += weight * (level - filtered[i])
	}
	settings, beams := &m.Measurement, m.network.Beams
	for i := range m.cells {
		quality := events.CellQuality(m.measured[i*beams:][:beams], settings.AverageBeams, settings.AverageAboveDBm)
		m.cells[i].RSRP += weight * (quality - m.cells[i].RSRP)
	}
	for i := range m.interference {
		m.interference[i] += weight * (m.receiver.Interference(i) - m.interference[i])
	}
}

// startFilters sets a new cell's filters to its first sample (TS 38.331 clause 5.5.3.2).
func (m *meter) startFilters() {
	settings, beams := &m.Measurement, m.network.Beams
	for _, slot := range m.fresh {
		sample := m.measured[slot*beams:][:beams]
		copy(m.filtered[slot*beams:], sample)
		// CellQuality may reorder the beams, and the filter has yet to read them.
		m.cells[slot].RSRP = events.CellQuality(slices.Clone(sample), settings.AverageBeams, settings.AverageAboveDBm)
		if m.hasQuality {
			m.interference[slot] = m.receiver.Interference(slot)
		}
	}
	m.fresh = nil
}
