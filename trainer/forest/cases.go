// Package forest fits a model of boosted trees to labelled rows. It needs no cgo. Of eshop it imports schemas, corpus, boost,
// score, evaluate, and the processors' and predictor's packages.
package forest

import (
	"math"
	"math/rand/v2"
	"sort"
	"time"

	"eshop/evaluation/evaluate"
	"eshop/evaluation/score"
	"eshop/predictor/candidate"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/predictor/trees"
	"eshop/schemas"
	"eshop/trainer/boost"
	"eshop/trainer/corpus"
)

// soonHorizon is the index of the horizon that the ensemble Soon is trained on. The others are calibrated from it.
const soonHorizon = 2

// A place's statistics say how far the lead rose over these spans.
const (
	shortSpan = 200 * time.Millisecond
	longSpan  = 700 * time.Millisecond
)

// These are the shares of the episodes that are trained on as if the places were unknown, and as if the antennas had been moved.
const (
	hiddenShare = 0.08
	movedShare  = 0.08
)

// table is some cases, with the places that are still to be looked up for each.
type table struct {
	boost.Data
	lookups []lookup
}

type lookup struct {
	keys candidate.Keys
	fold int32
}

// Cases are what a forest's ensembles are fitted to.
type Cases struct {
	due, countdown, soon table
	visits               []visit
}

// NewCases returns no cases yet, for the general trees or for a site's model with that card.
func NewCases(width int) *Cases {
	c := new(Cases)
	c.due.Width, c.countdown.Width, c.soon.Width = width, width, width
	return c
}

// Due returns the cases of the ensemble that decides the triggers.
func (c *Cases) Due() *boost.Data { return &c.due.Data }

func (c *Cases) tables() [3]*table { return [...]*table{&c.due, &c.countdown, &c.soon} }

// Append adds other cases of the general trees.
func (c *Cases) Append(other *Cases) {
	for i, from := range other.tables() {
		for row := range from.Len() {
			c.tables()[i].Add(from.Row(row), from.Targets[row], from.Weights[row], from.Starts[row])
		}
	}
}

// Collector turns episodes into cases.
type Collector struct {
	*Cases
	Card     *model.Card
	Criteria model.CriteriaByCell
	// General is nil while the general trees themselves are being trained.
	General *trees.Ensemble
	Random  *rand.Rand
	// DueShare and ReportShare scale how many of the candidates, and of the reports, become cases.
	DueShare, ReportShare float64
	// IsTraining makes it note every visit to a place, and disturb some episodes' places.
	IsTraining bool

	observer policy.Observer
	encoder  candidate.Encoder
	ue       string
	ues      int32
	// These are of the episode in hand.
	truth   score.Truth
	keysOf  func(report *candidate.Report, rank int) candidate.Keys
	samples []candidate.Sample
	open    []openVisit
}

// openVisit is a visit whose episode has not yet shown how the lead went on.
type openVisit struct {
	sample        int
	cell, serving candidate.Hash
}

// Add takes an episode. A UE's episodes must come together.
func (c *Collector) Add(episode *corpus.Episode) {
	if episode.UE != c.ue {
		c.ue = episode.UE
		c.ues++
	}
	c.truth, c.keysOf = evaluate.TruthOf(episode), c.drawKeys()
	c.samples, c.open = c.samples[:0], c.open[:0]
	var times []schemas.Time
	for row := range episode.Rows(0, episode.Count) {
		times = append(times, row.Time)
	}
	var track candidate.Track
	var seen policy.Observation
	for row, report := range episode.Reports() {
		report.Criteria = c.Criteria.In(report.Serving, report.Criteria)
		c.observer.Reset()
		cells := c.observer.Observe(report, &seen)
		track.Add(&seen, cells, report.Criteria)
		c.samples = append(c.samples, *track.Newest())
		next := row.Time.Add(report.Interval)
		if len(c.samples) < len(times) {
			next = times[len(c.samples)]
		}
		if seen.Event == c.Card.Features.Event {
			c.addReport(row, &candidate.Report{Report: report, Seen: &seen, Track: &track, Preparation: c.Card.Preparation}, next)
		}
	}
	c.closeVisits()
}

func (c *Collector) drawKeys() func(*candidate.Report, int) candidate.Keys {
	chance := c.Random.Float64()
	switch {
	case !c.IsTraining || chance >= hiddenShare+movedShare:
		return (*candidate.Report).Keys
	case chance < hiddenShare:
		return func(*candidate.Report, int) candidate.Keys { return candidate.Keys{} }
	}
	levelDB, beams := float32(4*c.Random.NormFloat64()), c.Random.Int32N(3)-1
	return func(report *candidate.Report, rank int) candidate.Keys { return report.MovedKeys(rank, levelDB, beams) }
}

