package candidate

import (
	"errors"
	"math"
	"slices"
)

// KeyCount is how many ways there are of saying where a UE is. They run from coarse to fine, and the trees learn which to trust.
const KeyCount = 8

// Keys are a candidate's places.
type Keys [KeyCount]Hash

// Statistics are what a table knows of one place.
type Statistics [statisticCount]float32

// These are the statistics, over the reports that other UEs made at the place.
const (
	// UEs counts those UEs.
	UEs = iota
	// Surprise is by how much the candidate was due more often than the general model expected, in log-odds.
	Surprise
	// Taken is the share of the reports after which the candidate was the next handover's target.
	Taken
	// ShortRise and LongRise are by how many dB its lead went on to rise.
	ShortRise
	LongRise
	// Countdown is the mean time to T0, in seconds.
	Countdown
	statisticCount
)

var statisticNames = [statisticCount]string{"place_ues", "place_surprise", "place_taken", "place_short_rise", "place_long_rise", "place_countdown"}

// PlaceWidth is how many features the places give.
const PlaceWidth = KeyCount * statisticCount

// Unseen are the statistics of a place that is not in the table.
var Unseen = Statistics{0, 0, Missing, Missing, Missing, Missing}

// with mixes further values into a hash.
func (h Hash) with(values ...int32) Hash {
	for _, value := range values {
		h = (h ^ Hash(value)) * 0x9e3779b1
		h ^= h >> 15
	}
	return h
}

// CellKey is in a table for every serving cell that the table knows.
func CellKey(serving string) Hash { return HashOf(serving).with(-1) }

// Keys returns the places of the candidate of that rank. Without positions, a place is known by its cells, beams and levels.
func (r *Report) Keys(rank int) Keys { return r.MovedKeys(rank, 0, 0) }

// MovedKeys are the keys that the place would have if every level and every beam's index were moved by that much, as after a
// change to the antennas. Training on some such keys teaches the trees not to trust a place that the other features contradict.
func (r *Report) MovedKeys(rank int, levelDB float32, beams int32) Keys {
	seen, track := r.Seen, r.Track
	own, other := bestBeams(r.cell(r.Serving)), bestBeams(r.cell(seen.Neighbours[rank]))
	own.first += beams
	other.first += beams
	band := func(value, width float32) int32 {
		return int32(math.Floor(float64(value / width)))
	}
	level, margin := track.Newest().cells[0].level+levelDB, seen.Margins[rank]
	// The sum does not depend on the order of the other candidates.
	var rivals Hash
	for _, id := range seen.Neighbours[:seen.Count] {
		rivals += HashOf(id).with(0)
	}
	pair := track.serving.with(int32(HashOf(seen.Neighbours[rank])))
	rival, rivalMargin := HashOf(seen.Neighbours[rivalOf(rank)]), seen.Margins[rivalOf(rank)]
	route := pair.with(int32(track.previous))
	return Keys{
		pair.with(0),
		route.with(1, band(margin, 2)),
		route.with(2, own.first, other.first),
		pair.with(3, own.first, other.first, band(level, 4)),
		route.with(4, own.first, band(level, 3), band(margin, 3)),
		route.with(5, int32(rivals), band(level, 5)),
		route.with(6, own.first, own.second, other.first, other.second),
		route.with(7, int32(rival), band(level+2, 4), band(rivalMargin, 3), band(margin+2, 4)),
	}
}

// Places is a table of what happened at each place in training. It is safe for concurrent use, and the zero value knows none.
type Places struct {
	// Keys are in rising order, and Values has the statistics of each.
	Keys   []Hash
	Values []Statistics
	// starts holds the index of the first key for each value of a key's highest bits. Keys are hashes, so few share those.
	starts []int32
	shift  uint
}

// NewPlaces checks the table and indexes it.
func NewPlaces(keys []Hash, values []Statistics) (*Places, error) {
	isFinite := func(value float32) bool { return value >= Missing && value <= -Missing }
	for i := range values {
		if slices.ContainsFunc(values[i][:], func(value float32) bool { return !isFinite(value) }) {
			return nil, errors.New("a place's statistics are out of range")
		}
	}
	if len(keys) != len(values) || !slices.IsSorted(keys) {
		return nil, errors.New("the table of places is out of order")
	}
	bits := uint(math.Log2(float64(len(keys) + 1)))
	p := &Places{Keys: keys, Values: values, starts: make([]int32, 1<<bits+1), shift: 32 - bits}
	for _, key := range keys {
		p.starts[key>>p.shift+1]++
	}
	for i := 1; i < len(p.starts); i++ {
		p.starts[i] += p.starts[i-1]
	}
	return p, nil
}

// Find returns a place's statistics, which the caller must not change.
func (p *Places) Find(key Hash) *Statistics {
	if len(p.Keys) == 0 {
		return &Unseen
	}
	bucket := key >> p.shift
	first := p.starts[bucket]
	index, isFound := slices.BinarySearch(p.Keys[first:p.starts[bucket+1]], key)
	if !isFound {
		return &Unseen
	}
	return &p.Values[int(first)+index]
}

// Knows reports whether training met the cell as a serving one.
func (p *Places) Knows(serving string) bool { return p.Find(CellKey(serving)) != &Unseen }
