package trainer

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"eshop/processors/dataset"
	"eshop/schemas"
)

// The least data that is trained on: a UE for each split, and enough handovers to score.
const (
	minUEs       = 3
	minHandovers = 20
)

// heldOutShare is the share of UEs in validation, and again in test.
const heldOutShare = 0.15

// Episode is one UE's unbroken run of rows.
type Episode struct {
	Rows      []schemas.Row
	Handovers []schemas.Handover
}

// Episodes is some UEs' episodes, ordered by UE and time.
type Episodes []Episode

// Splits shares no UE between its parts. Weights are fitted on Train. The checkpoint and the
// operating points are chosen on Validation. Test is only scored.
type Splits struct{ Train, Validation, Test Episodes }

// Load reads the labelled rows under path.
func Load(path string) (Episodes, error) {
	byUE := map[string][]schemas.Row{}
	if err := dataset.ReadRows(path, func(row schemas.Row) { byUE[row.UE] = append(byUE[row.UE], row) }); err != nil {
		return nil, err
	}
	return cut(byUE)
}

// EpisodesOf sorts rows into episodes.
func EpisodesOf(rows []schemas.Row) (Episodes, error) {
	byUE := map[string][]schemas.Row{}
	for _, row := range rows {
		byUE[row.UE] = append(byUE[row.UE], row)
	}
	return cut(byUE)
}

func cut(byUE map[string][]schemas.Row) (all Episodes, err error) {
	for _, ue := range slices.Sorted(maps.Keys(byUE)) {
		rows, start := byUE[ue], 0
		slices.SortFunc(rows, func(a, b schemas.Row) int { return cmp.Compare(a.Time, b.Time) })
		var handovers []schemas.Handover
		for i := range rows {
			handovers = append(handovers, rows[i].Handovers...)
			if last := i+1 == len(rows); !last && rows[i+1].Time == rows[i].Time {
				return nil, fmt.Errorf("UE %q has two rows at %s; does the data hold one feed twice?", ue, rows[i].Time)
			} else if last || rows[i+1].Episode != rows[i].Episode {
				all, start, handovers = append(all, Episode{rows[start : i+1], handovers}), i+1, nil
			}
		}
	}
	return all, nil
}

// Split deals the UEs out by a seeded hash of their ids. Those with a labelled countdown are dealt
// apart from the rest, so that each split gets some.
func (all Episodes) Split(seed uint64) (Splits, error) {
	useful := map[string]bool{}
	for row := range all.rows() {
		useful[row.UE] = useful[row.UE] || row.Labelled()
	}
	groups := map[bool][]string{}
	hashes := map[string]string{}
	for ue, isUseful := range useful {
		hash := sha256.Sum256(fmt.Append(nil, seed, "/", ue))
		groups[isUseful], hashes[ue] = append(groups[isUseful], ue), string(hash[:])
	}
	if handovers := all.Size().Handovers; len(groups[true]) < minUEs || handovers < minHandovers {
		return Splits{}, fmt.Errorf("too little data to train on: %d handovers in %d UEs; it takes at least %d handovers in %d UEs",
			handovers, len(groups[true]), minHandovers, minUEs)
	}
	var splits Splits
	homes := map[string]*Episodes{}
	for isUseful, ues := range groups {
		slices.SortFunc(ues, func(a, b string) int { return cmp.Compare(hashes[a], hashes[b]) })
		heldOut := int(heldOutShare * float64(len(ues)))
		if isUseful {
			heldOut = int(math.Ceil(heldOutShare * float64(len(ues))))
		}
		for rank, ue := range ues {
			homes[ue] = &splits.Train
			if rank < heldOut {
				homes[ue] = &splits.Test
			} else if rank < 2*heldOut {
				homes[ue] = &splits.Validation
			}
		}
	}
	for _, episode := range all {
		home := homes[episode.Rows[0].UE]
		*home = append(*home, episode)
	}
	return splits, nil
}

// Size is how much data a split has.
type Size struct {
	UEs       int `json:"ues"`
	Reports   int `json:"reports"`
	Handovers int `json:"handovers"`
}

// Size counts the episodes' content.
func (all Episodes) Size() Size {
	size := Size{UEs: len(all.UEs())}
	for _, episode := range all {
		size.Reports, size.Handovers = size.Reports+len(episode.Rows), size.Handovers+len(episode.Handovers)
	}
	return size
}

// UEs is the set of the episodes' UEs.
func (all Episodes) UEs() map[string]bool {
	ues := map[string]bool{}
	for _, episode := range all {
		ues[episode.Rows[0].UE] = true
	}
	return ues
}

func (all Episodes) rows() iter.Seq[*schemas.Row] {
	return func(yield func(*schemas.Row) bool) {
		for _, episode := range all {
			for i := range episode.Rows {
				if !yield(&episode.Rows[i]) {
					return
				}
			}
		}
	}
}

// period is the median time between a UE's reports, or zero if no episode has two.
func (all Episodes) period() time.Duration {
	var steps []time.Duration
	for _, episode := range all {
		for i := 1; i < len(episode.Rows); i++ {
			steps = append(steps, episode.Rows[i].Time.Sub(episode.Rows[i-1].Time))
		}
	}
	if len(steps) == 0 {
		return 0
	}
	slices.Sort(steps)
	return steps[len(steps)/2]
}
