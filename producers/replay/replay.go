// Package replay is a source of what a report stream or an archive holds, as it was, at any speed.
// Of eshop it imports schemas, stage, bus and dataset.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"eshop/internal/stage"
	"eshop/schemas"
)

// Selection is the part to replay. A zero field leaves nothing out.
type Selection struct {
	// From and Until bound the records' times. Until is not included.
	From, Until schemas.Time
	// FromSequence and ToSequence bound the sequence numbers of the records' messages.
	FromSequence, ToSequence uint64
	UEs                      []string
}

func (s *Selection) hasMessage(sequence uint64) bool {
	return sequence >= s.FromSequence && (s.ToSequence == 0 || sequence <= s.ToSequence)
}

// Origin is where the records are.
type Origin struct {
	Shards int
	// Read gives one shard's batches in the order of their storing. It may leave out what the selection would.
	Read func(ctx context.Context, shard int, selection *Selection, emit func(*schemas.Batch) error) error
}

// Replay is a stage.Source. It keeps the records' times, and merges the shards by them.
type Replay struct {
	Origin Origin
	Selection
	// Speed is event time over the clock's. Zero is flat out.
	Speed float64
}

// head is what a shard has still to give of its batch in hand.
type head struct {
	pin       schemas.Pin
	batches   chan *schemas.Batch
	labelling schemas.Labelling
	records   []schemas.Record
}

// atOnce is earlier than any record.
const atOnce schemas.Time = -1

// next is when the head's first record is due. Settings keep their place in the shard, whatever time they hold from.
func (h *head) next() schemas.Time {
	if h.records[0].Kind == schemas.KindSettings {
		return atOnce
	}
	return h.records[0].Time
}

// takeSettings returns the settings that come first, for this shard alone. Each of the others has its own copies.
func (h *head) takeSettings() *schemas.Batch {
	batch := &schemas.Batch{Labelling: h.labelling, Pin: h.pin}
	for len(h.records) > 0 && h.next() == atOnce {
		batch.Records = append(batch.Records, h.records[0])
		h.records = h.records[1:]
	}
	return batch
}

// Produce closes the UEs that the selection leaves open.
func (r *Replay) Produce(ctx context.Context, emit func(*schemas.Batch) error) error {
	group, ctx := errgroup.WithContext(ctx)
	wanted := map[int]map[string]bool{}
	for _, ue := range r.UEs {
		shard := schemas.Layout{Shards: r.Origin.Shards}.ShardOf(ue)
		if wanted[shard] == nil {
			wanted[shard] = map[string]bool{ue: true}
		} else {
			wanted[shard][ue] = true
		}
	}
	var heads []*head
	for shard := range r.Origin.Shards {
		if ues := wanted[shard]; ues != nil || r.UEs == nil {
			h := &head{pin: schemas.Pin{Shard: shard, Shards: r.Origin.Shards}, batches: make(chan *schemas.Batch, 1)}
			heads = append(heads, h)
			group.Go(func() error { return r.read(ctx, shard, ues, h.batches) })
		}
	}
	group.Go(func() error { return r.merge(ctx, heads, emit) })
	return group.Wait()
}