// addReport adds the cases of a report, after which the UE's next one comes at that time.
func (c *Collector) addReport(row *schemas.Row, report *candidate.Report, next schemas.Time) {
	outlook := c.truth.Outlook(row.Time, row.Serving)
	if outlook.Leaving {
		return
	}
	// A target is due if asking for it at the next report would be too late.
	deadline := next.Add(c.Card.Preparation)
	isDueKnown := outlook.Next != nil || c.truth.Last >= deadline
	for rank := range max(report.Seen.Count, 1) {
		isInReach := report.IsInReach(rank)
		predicts := rank == 0 && c.Random.Float64() < c.ReportShare
		isTarget := outlook.Next != nil && outlook.Next.Target == report.Seen.Neighbours[rank]
		isDue := isTarget && outlook.Next.A3 < deadline
		general := float32(model.Negligible)
		if isInReach || predicts {
			general = c.encode(report, rank, isInReach)
		}
		if isInReach && isDueKnown {
			c.addDue(report, rank, general, isDue)
		}
		if predicts {
			c.addCountdown(row, report, outlook)
		}
		if c.IsTraining && c.General != nil && (isInReach || rank == 0) {
			c.addVisit(row, report, rank, outcome{isTarget, isDue && isInReach, general})
		}
	}
}

// encode fills the encoder's row, all but the places, and returns the general trees' log-odds.
func (c *Collector) encode(report *candidate.Report, rank int, isInReach bool) (general float32) {
	c.encoder.Encode(report, rank)
	if c.General == nil {
		return 0
	}
	general = model.Negligible
	if isInReach {
		general = max(c.General.PredictAbove(&c.encoder.Row, 0, model.Negligible), model.Negligible)
	}
	c.encoder.AddSite(report, rank, general, c.Card.Forest.Numbers)
	return general
}

// addDue keeps few of the candidates that are plainly not due, and weighs those up to stand for the rest.
func (c *Collector) addDue(report *candidate.Report, rank int, general float32, isDue bool) {
	const leastChance = 0.02
	if general <= model.Negligible {
		return
	}
	chance := 1.0
	switch {
	case isDue:
	case c.General == nil:
		chance = min(max(math.Exp2(float64(report.Seen.Leads[rank])/2), leastChance), 0.5)
	default:
		chance = min(max(120*model.Probability(general), leastChance), 1)
	}
	if c.Random.Float64() < chance*c.DueShare {
		c.add(&c.due, report, rank, oneIf(isDue), float32(1/chance), general)
	}
}

func (c *Collector) addCountdown(row *schemas.Row, report *candidate.Report, outlook score.Outlook) {
	if row.Labelled() {
		// With no history, nothing tells a UE's speed or direction, and those errors would drown all others.
		age := min(row.Time.Sub(row.Episode).Seconds()/score.WarmUp.Seconds(), 1)
		c.add(&c.countdown, report, 0, c.Card.Scale.Output(float32(row.TEF)), float32(max(age*age*age, 0.01)), 0)
	}
	isSoon, isKnown := outlook.Within(row.Time, c.Card.Horizons[soonHorizon])
	// Most reports are far from any handover, and a part of them is enough.
	const keptShare = 0.25
	switch {
	case isKnown && isSoon:
		c.add(&c.soon, report, 0, 1, 1, 0)
	case isKnown && c.Random.Float64() < keptShare:
		c.add(&c.soon, report, 0, 0, 1/keptShare, 0)
	}
}

func (c *Collector) add(to *table, report *candidate.Report, rank int, target, weight, start float32) {
	to.Add(c.encoder.Row[:], target, weight, start)
	if c.General != nil {
		to.lookups = append(to.lookups, lookup{c.keysOf(report, rank), c.ues % folds})
	}
}

func oneIf(isTrue bool) float32 {
	if isTrue {
		return 1
	}
	return 0
}

// outcome is what became of a candidate, and what the general trees had expected.
type outcome struct {
	isTarget, isDue bool
	general         float32
}

func (c *Collector) addVisit(row *schemas.Row, report *candidate.Report, rank int, o outcome) {
	v := visit{keys: report.Keys(rank), cell: candidate.CellKey(row.Serving), ue: c.ues}
	expected := float32(model.Probability(o.general))
	v.sums[candidate.Surprise] = ratio{oneIf(o.isDue) - expected, expected * (1 - expected)}
	if row.Labelled() {
		v.sums[candidate.Taken] = ratio{oneIf(o.isTarget), 1}
		v.sums[candidate.Countdown] = ratio{float32(row.TEF), 1}
	}
	c.visits = append(c.visits, v)
	c.open = append(c.open, openVisit{len(c.samples) - 1, candidate.HashOf(report.Seen.Neighbours[rank]), candidate.HashOf(row.Serving)})
}

func (c *Collector) closeVisits() {
	visits := c.visits[len(c.visits)-len(c.open):]
	for i, open := range c.open {
		visits[i].sums[candidate.ShortRise] = c.rise(open, shortSpan)
		visits[i].sums[candidate.LongRise] = c.rise(open, longSpan)
	}
}

// rise is by how much the candidate gained on the serving cell over about that span, whichever of them then served the UE.
func (c *Collector) rise(open openVisit, span time.Duration) ratio {
	now, later := &c.samples[open.sample], c.samples[open.sample+1:]
	index := sort.Search(len(later), func(i int) bool { return later[i].Time.Sub(now.Time) >= span })
	if index == len(later) {
		return ratio{}
	}
	return ratio{later[index].Margin(open.cell, open.serving) - now.Margin(open.cell, open.serving), 1}
}
