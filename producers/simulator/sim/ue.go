package sim

import (
	"math/rand/v2"

	"eshop/processors/events"
	"eshop/producers/simulator/handover"
	"eshop/schemas"
)

// ue is one drive. It draws from its own generators, so it does the same in any company and under any scheme.
type ue struct {
	*Simulator
	id   string
	move mover
	// pace is how many metres the UE moves in one burst.
	pace float64
	// burstsPerReport is zero for a UE that reports only with an event.
	burstsPerReport int
	// phase is the burst at which the UE starts, and sends its first periodic report.
	phase int

	// first measures the carrier that serves the UE.
	first meter
	// second measures the second carrier. It is nil if there is none.
	second *meter
	// seed is that of its connections.
	seed uint64
	last schemas.Time
}

// The purposes for which a UE draws random numbers. Each has its own stream, so adding a carrier or
// changing a period leaves the rest of a drive as it was.
const (
	routeDraws = iota
	radioDraws
	secondCarrierDraws
	periodDraws
)

func (s *Simulator) generator(number, purpose int) *rand.PCG {
	// Streams are numbered in pairs, and each further pair of purposes has a block of numbers to itself.
	block := uint64(purpose/2) << 32
	return rand.NewPCG(s.config.Seed, block+uint64(2*number+purpose%2))
}

// drawPeriod returns a UE's report period in bursts, or zero if it reports only with an event.
func (s *Simulator) drawPeriod(number int) int {
	settings, random := &s.Scenario.Report, rand.New(s.generator(number, periodDraws))
	if random.Float64() < settings.EventsOnly {
		return 0
	}
	period := settings.Period
	if len(settings.Periods) > 0 {
		period = settings.Periods[random.IntN(len(settings.Periods))]
	}
	return int(period / s.Scenario.Measurement.SSBPeriod)
}

func (s *Simulator) newUE(number int) *ue {
	random := s.generator(number, radioDraws)
	u := &ue{Simulator: s, id: s.ueID(number), burstsPerReport: s.drawPeriod(number), first: s.carriers[0].newMeter(random), last: Epoch}
	u.phase = number % max(u.burstsPerReport, 1)
	if len(s.carriers) > 1 {
		u.second = new(s.carriers[1].newMeter(s.generator(number, secondCarrierDraws)))
	}
	move, speed := newMover(s.Scenario.Routes, rand.New(s.generator(number, routeDraws)))
	u.move, u.pace = move, speed*s.Scenario.Measurement.SSBPeriod.Seconds()
	move(speed*approach.Seconds() - u.pace*float64(s.warmUp))
	for range s.warmUp {
		u.drive()
		u.measure()
	}
	u.seed = random.Uint64()
	return u
}

// connect attaches the UE to its best cell. It can be in several networks at once, as none of them changes what it measures.
func (u *ue) connect(network *handover.Network) *handover.Connection {
	return network.Connect(&u.first.receiver, events.Strongest(u.first.cells).ID, u.seed)
}

// drive goes one burst further.
func (u *ue) drive() {
	x, y, heading := u.move(u.pace)
	u.first.move(x, y, heading)
	if u.second != nil {
		u.second.move(x, y, heading)
	}
}

func (u *ue) measure() {
	u.first.measure()
	if u.comparesQuality {
		u.first.updateQuality()
	}
	if u.second != nil {
		u.second.measure()
	}
}

func (u *ue) isActive(burst int) bool { return burst >= u.phase && burst < u.phase+u.bursts }

// step simulates one burst of a UE that has the network to itself, and appends what it sends.
func (u *ue) step(connection *handover.Connection, burst int, records []schemas.Record) []schemas.Record {
	if !u.isActive(burst) {
		return records
	}
	u.last = u.timeOf(burst)
	u.drive()
	connection.Advance(u.last)
	records = u.signals(connection, records)
	u.measure()
	records = u.periodicReport(connection, burst, records)
	connection.Measure(u.first.cells)
	return u.signals(connection, records)
}

// periodicReport appends a report, if one is due.
func (u *ue) periodicReport(connection *handover.Connection, burst int, records []schemas.Record) []schemas.Record {
	isDue := u.burstsPerReport > 0 && (burst-u.phase)%u.burstsPerReport == 0
	if !isDue || connection.Lost() {
		return records
	}
	return append(records, schemas.Record{Kind: schemas.KindReport, UE: u.id, Time: u.last, Serving: connection.Serving, Cells: u.report(connection.Serving)})
}

// signals appends the event reports and changes of cell since the last call.
func (u *ue) signals(connection *handover.Connection, records []schemas.Record) []schemas.Record {
	for _, record := range connection.Signals {
		record.UE = u.id
		isEvent := record.Kind != schemas.KindHandover
		if isEvent {
			record.Cells = u.report(connection.Serving)
		}
		if isEvent && u.burstsPerReport == 0 {
			// An episode begins with a report, so the labeller would pass over an event that came alone.
			records = append(records, schemas.Record{Kind: schemas.KindReport, UE: u.id, Time: record.Time, Serving: record.Serving, Cells: record.Cells})
		}
		records = append(records, record)
	}
	connection.Signals = connection.Signals[:0]
	return records
}

func (u *ue) close() schemas.Record {
	return schemas.Record{Kind: schemas.KindClose, UE: u.id, Time: u.last}
}
