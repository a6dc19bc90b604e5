package feed

import (
	"context"

	"eshop/internal/extsort"
	"eshop/internal/stage"
	"eshop/producers/feed/assemble"
	"eshop/producers/feed/hints"
	"eshop/producers/feed/input"
	"eshop/producers/feed/sanity"
	"eshop/schemas"
)

// batchRecords is about how many records a batch holds.
const batchRecords = 512

// production is one pass over a Feed's sorted fragments.
type production struct {
	*Feed
	assembler assemble.Assembler
	emit      func(*lentBatch) error
	// batches holds the one that is being gathered for each labelling, and spare those that have been given back.
	batches   []*lentBatch
	spare     chan *lentBatch
	hasWarned bool
	match     settingsMatch

	// The instant in hand.
	key                    extsort.Key
	first                  header
	rows                   int
	isOpen, isContradicted bool
}

// lentBatch is a batch with the memory of its cells.
type lentBatch struct {
	schemas.Batch
	memory schemas.Arena
}

// progress is where a production stands with one UE.
type progress struct {
	held      assemble.Held
	overrides hints.Overrides
	// passed is the time of the UE's last record.
	passed schemas.Time
	// latest is the UE's last report that names a serving cell, and left its last in the cell before that.
	latest, left servedRow
	// stay counts the reports in the latest's cell, and pace is the last step between two reports in one cell.
	stay int
	pace schemas.Time
	// checked is nil before the UE's first record, and after its last.
	checked *sanity.UE
	// wasContradicted is set if later rows contradicted its last report.
	wasContradicted bool
}

// Produce implements stage.Source. If it stops early its UEs stay open, so that a second run can go on.
func (f *Feed) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	return f.Lend(ctx, stage.Keeping(emit))
}

// Lend implements stage.Lender.
func (f *Feed) Lend(ctx context.Context, emit stage.Borrower) error {
	const mostSpare = 64
	p := &production{Feed: f, batches: make([]*lentBatch, len(f.labellings)), spare: make(chan *lentBatch, mostSpare), match: newSettingsMatch(&f.options)}
	p.emit = func(batch *lentBatch) error {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		return emit(&batch.Batch, func() {
			select {
			case p.spare <- batch:
			default:
			}
		})
	}
	p.assembler.Tally = &f.Tally
	if f.produced {
		p.assembler.Tally = new(Tally)
	}
	for i := range f.ues {
		f.ues[i].progress = progress{passed: -1}
	}
	err := p.run(ctx)
	if err == nil && !f.produced {
		f.judge()
	}
	f.produced = true
	if err != nil {
		return err
	}
	f.Tally.AddWarnings(p.match.warnings("")...)
	return f.Tally.Check()
}

func (p *production) run(ctx context.Context) error {
	if err := p.emitSettings(ctx); err != nil {
		return err
	}
	if err := p.fragments.Each(ctx, p.add); err != nil {
		return err
	}
	if err := p.finish(); err != nil {
		return err
	}
	for labelling := range p.batches {
		if err := p.flush(labelling, 0); err != nil {
			return err
		}
	}
	return nil
}

func (p *production) add(key extsort.Key, data []byte) error {
	if key != p.key {
		if err := p.finish(); err != nil {
			return err
		}
	}
	h, statements := readHeader(data)
	if !p.isOpen {
		p.isOpen, p.key, p.first = true, key, h
		index, _ := p.unkey(key)
		p.assembler.Memory = &p.batchOf(p.ues[index].labelling).memory
	} else if h.step != 0 {
		p.assembler.Revisit()
	}
	p.rows += h.rows
	p.assembler.Add(statements)
	if p.assembler.IsRevisit && len(p.assembler.Conflicts) > 0 {
		return p.setAsideConflicts(h.Position, h.rows)
	}
	return nil
}

// setAside counts the rows as rejected, and keeps their records in dead letters.
func (p *production) setAside(from input.Position, rows int, records []schemas.Record, fault error) error {
	p.rows -= rows
	if p.produced {
		return nil
	}
	origin := schemas.Origin{File: p.sources[from.File].Path, Line: from.Line}
	return p.Tally.RejectRecords(origin, rows, records, fault, p.keep)
}

// finish makes the records of the instant in hand.
func (p *production) finish() error {
	if !p.isOpen {
		return nil
	}
	index, now := p.unkey(p.key)
	u := &p.ues[index]
	records := p.batches[u.labelling].Records
	if p.assembler.Serving != "" {
		records = p.partPasses(records, u, servedRow{p.first.Position, p.assembler.Serving, now})
	}
	if len(p.assembler.Stated) > 0 {
		records = p.appendOverrides(records, u, now)
	}
	u.held.Complete(&p.assembler, now, p.sources[p.first.File].Hold)
	instant := p.assembler.Instant
	more, fault := p.assembler.Finish(records, u.id, now)
	if fault == nil {
		p.match.observe(more[len(records):])
		p.check(u, more[len(records):], &instant)
		if len(more) > len(records) && more[len(more)-1].Kind == schemas.KindClose {
			u.overrides.Expire()
		}
		records, u.passed = more, now
	} else if err := p.setAside(p.first.Position, p.rows, more[len(records):], fault); err != nil {
		return err
	}
	if now == u.last && u.passed >= 0 {
		records = append(records, schemas.Record{Kind: schemas.KindClose, UE: u.id, Time: u.passed})
		u.held, u.checked = nil, nil
	}
	u.wasContradicted = p.isContradicted
	p.isOpen, p.isContradicted, p.rows = false, false, 0
	p.batches[u.labelling].Records = records
	return p.flush(u.labelling, batchRecords)
}

// flush emits a labelling's records, if there are more than atLeast.
func (p *production) flush(labelling, atLeast int) error {
	batch := p.batches[labelling]
	if batch == nil || len(batch.Records) <= atLeast {
		return nil
	}
	p.batches[labelling] = nil
	return p.emit(batch)
}

// batchOf returns the batch that is being gathered for a labelling.
func (p *production) batchOf(labelling int) *lentBatch {
	if p.batches[labelling] != nil {
		return p.batches[labelling]
	}
	var batch *lentBatch
	select {
	case batch = <-p.spare:
		batch.memory.Reuse()
	default:
		batch = &lentBatch{Batch: schemas.Batch{Records: make([]schemas.Record, 0, batchRecords+8)}}
	}
	batch.Batch = schemas.Batch{Labelling: p.labellings[labelling], Records: batch.Records[:0]}
	p.batches[labelling] = batch
	return batch
}
