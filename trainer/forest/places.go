package forest

import (
	"cmp"
	"slices"

	"golang.org/x/sync/errgroup"

	"eshop/predictor/candidate"
)

const (
	// folds is how many parts the UEs are divided into. A training case sees only the other parts' visits, as its own would give its answer away.
	folds = 10
	// leastUEs is how many UEs must have come to a place before it is remembered.
	leastUEs = 2
	// mostPlaces bounds the size of a model's file. The places that fewest UEs came to are dropped.
	mostPlaces = 4 << 20
)

// ratio is the numerator and denominator of a statistic.
type ratio struct{ sum, weight float32 }

// sums add up to a place's statistics. The one for candidate.UEs counts in its sum.
type sums [len(candidate.Statistics{})]ratio

func (s *sums) add(other *sums, sign float32) {
	for i := range s {
		s[i].sum += sign * other[i].sum
		s[i].weight += sign * other[i].weight
	}
}

func (s *sums) statistics() candidate.Statistics {
	statistics := candidate.Unseen
	if s[candidate.UEs].sum < leastUEs {
		return statistics
	}
	for i, r := range s {
		switch {
		case i == candidate.UEs:
			statistics[i] = r.sum
		case i == candidate.Surprise:
			statistics[i] = r.sum / (max(r.weight, 0) + 1) // The 1 pulls a place with little evidence towards no surprise.
		case r.weight >= 1:
			statistics[i] = r.sum / r.weight
		}
	}
	return statistics
}

// visit is one candidate at one report of a training UE.
type visit struct {
	keys candidate.Keys
	// cell is the key of the serving cell.
	cell candidate.Hash
	ue   int32
	sums sums
}

// place is an entry of the table.
type place struct {
	key        candidate.Hash
	statistics candidate.Statistics
}

// tally sums the visits up by one of their keys.
type tally struct {
	visits  []visit
	indices map[candidate.Hash]int32
	// ofVisit holds each visit's index.
	ofVisit []int32
	total   []sums
}

func newTally(visits []visit, keyOf func(*visit) candidate.Hash) *tally {
	t := &tally{visits: visits, indices: map[candidate.Hash]int32{}, ofVisit: make([]int32, len(visits))}
	for i := range visits {
		key := keyOf(&visits[i])
		index, isKnown := t.indices[key]
		if !isKnown {
			index = int32(len(t.indices))
			t.indices[key] = index
		}
		t.ofVisit[i] = index
	}
	t.total = t.sum(make([]sums, len(t.indices)), func(*visit) bool { return true })
	return t
}

// sum adds the chosen visits up in memory that it clears first.
func (t *tally) sum(into []sums, isChosen func(*visit) bool) []sums {
	clear(into)
	for i := range t.visits {
		v, s := &t.visits[i], &into[t.ofVisit[i]]
		if !isChosen(v) {
			continue
		}
		// A UE's visits come together, so the weight can hold the number of the last UE that was counted.
		ues := s[candidate.UEs]
		s.add(&v.sums, 1)
		if ues.weight != float32(v.ue) {
			s[candidate.UEs] = ratio{ues.sum + 1, float32(v.ue)}
		}
	}
	return into
}

func (t *tally) places() (all []place) {
	for key, index := range t.indices {
		if t.total[index][candidate.UEs].sum >= leastUEs {
			all = append(all, place{key, t.total[index].statistics()})
		}
	}
	return all
}

// fillOutOfFold gives each case the statistics of one of its keys, over the UEs of the other folds.
func (t *tally) fillOutOfFold(c *Cases, slot int) {
	own := make([]sums, len(t.total))
	for fold := range int32(folds) {
		t.sum(own, func(v *visit) bool { return v.ue%folds == fold })
		for _, cases := range c.tables() {
			for i := range cases.lookups {
				if cases.lookups[i].fold != fold {
					continue
				}
				var others sums
				if index, isKnown := t.indices[cases.lookups[i].keys[slot]]; isKnown {
					others = t.total[index]
					others.add(&own[index], -1)
				}
				cases.setPlace(i, slot, new(others.statistics()))
			}
		}
	}
}

func (t *table) setPlace(index, slot int, statistics *candidate.Statistics) {
	copy(t.Row(index)[t.Width-candidate.PlaceWidth+slot*len(statistics):], statistics[:])
}

// lookUp gives the cases their places from a finished table.
func (c *Cases) lookUp(places *candidate.Places) {
	for _, cases := range c.tables() {
		for i := range cases.lookups {
			for slot, key := range cases.lookups[i].keys {
				cases.setPlace(i, slot, places.Find(key))
			}
		}
	}
}

// learnPlaces returns the table of the training cases' visits, and gives those cases their places. The table is empty if most visits are
// to cells that too few UEs came to, as on a few long rides. The model then does without places, and holds in any cell.
func (c *Cases) learnPlaces() (*candidate.Places, error) {
	cells := newTally(c.visits, func(v *visit) candidate.Hash { return v.cell })
	familiar := 0
	for _, index := range cells.ofVisit {
		if cells.total[index][candidate.UEs].sum > leastUEs {
			familiar++
		}
	}
	if 2*familiar <= len(c.visits) {
		none := new(candidate.Places)
		c.lookUp(none)
		return none, nil
	}
	var bySlot [candidate.KeyCount][]place
	var group errgroup.Group
	group.SetLimit(2) // Each tally takes much memory.
	for slot := range bySlot {
		group.Go(func() error {
			t := newTally(c.visits, func(v *visit) candidate.Hash { return v.keys[slot] })
			t.fillOutOfFold(c, slot)
			bySlot[slot] = t.places()
			return nil
		})
	}
	_ = group.Wait() // None of the goroutines fails.
	c.visits = nil
	return tableOf(append(slices.Concat(bySlot[:]...), cells.places()...))
}

func tableOf(all []place) (*candidate.Places, error) {
	byPopularity := func(a, b place) int {
		return cmp.Or(slices.Compare(b.statistics[:], a.statistics[:]), cmp.Compare(a.key, b.key))
	}
	slices.SortFunc(all, byPopularity)
	all = all[:min(len(all), mostPlaces)]
	slices.SortStableFunc(all, func(a, b place) int { return cmp.Compare(a.key, b.key) })
	// Two places may have one hash. The more popular stays.
	all = slices.CompactFunc(all, func(a, b place) bool { return a.key == b.key })
	keys, values := make([]candidate.Hash, len(all)), make([]candidate.Statistics, len(all))
	for i := range all {
		keys[i], values[i] = all[i].key, all[i].statistics
	}
	return candidate.NewPlaces(keys, values)
}
