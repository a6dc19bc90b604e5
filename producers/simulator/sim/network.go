package sim

import (
	"slices"

	"eshop/processors/settings"
	"eshop/producers/simulator/handover"
	"eshop/schemas"
)

// network is the cells under one scheme, with their settings. Those are resolved by the same code as the labeller's.
type network struct {
	handover.Network
	simulator *Simulator
	// initial are the settings records that hold from the start.
	initial []schemas.Record
	table   settings.Table
}

// newNetwork takes settings records that override the scenario's.
func (s *Simulator) newNetwork(scheme handover.Scheme, overrides []schemas.Record) *network {
	n := &network{simulator: s, initial: slices.Concat(s.settingsRecords, overrides)}
	n.Network = handover.Network{
		Settings: s.Scenario.Handover, Scheme: scheme, Event: s.Scenario.EventConfig(), Cells: s.cells, Burst: s.Scenario.Measurement.SSBPeriod,
	}
	for i := range n.initial {
		n.table.Add(&n.initial[i])
	}
	if !n.table.IsEmpty() {
		n.resolveAll()
	}
	return n
}

func (n *network) resolveAll() {
	n.Criteria = make([]*schemas.Criteria, len(n.Cells))
	for cell := range n.Cells {
		n.resolve(cell, Epoch)
	}
}

func (n *network) resolve(cell string, at schemas.Time) {
	n.Criteria[n.Cells[cell].Number], _ = n.table.Resolve("", cell, at, n.simulator.Scenario.Labelling())
}

// change puts a record for one cell in force.
func (n *network) change(record *schemas.Record) {
	n.table.Add(record)
	n.resolve(record.Cell, record.Time)
}

func (n *network) criteriaOf(cell string) *schemas.Criteria { return n.Criteria[n.Cells[cell].Number] }

// sendSettings emits the initial settings, if there are any.
func (n *network) sendSettings(emit func(*schemas.Batch) error) error {
	if len(n.initial) == 0 {
		return nil
	}
	return emit(n.simulator.batch(slices.Clone(n.initial)))
}
