package predictor

import (
	"cmp"
	"encoding/binary"
	"iter"
	"slices"
	"time"

	"eshop/internal/packed"
	"eshop/predictor/candidate"
	"eshop/predictor/model"
	"eshop/schemas"
)

const (
	// minRetained covers the default model's receptive field, so that it can take over from any judge.
	minRetained = 256
	// retainedSpan is that many of the paper's report periods. A UE that reports faster keeps more reports.
	retainedSpan = minRetained * 40 * time.Millisecond
	// slowSpan and fewestRetained bound the history of a UE that reports seldom, which would otherwise reach back for many minutes.
	slowSpan, fewestRetained = time.Minute, 16
	// maxRetained bounds the memory of a UE that reports very fast.
	maxRetained = 16 * minRetained
	// mostPerSegment is enough entries to compress well.
	mostPerSegment = 32
)

// History is a UE's latest reports, from which any model can be warmed.
type History struct {
	// sealed holds the older entries in segments, and Data the newer, each after its length. Both have the oldest first.
	sealed, Data []byte
	// Count is that of all entries, and open that of those in Data.
	Count, open int
	// Steps is the sum of the entries' steps, and Period that of the model which took them. The rule's is zero.
	Steps  int
	Period time.Duration
	// Joined is when the UE came to the oldest entry's cell, unless that entry is its first there.
	Joined schemas.Time
}

// entry is a packed report, followed by its time and by a byte that holds its steps and the flag firstInCell.
type entry []byte

const (
	trailerBytes = 9
	firstInCell  = 0x80
)

func appendTrailer(report []byte, now schemas.Time, steps int, isFirstInCell bool) entry {
	last := byte(steps)
	if isFirstInCell {
		last |= firstInCell
	}
	return append(binary.LittleEndian.AppendUint64(report, uint64(now)), last)
}

func (e entry) time() schemas.Time {
	return schemas.Time(binary.LittleEndian.Uint64(e[len(e)-trailerBytes:]))
}

func (e entry) steps() int { return int(e[len(e)-1] &^ firstInCell) }

func (e entry) setSteps(steps int) { e[len(e)-1] = e[len(e)-1]&firstInCell | byte(steps) }

func (e entry) isFirstInCell() bool { return e[len(e)-1]&firstInCell != 0 }

// entriesIn yields those of data, which has each after its length.
func entriesIn(data []byte) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for len(data) > 0 {
			length, size := binary.Uvarint(data)
			if !yield(data[size:][:length]) {
				return
			}
			data = data[size+int(length):]
		}
	}
}

// entries yields each for the time of one turn.
func (h *History) entries(codec *segmentCodec) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for rest, isLast := h.sealed, false; !isLast; {
			data := h.Data
			isLast = len(rest) == 0
			if !isLast {
				data, rest = codec.open(rest)
			}
			for next := range entriesIn(data) {
				if !yield(next) {
					return
				}
			}
		}
	}
}

// add keeps at least limit reports and limit steps, and all of the last retainedSpan.
func (h *History) add(ue string, next entry, limit int, codec *segmentCodec) {
	if next.steps() > 0 || h.Count < maxRetained {
		h.push(next)
	}
	perSegment := min(limit/4, mostPerSegment)
	if len(h.sealed) == 0 {
		// UEs that began together would otherwise all be sealed at one moment, time after time.
		perSegment -= int(candidate.HashOf(ue)>>8) % perSegment
	}
	if h.open < perSegment {
		return
	}
	kept, added := h.dropSurplus(next.time(), limit), codec.seal(h.Data)
	if need := len(kept) + len(added); need > cap(h.sealed) {
		// The size soon settles, and append would leave a quarter unused.
		h.sealed = slices.Grow([]byte(nil), need)
	}
	h.sealed = append(append(h.sealed[:0], kept...), added...)
	h.Data, h.open = h.Data[:0], 0
}

// dropSurplus returns the segments that must stay, and takes the others out of the counts.
func (h *History) dropSurplus(now schemas.Time, limit int) (kept []byte) {
	for kept = h.sealed; len(kept) > 0; {
		oldest, rest := cutSegment(kept)
		isNeeded := h.Count-oldest.count < limit || h.Steps-oldest.steps < limit
		isRecent := now.Sub(oldest.newest) < retainedSpan
		if isNeeded || isRecent && h.Count+mostPerSegment < maxRetained {
			break
		}
		h.Count -= oldest.count
		h.Steps -= oldest.steps
		h.Joined = cmp.Or(oldest.joined, h.Joined)
		kept = rest
	}
	return kept
}

func (h *History) push(next entry) {
	h.Data = append(binary.AppendUvarint(h.Data, uint64(len(next))), next...)
	h.Count++
	h.open++
	h.Steps += next.steps()
}

// resample counts each entry's steps anew for a model of another period, and returns that model's grid after them.
func (h *History) resample(card *model.Card, codec *segmentCodec) model.Grid {
	var reader packed.Reader
	var resampler model.Resampler
	h.Steps = 0
	recount := func(data []byte) {
		for past := range entriesIn(data) {
			reader.Data = past
			serving := reader.Text()
			isOldest := !resampler.Grid.Begun
			if isOldest && !past.isFirstInCell() {
				// The model's periods are counted from when the UE joined the cell.
				resampler.Steps(card, h.Joined, serving, 0)
			}
			steps := resampler.Next(card, past.time(), serving)
			if isOldest {
				steps = 1
			}
			past.setSteps(steps)
			h.Steps += steps
		}
	}
	rest := h.sealed
	h.sealed = nil
	for len(rest) > 0 {
		var data []byte
		data, rest = codec.open(rest)
		recount(data)
		h.sealed = append(h.sealed, codec.seal(data)...)
	}
	recount(h.Data)
	return resampler.Grid
}

// withTimes upgrades a version 1 history, whose entries are bare reports, one for each step. They are taken to be an interval apart, up to the newest.
func (h *History) withTimes(newest schemas.Time, interval, period time.Duration) History {
	timed := History{Period: period}
	var reader packed.Reader
	var previous string
	for report := range entriesIn(h.Data) {
		reader.Data = report
		serving := reader.Text()
		age := time.Duration(h.Count-1-timed.Count) * interval
		isFirstInCell := timed.Count == 0 || serving != previous
		timed.push(appendTrailer(slices.Clone(report), newest.Add(-age), 1, isFirstInCell))
		previous = serving
	}
	return timed
}