// read closes the channel only at a clean end.
func (r *Replay) read(ctx context.Context, shard int, ues map[string]bool, to chan<- *schemas.Batch) error {
	type ending struct {
		last      schemas.Time
		labelling *schemas.Labelling
	}
	open := map[string]*ending{}
	// configured holds the UEs that have had settings of their own, which their close ends.
	configured := map[string]bool{}
	err := r.Origin.Read(ctx, shard, &r.Selection, func(batch *schemas.Batch) error {
		labelling := new(batch.Labelling)
		batch.Records = slices.DeleteFunc(batch.Records, func(record schemas.Record) bool {
			was, isOpen := open[record.UE]
			switch {
			case record.Kind == schemas.KindSettings: // They hold long after their own time.
				isWanted := record.UE == "" || ues == nil || ues[record.UE]
				if isWanted && record.UntilClose && record.Time < r.From {
					configured[strings.Clone(record.UE)] = true
				}
				return !isWanted
			case record.Kind == schemas.KindClose && record.Time < r.From && configured[record.UE]:
				return false // Without it, the settings of an earlier connection would hold for the next.
			case record.Time < r.From || r.Until > 0 && record.Time >= r.Until || ues != nil && !ues[record.UE]:
				return true
			case record.Kind != schemas.KindClose:
				if !isOpen {
					was = new(ending)
					// The id is cloned, or it would keep its whole message in memory.
					open[strings.Clone(record.UE)] = was
				}
				*was = ending{max(was.last, record.Time), labelling}
			case isOpen && record.Time >= was.last:
				delete(open, record.UE)
			}
			return record.Kind == schemas.KindClose && !isOpen
		})
		if len(batch.Records) == 0 {
			return context.Cause(ctx)
		}
		return stage.Send(ctx, to, batch)
	})
	for _, ue := range slices.Sorted(maps.Keys(open)) {
		if err == nil {
			err = stage.Send(ctx, to, &schemas.Batch{Labelling: *open[ue].labelling, Records: []schemas.Record{{Kind: schemas.KindClose, UE: ue, Time: open[ue].last}}})
		}
	}
	if err == nil {
		close(to)
	}
	return err
}

// batchRecords is about a full message for each shard.
const batchRecords = 1 << 13

// ErrNothing is a selection that holds no record.
var ErrNothing = errors.New("there is nothing to replay")

func (r *Replay) merge(ctx context.Context, heads []*head, emit func(*schemas.Batch) error) error {
	batch, pace, isEmpty := new(schemas.Batch), pacer{speed: r.Speed}, true
	flush := func() (err error) {
		if len(batch.Records) > 0 {
			err, batch = emit(batch), new(schemas.Batch)
		}
		return err
	}
	for {
		for _, h := range heads {
			if len(h.records) == 0 {
				select {
				case next, more := <-h.batches:
					if more {
						h.labelling, h.records = next.Labelling, next.Records
					}
				case <-ctx.Done():
					return context.Cause(ctx)
				}
			}
		}
		heads = slices.DeleteFunc(heads, func(h *head) bool { return len(h.records) == 0 })
		if len(heads) == 0 && isEmpty {
			return fmt.Errorf("%w in that selection", ErrNothing)
		} else if len(heads) == 0 {
			return flush()
		}
		first := slices.MinFunc(heads, func(a, b *head) int { return cmp.Compare(a.next(), b.next()) })
		now := first.next()
		if now == atOnce {
			if err := flush(); err != nil {
				return err
			}
			if err := emit(first.takeSettings()); err != nil {
				return err
			}
			continue
		}
		due := pace.due(&first.records[0])
		if !due.IsZero() && time.Until(due) > 0 || len(batch.Records) >= batchRecords || batch.Labelling != first.labelling {
			if err := flush(); err != nil {
				return err
			}
			select {
			case <-time.After(time.Until(due)):
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		count := 1
		for count < len(first.records) && first.records[count].Time == now && first.records[count].Kind != schemas.KindSettings {
			count++
		}
		batch.Labelling, batch.Records, first.records, isEmpty = first.labelling, append(batch.Records, first.records[:count]...), first.records[count:], false
	}
}

// longestSilence is the most that a replay waits through. A longer one, or a step back as great, is between two feeds.
const longestSilence = 10 * time.Second

type pacer struct {
	speed         float64
	anchor        time.Time
	start, latest schemas.Time
}

// due is the zero time for a record that need not wait. A close marker has the time of its UE's last record, which may be long past.
func (p *pacer) due(record *schemas.Record) time.Time {
	if p.speed == 0 || record.Kind == schemas.KindClose {
		return time.Time{}
	} else if p.anchor.IsZero() || record.Time.Sub(p.latest).Abs() > longestSilence {
		p.anchor, p.start, p.latest = time.Now(), record.Time, record.Time
	}
	p.latest = max(p.latest, record.Time)
	return p.anchor.Add(time.Duration(float64(record.Time.Sub(p.start)) / p.speed))
}
