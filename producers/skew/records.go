package skew

import (
	"maps"
	"slices"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"eshop/schemas"
)

// Reason is that of the dead letter of a record whose time jumped.
const Reason = "clock jumped ahead"

// rememberedUEs bounds the memory of a producer that never closes its UEs.
const rememberedUEs = 1_000_000

// Records is a Filter for a producer of finished records. It holds only those that jump into the future.
type Records struct {
	filter  Filter[labelledRecord]
	trusted *simplelru.LRU[string, *Stamp]
	passed  []*schemas.Batch
	letters []schemas.Reject
}

type labelledRecord struct {
	schemas.Record
	labelling *schemas.Labelling
}

// NewRecords names the stage in its dead letters.
func NewRecords(stage string) *Records {
	r := new(Records)
	r.trusted, _ = simplelru.NewLRU[string, *Stamp](rememberedUEs, nil) // It fails only for a size below 1.
	r.filter = Filter[labelledRecord]{FutureOnly: true, Pass: r.pass, Refuse: func(item labelledRecord, detail string) {
		r.letters = append(r.letters, schemas.Reject{Version: schemas.Version, Stage: stage, Reason: Reason, Detail: detail, Report: &item.Record})
	}}
	return r
}

func (r *Records) pass(item labelledRecord) {
	if len(r.passed) == 0 || r.passed[len(r.passed)-1].Labelling != *item.labelling {
		r.passed = append(r.passed, &schemas.Batch{Labelling: *item.labelling})
	}
	batch := r.passed[len(r.passed)-1]
	batch.Records = append(batch.Records, item.Record)
}

// Add takes a batch that arrived at that time. It keeps no reference into the batch once Take has been called.
func (r *Records) Add(batch *schemas.Batch, now schemas.Time) {
	if r.isPlainlyPast(batch, now) {
		r.filter.trust(new(Stamp), Stamp{now, now})
		r.passed = append(r.passed, &schemas.Batch{Labelling: batch.Labelling, Records: slices.Clip(batch.Records)})
		return
	}
	labelling := new(batch.Labelling)
	for _, record := range batch.Records {
		item := labelledRecord{record, labelling}
		if record.Kind == schemas.KindSettings {
			r.pass(item) // Settings may well be dated ahead.
			continue
		}
		if record.Kind == schemas.KindClose {
			// The stages do not take a close marker's time for the UE's last, so it can do no harm.
			r.filter.Settle(record.UE)
			r.pass(item)
			continue
		}
		trusted, isKnown := r.trusted.Get(record.UE)
		if !isKnown {
			trusted = new(Stamp)
			r.trusted.Add(record.UE, trusted)
		}
		stamp := Stamp{record.Time, now}
		if stamp.ahead() > tolerance {
			item.Cells = cloneCells(item.Cells) // It may be held while the caller uses its memory again.
			item.Numbers = maps.Clone(item.Numbers)
		}
		r.filter.Add(record.UE, trusted, item, stamp)
	}
	r.filter.Expire(now)
}

// isPlainlyPast holds for a recorded feed's batches. None of their records can be held, so they need no look at each UE.
func (r *Records) isPlainlyPast(batch *schemas.Batch, now schemas.Time) bool {
	for i := range batch.Records {
		if batch.Records[i].Time > now {
			return false
		}
	}
	return len(r.filter.jumps) == 0 && batch.Reports() > 0
}

func cloneCells(cells []schemas.Cell) []schemas.Cell {
	cells = slices.Clone(cells)
	for i := range cells {
		cells[i].Beams = slices.Clone(cells[i].Beams)
		cells[i].BeamRSRP = slices.Clone(cells[i].BeamRSRP)
		cells[i].Quality = slices.Clone(cells[i].Quality)
	}
	return cells
}

// Finish settles all that is still held.
func (r *Records) Finish() { r.filter.Expire(schemas.MaxTime) }

// Take returns the records that have passed since the last call, and the dead letters of those that have not.
func (r *Records) Take() ([]*schemas.Batch, []schemas.Reject) {
	passed, letters := r.passed, r.letters
	r.passed, r.letters = nil, nil
	return passed, letters
}
