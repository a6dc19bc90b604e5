package feed

import (
	"cmp"
	"context"
	"time"

	"eshop/internal/extsort"
	"eshop/schemas"
)

// batchRecords is about how many records a batch holds.
const batchRecords = 512

// production is one pass over a Feed's sorted pieces.
type production struct {
	*Feed
	assembler assembler
	ctx       context.Context
	emit      func(*schemas.Batch) error
	hold      time.Duration
	batches   [][]schemas.Record // by labelling

	// The instant in hand.
	key    extsort.Key
	origin schemas.Origin
	rows   int
	seen   map[string]bool // its pieces, if the feed has a rewind
}

// Produce implements stage.Source. If it stops early its UEs stay open, so that a second run can go on.
func (f *Feed) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	p := &production{Feed: f, seen: map[string]bool{}, key: extsort.Key{-1}, ctx: ctx, emit: emit, hold: f.options.hold(), batches: make([][]schemas.Record, len(f.labellings))}
	if p.assembler.tally = &f.Tally; f.produced {
		p.assembler.tally = new(Tally)
	}
	for i := range f.ues {
		f.ues[i].held, f.ues[i].passed, f.ues[i].stepped = nil, -1, schemas.MaxTime
	}
	err := f.pieces.Each(p.add)
	if err == nil {
		err = p.finish()
	}
	for labelling := range p.batches {
		if err == nil {
			err = p.flush(labelling, 0)
		}
	}
	f.produced = true
	return cmp.Or(err, f.Tally.Check())
}

func (p *production) add(key extsort.Key, data []byte) error {
	if key != p.key {
		if err := p.finish(); err != nil {
			return err
		}
	}
	h, statements := readHeader(data)
	origin := schemas.Origin{File: p.sources[h.file].path, Line: h.line}
	if p.key = key; h.rewind > 0 && p.rewinds[h.rewind-1].isStep() && !p.seen[string(statements)] {
		return p.setAsideStep(p.rewinds[h.rewind-1], origin, h.rows, statements)
	} else if len(p.rewinds) > 0 {
		p.seen[string(statements)] = true
	}
	if p.rows == 0 {
		p.origin = origin
	}
	p.rows += h.rows
	p.assembler.add(statements)
	return nil
}

// setAsideStep is for a piece of a clock's second pass that is no mere repeat.
func (p *production) setAsideStep(step *rewind, origin schemas.Origin, rows int, statements []byte) error {
	index, now := p.unkey(p.key)
	u := &p.ues[index]
	if u.stepped = step.from; !step.counted {
		step.counted, p.Tally.ClockSteps = true, p.Tally.ClockSteps+1
	}
	return p.setAside(origin, rows, assemble(statements, u.id, now), faultf("clock stepped back", "the UE's clock went back by %s, over times that it has reported already", step.from.Sub(step.first)))
}

func (p *production) setAside(origin schemas.Origin, rows int, records []schemas.Record, fault error) error {
	if p.produced {
		return nil
	}
	return p.Tally.misplace(origin, rows, records, fault, p.keep)
}

func (p *production) finish() (err error) {
	if p.key[0] < 0 {
		return nil
	}
	index, now := p.unkey(p.key)
	u := &p.ues[index]
	records := p.batches[u.labelling]
	closeUE := func() {
		if u.passed >= 0 {
			records, u.passed, u.held = append(records, schemas.Record{Kind: schemas.KindClose, UE: u.id, Time: u.passed}), -1, nil
		}
	}
	if now > u.stepped { // more time has gone by than the clock shows
		u.stepped = schemas.MaxTime
		closeUE()
	}
	if p.rows > 0 {
		u.held.complete(&p.assembler, now, p.hold)
		if more, fault := p.assembler.finish(records, u.id, now); fault != nil {
			err = p.setAside(p.origin, p.rows, more[len(records):], fault)
		} else {
			records, u.passed = more, now
		}
	}
	if now == u.last {
		closeUE()
	}
	clear(p.seen)
	p.batches[u.labelling], p.rows = records, 0
	return cmp.Or(err, p.flush(u.labelling, batchRecords))
}

// flush emits a labelling's records, if there are more than atLeast.
func (p *production) flush(labelling, atLeast int) error {
	records := p.batches[labelling]
	if len(records) <= atLeast {
		return nil
	}
	p.batches[labelling] = make([]schemas.Record, 0, batchRecords+8)
	if err := context.Cause(p.ctx); err != nil {
		return err
	}
	return p.emit(&schemas.Batch{Labelling: p.options.Choices.Apply(p.labellings[labelling]), Records: records})
}
