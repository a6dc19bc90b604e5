package feed

import (
	"cmp"
	"slices"
	"time"

	"eshop/internal/extsort"
	"eshop/schemas"
)

// Rows may come in any order, and are sorted. But sorting would shuffle together the two passes
// that a clock makes over the same times when it is set back. So each stretch of rows that goes back
// into its UE's past is a rewind. It is a clock's step if it runs on from there, over times that
// have rows already, in a file that is otherwise in order.

const (
	// jitter is how far back a row can be and surely be no more than late.
	jitter = 2 * time.Second
	// stepPieces is the fewest that can show a clock running.
	stepPieces = 3
	// A file that jumps back once in every so many pieces is in no order at all.
	shuffledPieces = 8
)

// timeline is the times that one file has had for a UE.
type timeline struct {
	ue, file                   int
	earliest, latest, previous schemas.Time
	subject                    subject // of the previous piece
	pieces, jumps              int
	current                    int // the number of the rewind in hand, from 1, or else 0
}

func (t *timeline) isShuffled() bool { return t.jumps > 1 && t.jumps*shuffledPieces > t.pieces }

type rewind struct {
	*timeline
	from                 schemas.Time // the latest before it
	first, last          schemas.Time
	number, line, length int
	isStep               bool
	counted              bool
}

// observe returns the number of the rewind that a piece is part of.
func (t *timeline) observe(p *piece, all *[]*rewind) int {
	const enough = 64
	now, previous, about := p.time, t.previous, p.subject()
	isNextColumn := about != subject{} && t.subject != subject{} && about != t.subject // of a file sorted by cell or beam
	if previous.Sub(now) > jitter {
		t.jumps++
	}
	switch t.previous, t.subject, t.pieces = now, about, t.pieces+1; {
	case now > t.latest:
		t.latest, t.current = now, 0
	case previous.Sub(now) <= jitter:
	case now.Sub(t.earliest) <= jitter || isNextColumn: // an earlier part, or another over the same times
		t.earliest, t.latest, t.current = now, now, 0
	case t.jumps > enough && t.isShuffled():
		t.current = 0
	default:
		*all = append(*all, &rewind{timeline: t, from: t.latest, first: now, number: len(*all) + 1, line: p.line})
		t.current = len(*all)
	}
	if t.current > 0 {
		r := (*all)[t.current-1]
		r.last, r.length = max(r.last, now), r.length+1
	}
	return t.current
}

// findSteps judges the rewinds, once all pieces are in. Few feeds have any to judge.
func (f *Feed) findSteps() error {
	suspects := map[int][]*rewind{} // by UE, in order of beginning
	for _, r := range f.rewinds {
		if r.length >= stepPieces && !r.isShuffled() {
			suspects[r.ue] = append(suspects[r.ue], r)
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	for _, own := range suspects {
		slices.SortFunc(own, func(a, b *rewind) int { return cmp.Compare(a.first, b.first) })
	}
	return f.pieces.Each(func(key extsort.Key, data []byte) error {
		ue, now := f.unkey(key)
		header, _ := readHeader(data)
		own := suspects[ue]
		for len(own) > 0 && own[0].last < now {
			own = own[1:]
		}
		for i := 0; i < len(own) && own[i].first <= now; i++ {
			// Only what came before it in the file can be what it runs over.
			if r := own[i]; now <= r.last && header.file == r.file && header.line <= r.line && header.rewind != r.number {
				r.isStep = true
			}
		}
		suspects[ue] = own
		return nil
	})
}
