package stage

import "eshop/schemas"

// shortestTurn keeps UEs of a few records each from making as many small batches.
const shortestTurn = 256

// dealer gives each UE to one lane for good. It turns to the next lane only while no UE is open:
// UEs that are interleaved stay together, because to part them would cut the batches to shreds.
type dealer struct {
	lanes, turn int
	seats       map[string]*seat
	open        int
	dealt       int // records in this turn
}

type seat struct {
	lane   int
	isOpen bool
}

func newDealer(lanes int) *dealer { return &dealer{lanes: lanes, seats: map[string]*seat{}} }

// deal cuts a batch where the lane changes, and sends the parts in order.
func (d *dealer) deal(batch *schemas.Batch, send func(lane int, part *schemas.Batch) error) error {
	if d.lanes == 1 {
		return send(0, batch)
	}
	records, first, lane := batch.Records, 0, d.turn
	sendUpTo := func(end int) error {
		part := *batch
		part.Records, first = records[first:end:end], end
		return send(lane, &part)
	}
	var current *seat
	for i := range records {
		if i == 0 || records[i].UE != records[i-1].UE {
			current = d.seatOf(records[i].UE)
		}
		if i > 0 && current.lane != lane {
			if err := sendUpTo(i); err != nil {
				return err
			}
		}
		lane, d.dealt = current.lane, d.dealt+1
		d.setOpen(current, records[i].Kind != schemas.KindClose)
	}
	return sendUpTo(len(records))
}

func (d *dealer) seatOf(ue string) *seat {
	if d.seats[ue] == nil {
		if d.open == 0 && d.dealt >= shortestTurn {
			d.turn, d.dealt = (d.turn+1)%d.lanes, 0
		}
		d.seats[ue] = &seat{lane: d.turn}
	}
	return d.seats[ue]
}

func (d *dealer) setOpen(s *seat, isOpen bool) {
	if isOpen && !s.isOpen {
		d.open++
	} else if !isOpen && s.isOpen {
		d.open--
	}
	s.isOpen = isOpen
}
