// Package sent reads triggers that a predictor really sent, matches them with a feed's episodes, and says how well the two
// cover each other. Of eshop it imports schemas, storage, corpus and dataset.
package sent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"

	"eshop/schemas"
	"eshop/trainer/corpus"
)

// Triggers are those that belong to some episodes.
type Triggers struct {
	// ByEpisode has a list for each episode, in time order and without repeats.
	ByEpisode [][]schemas.Trigger
	Coverage  Coverage
}

// Load reads the triggers at the path, which may come in any order, and keeps those of the episodes. The episodes must be within the window.
// It fails if none of them belongs to the episodes, or if they are not of one predictor.
func Load(ctx context.Context, path string, all corpus.Episodes, window corpus.Window) (*Triggers, error) {
	m := newMatcher(all, window)
	otherFiles, err := read(ctx, path, m.add)
	if err != nil {
		return nil, err
	}
	triggers := m.finish()
	c := &triggers.Coverage
	c.OtherFiles = otherFiles
	switch {
	case float64(c.doubled) > spoilingShare*float64(c.Scored):
		return nil, fmt.Errorf("%s holds the triggers of two predictors, which prepare the same targets at the same times; give each its own --triggers", path)
	case c.Scored > 0:
		return triggers, nil
	case c.OtherUEs+c.OtherTimes == 0:
		return nil, fmt.Errorf("%s holds no triggers for the time that is scored", path)
	case c.OtherTimes == 0:
		return nil, fmt.Errorf("the triggers in %s do not belong to this feed: all %d are for other UEs; if the predictor saw hashed ids, give the feed the same --id-key-file", path, c.OtherUEs)
	}
	return nil, fmt.Errorf("the triggers in %s do not belong to this feed: none came while its UE was reporting; they run from %s, and the feed from %s", path, c.Span, c.FeedSpan)
}

// Match is Load for triggers in memory.
func Match(triggers []schemas.Trigger, all corpus.Episodes) *Triggers {
	m := newMatcher(all, corpus.Window{})
	for _, trigger := range triggers {
		m.add(trigger)
	}
	return m.finish()
}

// matcher keeps only the triggers that it can place, so a large archive costs no more memory than the feed's share of it.
type matcher struct {
	Triggers
	all    corpus.Episodes
	window corpus.Window
	// episodesOf holds the indices of each UE's episodes.
	episodesOf map[string][]int
}

func newMatcher(all corpus.Episodes, window corpus.Window) *matcher {
	m := &matcher{Triggers: Triggers{ByEpisode: make([][]schemas.Trigger, len(all))}, all: all, window: window, episodesOf: map[string][]int{}}
	for i := range all {
		m.episodesOf[all[i].UE] = append(m.episodesOf[all[i].UE], i)
	}
	return m
}

func (m *matcher) add(trigger schemas.Trigger) {
	if m.all.IsEarly(trigger.UE, trigger.Time) {
		return
	}
	own := m.episodesOf[trigger.UE]
	at := sort.Search(len(own), func(i int) bool { return m.all[own[i]].Last >= trigger.Time })
	isPlaced := at < len(own) && m.all[own[at]].First() <= trigger.Time
	if isPlaced {
		// One from before the window is kept, as it may have prepared a handover inside it.
		m.ByEpisode[own[at]] = append(m.ByEpisode[own[at]], trigger)
	}
	if !m.window.Contains(trigger.Time) {
		return
	}
	m.Coverage.Span.include(trigger.Time)
	switch {
	case len(own) == 0:
		m.Coverage.OtherUEs++
	case !isPlaced:
		m.Coverage.OtherTimes++
	}
}

func (m *matcher) finish() *Triggers {
	for i, triggers := range m.ByEpisode {
		slices.SortFunc(triggers, inSendingOrder)
		m.ByEpisode[i] = slices.Compact(triggers)
		m.Coverage.Repeats += len(triggers) - len(m.ByEpisode[i])
	}
	m.Coverage.measure(m.all, m.ByEpisode, m.window)
	return &m.Triggers
}

// inSendingOrder puts a report's cancels before its prepares, as the predictor does. The other keys bring repeats together.
func inSendingOrder(a, b schemas.Trigger) int {
	return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Action, b.Action), cmp.Compare(a.Target, b.Target),
		cmp.Compare(a.Expires, b.Expires), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Serving, b.Serving))
}
