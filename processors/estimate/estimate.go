package estimate

import (
	"cmp"
	"errors"
	"slices"
	"time"
)

// ErrNoReports means that there is nothing to estimate from.
var ErrNoReports = errors.New("the feed has no A3 report whose target and serving cell were measured just before")

// ErrRuledOut means that the feed has A3 reports, but that the settings in force leave none to estimate from. Obstacles says why.
var ErrRuledOut = errors.New("none of the feed's A3 reports can be used under the settings in force")

// Setting is what decides when a UE reports a neighbour.
type Setting struct {
	TimeToTrigger time.Duration
	// MarginDB is the entry margin, which is the offset plus the hysteresis. Only their sum shows in a report.
	MarginDB float64
}

// Certainty says how far an estimate can be trusted.
type Certainty struct {
	Handovers int
	// Confidence is the probability that the time-to-trigger is right, or for a pair its individual offset.
	Confidence float64
	// SpreadDB is the expected error of the entry margin, or for a pair of its individual offset.
	SpreadDB float64
}

// Network is the estimate for a whole feed. Its own Setting is the commonest, and its Certainty is that for a cell without handovers.
type Network struct {
	Setting
	Certainty
	// NoiseDB is how far a reported margin seems to be from the one that the UE compared.
	NoiseDB float64
	// IsBiased means that the feed has only beams' levels, and that its UEs may compare something other than the best beam.
	IsBiased bool
	Cells    []Cell // They are in order of their ids.
}

// Cell is the estimate for one serving cell.
type Cell struct {
	ID string
	Setting
	Certainty
	Pairs []Pair // They are in order of their ids.
}

// Pair is the estimate for one of a cell's targets.
type Pair struct {
	Neighbour          string
	IndividualOffsetDB float64
	Certainty
}

// Estimate returns the likeliest settings, given all that has been collected.
func (c *Collector) Estimate() (*Network, error) {
	// The noise is one number, for which a part of a large feed is enough.
	const noiseTraces, rounds = 2000, 12
	cells := c.sortedCells()
	if len(cells) == 0 {
		return nil, c.whyNoReports()
	}
	model, _ := c.likeliestFit(firstCells(cells, noiseTraces))
	f := model.fit(cells, rounds)
	network := &Network{NoiseDB: model.noiseDB, IsBiased: model.biasDB > 0}
	network.Setting, network.Certainty = choose(f.prior.timers[:], f.prior.entryMargins[:], f.prior.entryMargins[:])
	for i := range f.cells {
		network.Cells = append(network.Cells, f.prior.estimate(&f.cells[i]))
		network.Handovers += f.cells[i].handovers
	}
	slices.SortFunc(network.Cells, func(a, b Cell) int { return cmp.Compare(a.ID, b.ID) })
	return network, nil
}

func (c *Collector) whyNoReports() error {
	isRuledOut := slices.ContainsFunc(c.obstacles, func(o Obstacle) bool { return o.Handovers > 0 })
	if isRuledOut && c.a3Reports > 0 {
		return ErrRuledOut
	}
	return ErrNoReports
}

// estimate chooses the timer, then the entry margin that goes with it, and then the offsets that go with both, so that they fit together.
func (p *prior) estimate(evidence *cellEvidence) Cell {
	post := p.update(evidence)
	timers, entryMargins := post.timers(), post.entryMargins()
	timer := mode(timers[:])
	entryMargin := mode(post.joint[timer][:])
	cell := Cell{ID: evidence.id}
	cell.Setting, cell.Certainty = choose(timers[:], post.joint[timer][:], entryMargins[:])
	cell.Handovers = evidence.handovers
	for i := range evidence.pairs {
		pair, chances := &evidence.pairs[i], post.offsets[i][:]
		given := p.offsetsGiven(&pair.byTimer[timer], entryMargin)
		offset := mode(given[:])
		cell.Pairs = append(cell.Pairs, Pair{pair.neighbour, offsetsDB[offset], Certainty{
			Handovers: evidence.byTarget[pair.neighbour], Confidence: chances[offset],
			SpreadDB: spread(chances, offset, func(index int) float64 { return offsetsDB[index] }),
		}})
	}
	return cell
}

// choose takes the likeliest timer, and the entry margin that is likeliest with it. The spread is over the entry margins with any timer.
func choose(timers, entryMarginsWithTimer, entryMargins []float64) (Setting, Certainty) {
	timer, entryMargin := mode(timers), mode(entryMarginsWithTimer)
	return Setting{timerAt(timer), entryMarginAt(entryMargin)}, Certainty{Confidence: timers[timer], SpreadDB: spread(entryMargins, entryMargin, entryMarginAt)}
}
