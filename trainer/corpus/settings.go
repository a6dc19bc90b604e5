package corpus

import (
	"cmp"
	"maps"
	"slices"

	"eshop/schemas"
)

// fillCriteria gives criteria to the rows that came without. Those are the paper's. But a file of the first release has
// none in any row, and then its handovers tell, or else those of the other such files.
func (c *Corpus) fillCriteria() {
	hasCriteria, shown := map[int]bool{}, map[int]*schemas.Criteria{}
	var all []*chunk
	for _, ue := range slices.Sorted(maps.Keys(c.ues)) {
		for i := range c.ues[ue].done {
			part := &c.ues[ue].done[i]
			all = append(all, part)
			if part.criteria != nil {
				hasCriteria[part.file] = true
			} else if len(part.handovers) > 0 && shown[part.file] == nil {
				shown[part.file] = &schemas.Criteria{EventSettings: part.handovers[0].Settings(), Event: part.handovers[0].Event}
			}
		}
	}
	paper := &schemas.Criteria{EventSettings: schemas.PaperSettings()}
	usual := paper
	if len(hasCriteria) == 0 && len(shown) > 0 {
		usual = shown[slices.Min(slices.Collect(maps.Keys(shown)))]
	}
	for _, part := range all {
		if hasCriteria[part.file] {
			part.criteria = cmp.Or(part.criteria, paper)
		} else {
			part.criteria = cmp.Or(shown[part.file], usual)
		}
	}
}

// Events lists those that the handovers follow, the commonest first.
func (all Episodes) Events() []schemas.Event {
	var events frequencies[schemas.Event]
	for _, episode := range all {
		for _, handover := range episode.Handovers {
			events.add(handover.Event, 1)
		}
	}
	return events.commonestFirst()
}

// Settings lists those that are in force for the rows under an event, the commonest first. A pair's own timer makes further ones.
func (all Episodes) Settings(event schemas.Event) []schemas.EventSettings {
	var settings frequencies[schemas.EventSettings]
	for _, episode := range all {
		for _, part := range episode.chunks {
			if part.criteria.Event != event {
				continue
			}
			settings.add(part.criteria.EventSettings, part.rows)
			for _, pair := range part.criteria.Pairs {
				own := part.criteria.EventSettings
				own.TimeToTrigger = pair.TimeToTrigger
				settings.add(own, 0)
			}
		}
	}
	return settings.commonestFirst()
}

// frequencies keeps the order in which it met its values, so that ties fall the same way each time.
type frequencies[T comparable] struct {
	values []T
	counts map[T]int
}

func (f *frequencies[T]) add(value T, count int) {
	if f.counts == nil {
		f.counts = map[T]int{}
	}
	if _, isKnown := f.counts[value]; !isKnown {
		f.values = append(f.values, value)
	}
	f.counts[value] += count
}

func (f *frequencies[T]) commonestFirst() []T {
	slices.SortStableFunc(f.values, func(a, b T) int { return f.counts[b] - f.counts[a] })
	return f.values
}
