package sent

import (
	"fmt"
	"slices"
	"time"

	"eshop/schemas"
	"eshop/trainer/corpus"
)

// Span runs from one time to another, and includes both.
type Span struct {
	First schemas.Time `json:"first"`
	Last  schemas.Time `json:"last"`
}

func (s *Span) include(at schemas.Time) {
	if *s == (Span{}) {
		*s = Span{at, at}
	}
	*s = Span{min(s.First, at), max(s.Last, at)}
}

func (s Span) String() string { return fmt.Sprint(s.First, " to ", s.Last) }

// Coverage says how far some triggers and a feed are of the same UEs and times.
type Coverage struct {
	// Scored counts the triggers that came while their UE was reporting, and Models counts those by who decided.
	Scored int            `json:"scored"`
	Models map[string]int `json:"by_model"`
	// Mismatched counts those of them that name a time or a serving cell which no report of their UE has.
	Mismatched int `json:"mismatched"`
	// Early counts those that ask for a handover, although the feed's settings do not allow that.
	Early int `json:"early_handovers,omitempty"`
	// These count the triggers that were left out.
	OtherUEs   int `json:"other_ues"`
	OtherTimes int `json:"other_times"`
	Repeats    int `json:"repeats"`
	// OtherFiles counts a folder's Parquet files that hold something else.
	OtherFiles int `json:"other_files"`

	Span     Span `json:"span,omitzero"`
	FeedSpan Span `json:"feed_span,omitzero"`
	// Before and After count the handovers before the first scored trigger, and after the last has expired.
	Before int `json:"handovers_before"`
	After  int `json:"handovers_after"`
	// Active runs from that first trigger to that expiry.
	Active Span `json:"active,omitzero"`
	// Pause is the time between two triggers in which the most handovers came, and InPause is their number.
	Pause   Span `json:"pause,omitzero"`
	InPause int  `json:"handovers_in_pause"`
	// SilentUEs counts the UEs that handed over and never got a trigger, and OfSilentUEs counts their handovers.
	SilentUEs   int `json:"silent_ues"`
	OfSilentUEs int `json:"handovers_of_silent_ues"`

	handovers int
	// doubled counts the prepares that follow another decider's for the same target too soon to be a renewal.
	doubled  int
	lastSent schemas.Time
}

func (c *Coverage) measure(all corpus.Episodes, byEpisode [][]schemas.Trigger, window corpus.Window) {
	var sentAt, handoversAt []schemas.Time
	handoversOf, isServed := map[string]int{}, map[string]bool{}
	c.Models = map[string]int{}
	for i := range all {
		episode, triggers := &all[i], byEpisode[i]
		c.FeedSpan.include(max(episode.First(), window.From))
		c.FeedSpan.include(episode.Last)
		for _, handover := range episode.Handovers[schemas.NextHandover(episode.Handovers, episode.ScoredFrom, ""):] {
			handoversAt = append(handoversAt, handover.A3)
			handoversOf[episode.UE]++
		}
		for _, trigger := range triggers {
			isServed[episode.UE] = true
			c.Active.include(trigger.Time)
			c.Active.include(trigger.Expires)
		}
		for len(triggers) > 0 && !window.Contains(triggers[0].Time) {
			triggers = triggers[1:]
		}
		for _, trigger := range triggers {
			sentAt = append(sentAt, trigger.Time)
			c.Models[trigger.Model]++
			if trigger.Action == schemas.HandOver {
				c.Early++
			}
		}
		c.Mismatched += mismatched(episode, triggers)
		c.doubled += doubled(triggers)
	}
	for ue, handovers := range handoversOf {
		if !isServed[ue] {
			c.SilentUEs++
			c.OfSilentUEs += handovers
		}
	}
	c.Scored, c.handovers = len(sentAt), len(handoversAt)
	if c.Scored > 0 {
		c.measureSilences(sentAt, handoversAt)
	}
}

func doubled(triggers []schemas.Trigger) (count int) {
	const tooSoon = 200 * time.Millisecond
	for i := 1; i < len(triggers); i++ {
		earlier, later := &triggers[i-1], &triggers[i]
		arePrepares := earlier.Action == schemas.Prepare && later.Action == schemas.Prepare
		isSameTarget := earlier.Target == later.Target && earlier.Serving == later.Serving
		if arePrepares && isSameTarget && earlier.Model != later.Model && later.Time.Sub(earlier.Time) < tooSoon {
			count++
		}
	}
	return count
}

// mismatched rests on a trigger having the time and the serving cell of the report that caused it.
func mismatched(episode *corpus.Episode, triggers []schemas.Trigger) (count int) {
	for row := range episode.Rows(0, episode.Count) {
		for ; len(triggers) > 0 && triggers[0].Time <= row.Time; triggers = triggers[1:] {
			if triggers[0].Time != row.Time || triggers[0].Serving != row.Serving {
				count++
			}
		}
		if len(triggers) == 0 {
			break
		}
	}
	return count
}

func (c *Coverage) measureSilences(sentAt, handoversAt []schemas.Time) {
	slices.Sort(sentAt)
	slices.Sort(handoversAt)
	c.lastSent = sentAt[len(sentAt)-1]
	earlierThan := func(at schemas.Time) int {
		count, _ := slices.BinarySearch(handoversAt, at)
		return count
	}
	c.Before, c.After = earlierThan(c.Active.First), len(handoversAt)-earlierThan(c.Active.Last+1)
	for i := 1; i < len(sentAt); i++ {
		between := earlierThan(sentAt[i]) - earlierThan(sentAt[i-1])
		if between > c.InPause && sentAt[i].Sub(sentAt[i-1]) >= leastPause {
			c.Pause, c.InPause = Span{sentAt[i-1], sentAt[i]}, between
		}
	}
}
