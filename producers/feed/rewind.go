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
// into its UE's past is a rewind. It is a clock's step if it runs on from there, and measures again what
// the file has over those times already, in a file that is otherwise in order. A section of other cells, or of events, is none.

const (
	// jitter is how far back a row can be and surely be no more than late.
	jitter = 2 * time.Second
	// stepPieces is the fewest that can show a clock running.
	stepPieces = 3
	// A file that jumps back once in every so many pieces is in no order at all.
	shuffledPieces = 8
	// So is one that goes back, however little, once in every so many.
	restlessPieces = 3
)

// timeline is the times that one file has had for a UE.
type timeline struct {
	ue, file                   int
	earliest, latest, previous schemas.Time
	subject                    subject // of the previous piece
	pieces, jumps, backs       int
	current                    int // the number of the rewind in hand, from 1, or else 0
}

func (t *timeline) isShuffled() bool {
	return t.jumps > 1 && t.jumps*shuffledPieces > t.pieces || t.backs > 1 && t.backs*restlessPieces > t.pieces
}

type rewind struct {
	*timeline
	floor, from          schemas.Time // the earliest and the latest before it
	first, last          schemas.Time
	number, line, length int
	rivalry
	counted bool
}

// observe returns the number of the rewind that a piece is part of.
func (t *timeline) observe(p *piece, all *[]*rewind) int {
	const enough = 64
	now, previous, about := p.time, t.previous, p.subject()
	isNextColumn := about != subject{} && t.subject != subject{} && about != t.subject // of a file sorted by cell or beam
	if previous.Sub(now) > jitter {
		t.jumps++
	}
	if now < previous {
		t.backs++
	}
	switch t.previous, t.subject, t.pieces = now, about, t.pieces+1; {
	case now > t.latest:
		t.latest, t.current = now, 0
	case previous.Sub(now) <= jitter:
	case isNextColumn:
		t.earliest, t.latest, t.current = now, now, 0
	case t.jumps > enough && t.isShuffled():
		t.current = 0
	default:
		*all = append(*all, &rewind{timeline: t, floor: t.earliest, from: t.latest, first: now, number: len(*all) + 1, line: p.line})
		t.current = len(*all)
	}
	if t.earliest = min(t.earliest, now); t.current == 0 || now < (*all)[t.current-1].floor { // an earlier part runs over nothing
		return 0
	}
	r := (*all)[t.current-1]
	r.last, r.length = max(r.last, now), r.length+1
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
		header, statements := readHeader(data)
		own := suspects[ue]
		for len(own) > 0 && own[0].last < now {
			own = own[1:]
		}
		if suspects[ue] = own; len(own) == 0 || own[0].first > now {
			return nil
		}
		report := &assemble(statements, "", now)[0]
		for i := 0; i < len(own) && own[i].first <= now && len(report.Cells) > 0; i++ {
			switch r := own[i]; {
			case header.rewind == r.number:
				r.second(report)
			case now >= r.floor && now <= r.last && header.file == r.file && header.line <= r.line: // only what came before it can be what it runs over
				r.earlier(report)
			}
		}
		return nil
	})
}

// rivalry weighs a rewind against the rows before it, given the reports of both in order of time.
// The two passes of a clock take turns to measure each cell, or disagree on the serving one.
type rivalry struct {
	// Of the earlier rows: the levels that the rewind has not measured since, and their last report.
	unanswered map[subject]heldLevel
	serving    string
	at         schemas.Time
	// Of the rewind's pieces: those that are no repeats, and among them those at odds with the earlier rows.
	novel, clashes int
	// disputes are those that differ only in the serving cell. They count once the earlier rows prove to go on past them.
	disputes int
}

func (r *rivalry) isStep() bool { return r.clashes > 0 && 2*r.clashes >= r.novel }

func (r *rivalry) earlier(report *schemas.Record) {
	if r.unanswered == nil {
		r.unanswered = map[subject]heldLevel{}
	}
	for about, level := range levelsOf(report) {
		r.unanswered[about] = heldLevel{about, level, report.Time}
	}
	r.serving, r.at, r.clashes, r.disputes = report.Serving, report.Time, r.clashes+r.disputes, 0
}

func (r *rivalry) second(report *schemas.Record) {
	disputes := r.serving != "" && report.Serving != "" && report.Serving != r.serving
	isNovel, clashes := disputes, false
	for about, level := range levelsOf(report) {
		rival, found := r.unanswered[about]
		if delete(r.unanswered, about); rival != (heldLevel{about, level, report.Time}) {
			// Where the earlier rows have this very time, they show which cells they measure at it.
			isNovel, clashes = true, clashes || found && (rival.since == report.Time || r.at != report.Time)
		}
	}
	if isNovel {
		r.novel++
	}
	if clashes {
		r.clashes++
	} else if disputes {
		r.disputes++
	}
}
