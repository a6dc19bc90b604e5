package trainer

import (
	"math/rand/v2"
	"slices"
	"time"

	"eshop/predictor/model"
	"eshop/schemas"
)

const (
	sequencesPerBatch = 4
	// An episode is one sequence, unless it is longer than both minWindow and two receptive fields.
	// A shorter window would leave the oldest taps untrained, though they are used when serving.
	minWindow = 768
	// Batches are padded to whole blocks, because libtorch compiles a kernel for each new shape.
	stepBlock = 64
	// chanceWeight sets the horizons' cross-entropy against the countdown's error.
	chanceWeight = 6
)

// Batch is sequences of equal length, with a target for every output at every step.
type Batch struct {
	Sequences, Steps int
	Inputs           []float32 // [sequence][step][input]
	// Targets and Weights are [sequence][step][output]. An unknown target, or padding, has no weight.
	Targets, Weights []float32
}

// window is a part of an episode that is trained on as one sequence.
type window struct {
	episode      *Episode
	first, count int
}

// batcher cuts episodes into batches.
type batcher struct {
	model   *model.Model
	windows []window // every row is in exactly one
	batch   Batch
}

func newBatcher(m *model.Model, episodes Episodes) *batcher {
	b, longest := &batcher{model: m}, max(minWindow, 2*m.Architecture.ReceptiveField())
	for i := range episodes {
		rows := len(episodes[i].Rows)
		parts := (rows + longest - 1) / longest
		for part := range parts {
			first, end := rows*part/parts, rows*(part+1)/parts
			b.windows = append(b.windows, window{&episodes[i], first, end - first})
		}
	}
	return b
}

// epoch returns the windows in batches of like length, in random order. Those of a long episode are
// shifted anew each time.
func (b *batcher) epoch(random *rand.Rand) [][]window {
	windows := slices.Clone(b.windows)
	random.Shuffle(len(windows), func(i, j int) { windows[i], windows[j] = windows[j], windows[i] })
	for i := range windows {
		w := &windows[i]
		w.first = min(max(w.first+random.IntN(w.count)-w.count/2, 0), len(w.episode.Rows)-w.count)
	}
	batches := inBatches(windows)
	random.Shuffle(len(batches), func(i, j int) { batches[i], batches[j] = batches[j], batches[i] })
	return batches
}

// inBatches groups windows by length. Shorter ones go more to a batch, so that every batch counts about alike.
func inBatches(windows []window) (batches [][]window) {
	slices.SortStableFunc(windows, func(a, b window) int { return padded(b.count) - padded(a.count) })
	for len(windows) > 0 {
		count := min(max(sequencesPerBatch*minWindow/padded(windows[0].count), 1), len(windows))
		batches, windows = append(batches, windows[:count]), windows[count:]
	}
	return batches
}

func padded(steps int) int { return (steps + stepBlock - 1) / stepBlock * stepBlock }

// fill builds a batch, which is valid until the next call. The first window is the longest, after padding.
func (b *batcher) fill(windows []window) *Batch {
	in, out := b.model.Architecture.Inputs, b.model.Architecture.Outputs
	batch := &b.batch
	batch.Sequences, batch.Steps = len(windows), padded(windows[0].count)
	cells := batch.Sequences * batch.Steps
	batch.Inputs, batch.Targets, batch.Weights = zeros(batch.Inputs, cells*in), zeros(batch.Targets, cells*out), zeros(batch.Weights, cells*out)
	var countdowns, chances float32
	for sequence, w := range windows {
		for step := range w.count {
			row, cell := &w.episode.Rows[w.first+step], sequence*batch.Steps+step
			b.model.Encoder.Encode(batch.Inputs[cell*in:], row.Serving, row.Cells)
			targets, weights := batch.Targets[cell*out:][:out], batch.Weights[cell*out:][:out]
			if row.Labelled() {
				targets[0], weights[0] = b.model.Scale.Output(float32(row.TEF)), 1
				countdowns++
			}
			ahead, isT0 := w.episode.ahead(w.first + step)
			for i, horizon := range b.model.Horizons {
				if isT0 || ahead > horizon {
					weights[1+i], chances = 1, chances+1
				}
				if isT0 && ahead < horizon {
					targets[1+i] = 1
				}
			}
		}
	}
	for i := range batch.Weights {
		if i%out == 0 {
			batch.Weights[i] /= max(countdowns, 1)
		} else {
			batch.Weights[i] *= chanceWeight / max(chances, 1)
		}
	}
	return batch
}

// ahead returns the time from a row to the T0 of the next A3 report. Between the two it is negative,
// so a horizon stays true for as long as the target is needed. If no report follows, it returns the
// time to the episode's end, and false.
func (e *Episode) ahead(index int) (time.Duration, bool) {
	row := &e.Rows[index]
	next := schemas.NextHandover(e.Handovers, row.Time, row.Serving)
	if next == len(e.Handovers) {
		return e.Rows[len(e.Rows)-1].Time.Sub(row.Time), false
	}
	return e.Handovers[next].T0.Sub(row.Time), true
}

func zeros(buffer []float32, size int) []float32 {
	buffer = slices.Grow(buffer[:0], size)[:size]
	clear(buffer)
	return buffer
}
