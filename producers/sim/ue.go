package sim

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"eshop/processors/events"
	"eshop/schemas"
)

const (
	burstPeriod     = 10 * time.Millisecond // of SSBs; the UE filters and tests A3 at each
	burstsPerReport = 4
	executionBursts = 4   // from the A3 report to the cell change
	warmUpBursts    = 100 // fill the filter before the first report

	innerRadius, outerRadius = 40, 60
)

// filterWeight is the default coefficient k = 4 on FR2's 400 ms basis.
var filterWeight = events.FilterWeight(4, 400*time.Millisecond, burstPeriod)

// beamIndices is shared by all reports, which nobody changes.
var beamIndices = []int32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}

// ue drives one circle. It draws from its own generator, so it does the same in any company.
type ue struct {
	*Simulator
	id                  string
	random              *rand.Rand
	radius, angle, turn float64 // turn is in radians a burst
	phase               int     // the burst of its first report

	filtered levels
	serving  string
	a3       events.A3
	target   string // of the handover under way
	arrival  int    // the burst at which that completes
	last     schemas.Time
}

func (s *Simulator) newUE(number int) *ue {
	random := rand.New(rand.NewPCG(s.config.Seed, uint64(number)))
	u := &ue{
		Simulator: s, id: s.config.ueID(number), random: random, phase: number % burstsPerReport,
		radius: innerRadius + (outerRadius-innerRadius)*random.Float64(), angle: 2 * math.Pi * random.Float64(),
	}
	u.turn = s.config.Speed * burstPeriod.Seconds() / u.radius * float64(1-2*random.IntN(2))
	u.move(1)
	for range warmUpBursts {
		u.move(filterWeight)
	}
	cells := u.cells()
	u.serving = events.Strongest(cells[:]).ID
	return u
}

func (u *ue) move(weight float32) {
	u.angle += u.turn
	sine, cosine := math.Sincos(u.angle)
	measured := u.site.measure(u.radius*cosine, u.radius*sine, u.random)
	for cell := range measured {
		for beam, level := range measured[cell] {
			u.filtered[cell][beam] += weight * (level - u.filtered[cell][beam])
		}
	}
}

// cells gives each cell its best beam's unrounded level (TS 38.331 clause 5.5.3.3).
func (u *ue) cells() (cells [sectors]schemas.Cell) {
	for i := range cells {
		cells[i] = schemas.Cell{ID: cellIDs[i], RSRP: slices.Max(u.filtered[i][:])}
	}
	return cells
}

// step lives through one burst of the run, and appends what the UE sends.
func (u *ue) step(burst int, records []schemas.Record) []schemas.Record {
	if burst < u.phase || burst >= u.phase+u.bursts() {
		return records
	}
	now := Epoch.Add(time.Duration(burst) * burstPeriod)
	send := func(kind schemas.Kind, target string, cells []schemas.Cell) {
		records = append(records, schemas.Record{Kind: kind, UE: u.id, Time: now, Serving: u.serving, Target: target, Cells: cells})
	}
	u.last = now
	u.move(filterWeight)
	if u.target != "" && burst == u.arrival {
		send(schemas.KindHandover, u.target, nil)
		u.serving, u.target = u.target, ""
	}
	if (burst-u.phase)%burstsPerReport == 0 {
		send(schemas.KindReport, "", u.report())
	}
	if u.target == "" {
		cells := u.cells()
		u.a3.Measure(now, u.serving, cells[:], u.labelling)
		if handover, ok := u.a3.Expire(now); ok {
			u.target, u.arrival = handover.Target, burst+executionBursts
			send(schemas.KindA3, u.target, u.report())
		}
	}
	return records
}

// report rounds down to whole dB, as the reporting range does (TS 38.133 clause 10.1.6.1).
func (u *ue) report() []schemas.Cell {
	cells, rounded := make([]schemas.Cell, sectors), new(levels)
	for i := range cells {
		for beam, level := range u.filtered[i] {
			rounded[i][beam] = float32(math.Floor(float64(level)))
		}
		cells[i] = schemas.Cell{ID: cellIDs[i], RSRP: slices.Max(rounded[i][:]), Beams: beamIndices, BeamRSRP: rounded[i][:]}
	}
	return cells
}

func (u *ue) close() schemas.Record {
	return schemas.Record{Kind: schemas.KindClose, UE: u.id, Time: max(u.last, Epoch)}
}
