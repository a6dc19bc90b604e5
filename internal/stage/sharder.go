package stage

import "eshop/schemas"

// minRun is the fewest records that go to one shard in a row. It keeps UEs of a few records each from making as many small batches.
const minRun = 256

// sharder assigns each UE to one shard for good. It moves on to the next shard only while no UE is open:
// UEs that are interleaved stay together, because to separate them would make the batches tiny.
type sharder struct {
	shards, current int
	ues             map[string]*assignment
	open            int
	// run counts the records since the sharder last moved on.
	run int
}

type assignment struct {
	shard  int
	isOpen bool
}

// everyShard is the shard of a settings record.
const everyShard = -1

func newSharder(shards int) *sharder { return &sharder{shards: shards, ues: map[string]*assignment{}} }

// split cuts a batch where the shard changes, and sends the parts in order.
func (s *sharder) split(batch *schemas.Batch, send func(shard int, part *schemas.Batch) error) error {
	if s.shards == 1 {
		return send(0, batch)
	}
	records, first, shard := batch.Records, 0, s.current
	sendUpTo := func(end int) error {
		part := *batch
		part.Records, first = records[first:end:end], end
		for to := range s.shards {
			if to != shard && shard != everyShard {
				continue
			}
			if err := send(to, &part); err != nil {
				return err
			}
		}
		return nil
	}
	var ue *assignment
	for i := range records {
		record, next := &records[i], everyShard
		if record.Kind == schemas.KindSettings {
			ue = nil
		} else {
			if ue == nil || record.UE != records[i-1].UE {
				ue = s.assignmentOf(record.UE)
			}
			next = ue.shard
			s.setOpen(ue, record.Kind != schemas.KindClose)
			s.run++
		}
		if i > 0 && next != shard {
			if err := sendUpTo(i); err != nil {
				return err
			}
		}
		shard = next
	}
	return sendUpTo(len(records))
}

func (s *sharder) assignmentOf(ue string) *assignment {
	if s.ues[ue] == nil {
		if s.open == 0 && s.run >= minRun {
			s.current, s.run = (s.current+1)%s.shards, 0
		}
		s.ues[ue] = &assignment{shard: s.current}
	}
	return s.ues[ue]
}

func (s *sharder) setOpen(ue *assignment, isOpen bool) {
	if isOpen && !ue.isOpen {
		s.open++
	} else if !isOpen && ue.isOpen {
		s.open--
	}
	ue.isOpen = isOpen
}
