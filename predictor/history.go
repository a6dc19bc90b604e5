package predictor

import (
	"encoding/binary"
	"iter"
	"slices"
	"time"

	"eshop/internal/packed"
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
)

// History is a UE's latest reports, from which any model can be warmed.
type History struct {
	// Data holds the entries, oldest first, each after its length. It is one slice so that a snapshot is one copy.
	Data  []byte
	Count int
	// Steps is the sum of the entries' steps, and Period that of the model which took them. The rule's is zero.
	Steps  int
	Period time.Duration
	// Joined is when the UE came to the oldest entry's cell, unless that entry is its first there.
	Joined schemas.Time

	// space is the buffer that holds Data, which slides along it as entries are added and dropped.
	space []byte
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

func cutEntry(data []byte) (first entry, rest []byte) {
	length, size := binary.Uvarint(data)
	return data[size:][:length], data[size+int(length):]
}

func (h *History) entries() iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for rest := h.Data; len(rest) > 0; {
			var next entry
			next, rest = cutEntry(rest)
			if !yield(next) {
				return
			}
		}
	}
}

// add keeps at least limit reports and limit steps, and all of the last retainedSpan.
func (h *History) add(next entry, limit int) {
	for h.Count >= limit {
		oldest, rest := cutEntry(h.Data)
		isNeeded := h.Steps+next.steps()-oldest.steps() < limit
		isRecent := next.time().Sub(oldest.time()) < retainedSpan
		if isNeeded || isRecent && h.Count < maxRetained {
			break
		}
		if oldest.isFirstInCell() {
			h.Joined = oldest.time()
		}
		h.Data = rest
		h.Count--
		h.Steps -= oldest.steps()
	}
	if next.steps() > 0 || h.Count < maxRetained {
		h.push(next, limit)
	}
}

// push appends an entry. It makes room for about the expected number of them.
func (h *History) push(next entry, expected int) {
	need := len(next) + binary.MaxVarintLen32
	if cap(h.Data)-len(h.Data) < need {
		need += len(h.Data)
		if cap(h.space) < need+need/32 {
			whole := need * max(expected, h.Count+1) / (h.Count + 1)
			h.space = slices.Grow([]byte(nil), min(4*need, whole+whole/16))
		}
		h.Data = append(h.space[:0], h.Data...)
	}
	h.Data = append(binary.AppendUvarint(h.Data, uint64(len(next))), next...)
	h.Count++
	h.Steps += next.steps()
}

// resample counts each entry's steps anew for a model of another period, and returns that model's grid after them.
func (h *History) resample(card *model.Card) model.Grid {
	var reader packed.Reader
	var resampler model.Resampler
	h.Steps = 0
	for past := range h.entries() {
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
	return resampler.Grid
}

// withTimes upgrades a version 1 history, whose entries are bare reports, one for each step. They are taken to be an interval apart, up to the newest.
func (h *History) withTimes(newest schemas.Time, interval, period time.Duration) History {
	timed := History{Period: period}
	var reader packed.Reader
	var previous string
	for report := range h.entries() {
		reader.Data = report
		serving := reader.Text()
		age := time.Duration(h.Count-1-timed.Count) * interval
		isFirstInCell := timed.Count == 0 || serving != previous
		timed.push(appendTrailer(slices.Clone(report), newest.Add(-age), 1, isFirstInCell), h.Count)
		previous = serving
	}
	return timed
}
