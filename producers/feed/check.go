package feed

import (
	"context"

	"eshop/internal/stage"
	"eshop/producers/feed/sanity"
	"eshop/schemas"
)

// judge follows the first production.
func (f *Feed) judge() {
	reading := f.reading
	reading.HidesIDs, reading.HasOnlyCaptures = f.options.Key != nil, f.hasOnlyCaptures()
	f.Problems = f.checker.Problems(reading, f.options.Accepts)
	doubt := f.checker.Doubt(reading)
	if doubt != "" && len(f.Problems) == 0 {
		f.Tally.AddWarnings(doubt)
	}
}

func (p *production) checkSettings(record *schemas.Record) {
	if !p.produced {
		p.checker.ObserveSettings(record)
	}
}

func (p *production) check(u *ue, records []schemas.Record, instant *sanity.Instant) {
	if p.produced {
		return
	}
	if u.checked == nil {
		u.checked = new(sanity.UE)
	}
	instant.Labelling = p.labellings[u.labelling]
	p.checker.Observe(u.checked, records, instant)
}

// Checked is a Feed for those who use its labels. At its end, it fails with a *Nonsense if the feed has problems.
type Checked struct{ *Feed }

// Produce implements stage.Source.
func (c Checked) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	return c.Lend(ctx, stage.Keeping(emit))
}

// Lend implements stage.Lender.
func (c Checked) Lend(ctx context.Context, emit stage.Borrower) error {
	if err := c.Feed.Lend(ctx, emit); err != nil {
		return err
	}
	if len(c.Problems) > 0 {
		return &Nonsense{Problems: c.Problems}
	}
	return nil
}

// Check is for a user of the records who could not take them back. It goes through them once, and keeps none.
func (f *Feed) Check(ctx context.Context) error {
	return Checked{f}.Lend(ctx, func(_ *schemas.Batch, giveBack func()) error {
		giveBack()
		return nil
	})
}
