// Package candidate describes one neighbour as a possible target: its lead, its timer, its recent past, and what other UEs
// did at the same place. The features name no cell and are sampled by time, so one model serves any network at any report
// rate. Training and serving share this code. It is pure, and imports schemas, snapshot, events, episodes, policy and trees.
package candidate

import (
	"time"

	"eshop/internal/snapshot"
	"eshop/predictor/policy"
	"eshop/schemas"
)

const (
	// sampleCells is how many cells of each report are remembered. They are the serving cell and its strongest neighbours.
	sampleCells = 6
	// lookBack is how long a report is remembered, though the last leastSamples always are.
	lookBack     = 2600 * time.Millisecond
	leastSamples = 4
	// Reports are kept at least finestStep apart, and coarseStep apart once they are older than recentSpan. That bounds a track's size.
	finestStep = 15 * time.Millisecond
	recentSpan = 400 * time.Millisecond
	coarseStep = 110 * time.Millisecond
	// averagedBeams is how many of a cell's best beams are averaged, which evens out their rounding to whole dB.
	averagedBeams = 4
)

// Hash stands for a cell's id, or for a place. Zero stands for none.
type Hash uint32

// These are the constants of the FNV-1a hash. Models store such hashes, so they never change.
const (
	hashStart = 2166136261
	hashPrime = 16777619
)

// HashOf returns the hash of a cell's id.
func HashOf(id string) Hash {
	hash := Hash(hashStart)
	for i := range len(id) {
		hash = (hash ^ Hash(id[i])) * hashPrime
	}
	return hash
}

// Sample is what a track keeps of one report.
type Sample struct {
	Time  schemas.Time
	cells [sampleCells]heardCell
}

type heardCell struct {
	id Hash
	// level is the quantity that the event compares, without any offset. beams is the mean of the cell's best beams.
	level, beams float32
}

// find gives a cell that the report does not list a level just below its weakest, as reports list the strongest.
func (s *Sample) find(id Hash) (cell heardCell, isHeard bool) {
	for i := range s.cells {
		if s.cells[i].id == id {
			return s.cells[i], true
		}
	}
	weakest := s.cells[0]
	for _, other := range s.cells[1:] {
		if other.id != 0 && other.level < weakest.level {
			weakest = other
		}
	}
	return heardCell{id, weakest.level - 1, weakest.beams - 1}, false
}

// Margin is how far a cell was above another.
func (s *Sample) Margin(cell, other Hash) float32 {
	above, _ := s.find(cell)
	below, _ := s.find(other)
	return above.level - below.level
}

// Track is one UE's recent past. The zero value is ready.
type Track struct {
	samples           samples
	serving, previous Hash
	// joined is when the UE came to its serving cell, and stayed is how long it had been in the one before.
	joined schemas.Time
	stayed time.Duration
	// hasEntered is the time since which the best candidate has been past its entry condition, or zero.
	hasEntered schemas.Time
	// overdue is for how long in this cell a report should have come, and has not. The UE may have no such event configured.
	overdue time.Duration
}

// Newest returns the sample of the last report. The track must have had one.
func (t *Track) Newest() *Sample { return t.samples.at(t.samples.len() - 1) }

// Touch reads a little of the memory that Add needs; see episodes.Toucher.
func (t *Track) Touch() byte { return t.samples.touch() }

// Add takes the UE's next report, with the cells that its policy.Observer returned.
func (t *Track) Add(seen *policy.Observation, cells []schemas.Cell, criteria *schemas.Criteria) {
	serving := HashOf(seen.Serving)
	if serving != t.serving {
		t.change(serving, seen.Time)
	}
	t.followEntry(seen)
	t.thin(seen.Time)
	t.samples.add(seen.Time).fill(seen, cells, criteria)
}

func (t *Track) change(serving Hash, now schemas.Time) {
	if t.previous != 0 { // The stay in an episode's first cell has no known beginning.
		t.stayed = now.Sub(t.joined)
	}
	t.previous, t.serving = t.serving, serving
	t.joined, t.hasEntered, t.overdue = now, 0, 0
}

func (t *Track) followEntry(seen *policy.Observation) {
	switch {
	case seen.Count == 0 || seen.Leads[0] <= 0:
		t.hasEntered = 0
	case t.hasEntered == 0:
		t.hasEntered = seen.Time
	case seen.Time.Sub(t.hasEntered) > seen.TimesToTrigger[0]:
		t.overdue += seen.Time.Sub(t.samples.timeAt(t.samples.len() - 1))
	}
}

// thin makes room for a sample at that time.
func (t *Track) thin(now schemas.Time) {
	s := &t.samples
	last := s.len() - 1
	if last >= 1 && s.timeAt(last).Sub(s.timeAt(last-1)) < finestStep {
		s.remove(last)
	}
	for i := s.len() - leastSamples; i > 0; i-- {
		if now.Sub(s.timeAt(i)) <= recentSpan {
			continue
		}
		if s.timeAt(i).Sub(s.timeAt(i-1)) >= coarseStep {
			break
		}
		s.remove(i)
	}
	for s.len() >= leastSamples && now.Sub(s.timeAt(1)) > lookBack {
		s.remove(0)
	}
}

func (s *Sample) fill(seen *policy.Observation, cells []schemas.Cell, criteria *schemas.Criteria) {
	s.cells[0] = heardCell{HashOf(seen.Serving), schemas.FloorRSRP, schemas.FloorRSRP}
	neighbours := s.cells[1:]
	for i := range cells {
		cell := &cells[i]
		level := cell.RSRP
		if cell.ID != seen.Serving {
			level -= criteria.PairOf(cell.ID).OffsetDB + seen.ShiftDB
		}
		level = max(level, schemas.FloorRSRP)
		heard := heardCell{HashOf(cell.ID), level, meanOfBest(cell.BeamRSRP, level)}
		if cell.ID == seen.Serving {
			s.cells[0] = heard
			continue
		}
		for place := 0; place < len(neighbours) && heard.id != 0; place++ {
			if neighbours[place].id == 0 || heard.isStronger(neighbours[place]) {
				neighbours[place], heard = heard, neighbours[place]
			}
		}
	}
}

// isStronger breaks a tie by id, so that the order of a report's cells does not matter.
func (c heardCell) isStronger(other heardCell) bool {
	return c.level > other.level || c.level == other.level && c.id < other.id
}

func meanOfBest(levels []float32, otherwise float32) float32 {
	if len(levels) == 0 {
		return otherwise
	}
	floor := schemas.WeaknessOf(schemas.FloorRSRP)
	first, second, third, fourth := floor, floor, floor, floor
	for _, level := range levels {
		next := schemas.WeaknessOf(level)
		fourth = min(fourth, max(third, next))
		third = min(third, max(second, next))
		second = min(second, max(first, next))
		first = min(first, next)
	}
	best := [averagedBeams]schemas.Weakness{first, second, third, fourth}
	count := min(len(levels), len(best))
	var sum float32
	for _, level := range best[:count] {
		sum += level.Level()
	}
	return sum / float32(count)
}

// Fields is a track's format in a snapshot.
func (t *Track) Fields(c *snapshot.Codec) {
	t.samples.fields(c)
	snapshot.Int(c, &t.serving)
	snapshot.Int(c, &t.previous)
	snapshot.Int(c, &t.joined)
	snapshot.Int(c, &t.stayed)
	snapshot.Int(c, &t.hasEntered)
	snapshot.Int(c, &t.overdue)
}
