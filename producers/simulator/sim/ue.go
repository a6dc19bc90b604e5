package sim

import (
	"math/rand/v2"
	"time"

	"eshop/processors/events"
	"eshop/producers/simulator/handover"
	"eshop/producers/simulator/radio"
	"eshop/schemas"
)

// ue is one drive. It draws from its own generators, so it does the same in any company and under any scheme.
type ue struct {
	*Simulator
	id    string
	move  mover
	pace  float64 // metres a burst
	phase int     // the burst of its first report

	receiver           radio.Receiver
	measured, filtered []float32      // by cell and beam
	cells              []schemas.Cell // with the filtered cell quality
	connection         *handover.Connection
	last               schemas.Time
}

// The generators of a UE.
const (
	routeDraws = iota
	radioDraws
	drawsPerUE
)

func (s *Simulator) generator(number, purpose int) *rand.PCG {
	return rand.NewPCG(s.config.Seed, uint64(number*drawsPerUE+purpose))
}

func (s *Simulator) newUE(number int, network *handover.Network) *ue {
	size, random := s.Radio.Cells*s.Radio.Beams, s.generator(number, radioDraws)
	levels := make([]float32, 2*size)
	u := &ue{
		Simulator: s, id: s.ueID(number), phase: number % s.burstsPerReport, last: Epoch,
		receiver: s.Radio.NewReceiver(random, s.Scenario.Measurement.ErrorDB), measured: levels[:size], filtered: levels[size:],
	}
	for _, id := range s.CellIDs {
		u.cells = append(u.cells, schemas.Cell{ID: id})
	}
	move, speed := newMover(s.Scenario.Routes, rand.New(s.generator(number, routeDraws)))
	u.move, u.pace = move, speed*s.Scenario.Measurement.SSBPeriod.Seconds()
	move(speed*approach.Seconds() - u.pace*float64(s.warmUp))
	for burst := range s.warmUp {
		u.receiver.Move(u.move(u.pace))
		if burst == 0 {
			u.measure(1) // the first sample sets the filter
		} else {
			u.measure(s.filterWeight)
		}
	}
	u.connection = network.Connect(&u.receiver, events.Strongest(u.cells).ID, random.Uint64())
	return u
}

// measure is the chain of TS 38.300 Figure 9.2.4-1: beams and cells are filtered apart, a cell after its beams are combined.
func (u *ue) measure(weight float32) {
	u.receiver.Measure(u.measured)
	filtered := u.filtered[:len(u.measured)]
	for i, level := range u.measured {
		filtered[i] += weight * (level - filtered[i])
	}
	settings, beams := &u.Scenario.Measurement, u.Radio.Beams
	for i := range u.cells {
		u.cells[i].RSRP += weight * (events.CellQuality(u.measured[i*beams:][:beams], settings.AverageBeams, settings.AverageAboveDBm) - u.cells[i].RSRP)
	}
}

// step lives through one burst of the run, and appends what the UE sends.
func (u *ue) step(burst int, records []schemas.Record) []schemas.Record {
	if burst < u.phase || burst >= u.phase+u.bursts {
		return records
	}
	u.last = Epoch.Add(time.Duration(burst) * u.Scenario.Measurement.SSBPeriod)
	u.receiver.Move(u.move(u.pace))
	u.connection.Advance(u.last)
	records = u.signals(records)
	u.measure(u.filterWeight)
	if (burst-u.phase)%u.burstsPerReport == 0 && !u.connection.Lost() {
		records = append(records, schemas.Record{Kind: schemas.KindReport, UE: u.id, Time: u.last, Serving: u.connection.Serving, Cells: u.report()})
	}
	u.connection.Measure(u.cells)
	return u.signals(records)
}

func (u *ue) signals(records []schemas.Record) []schemas.Record {
	for _, record := range u.connection.Signals {
		if record.UE = u.id; record.Kind != schemas.KindHandover {
			record.Cells = u.report()
		}
		records = append(records, record)
	}
	u.connection.Signals = u.connection.Signals[:0]
	return records
}

func (u *ue) close() schemas.Record {
	return schemas.Record{Kind: schemas.KindClose, UE: u.id, Time: u.last}
}
