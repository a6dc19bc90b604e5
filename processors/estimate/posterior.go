package estimate

import (
	"cmp"
	"math"
	"slices"
)

// posterior is the probability of each timer and entry margin of one cell, given its evidence and the network's prior.
type posterior struct {
	joint [len(timersMS)][entryMargins]float64
	// logEvidence is the logarithm of the cell's likelihood, averaged over the prior.
	logEvidence float64
	// offsets holds the probability of each individual offset, for each of the cell's pairs.
	offsets [][len(offsetsDB)]float64
}

func (p *prior) update(cell *cellEvidence) *posterior {
	post := &posterior{offsets: make([][len(offsetsDB)]float64, len(cell.pairs))}
	// A timer's likelihood is at most that of every pair at its peak. The likeliest go first, so that most others need no work.
	var ceilings [len(timersMS)]float64
	var order [len(timersMS)]int
	for timer := range timersMS {
		order[timer] = timer
		for i := range cell.pairs {
			ceilings[timer] += cell.pairs[i].byTimer[timer].logPeak
		}
	}
	slices.SortStableFunc(order[:], func(a, b int) int { return cmp.Compare(ceilings[b], ceilings[a]) })
	var logScales [len(timersMS)]float64
	best := math.Inf(-1)
	for _, timer := range order {
		logScales[timer] = math.Inf(-1)
		if ceilings[timer] > best+negligible {
			logScales[timer] = ceilings[timer] + p.weighEntryMargins(cell, timer, &post.joint[timer])
			best = max(best, logScales[timer])
		}
	}
	var total float64
	for _, logScale := range logScales {
		total += math.Exp(logScale - best)
	}
	post.logEvidence = best + math.Log(total)
	for timer, logScale := range logScales {
		scale(post.joint[timer][:], math.Exp(logScale-post.logEvidence))
		p.addOffsets(post, cell, timer)
	}
	return post
}

// weighEntryMargins gives the probability of each of the cell's entry margins under one timer.
// It returns the logarithm of the timer's prior times its likelihood, on the scale of the pairs' curves.
func (p *prior) weighEntryMargins(cell *cellEvidence, timer int, weights *[entryMargins]float64) (logScale float64) {
	*weights, logScale = p.entryMargins, math.Log(p.timers[timer])
	for i := range cell.pairs {
		likelihood := p.overOffsets(&cell.pairs[i].byTimer[timer])
		for entryMargin := range weights {
			weights[entryMargin] *= likelihood[entryMargin]
		}
		logScale += math.Log(normalise(weights[:]))
	}
	return logScale
}

// overOffsets turns a pair's curve into one of its cell's entry margin, by averaging over the pair's individual offset.
func (p *prior) overOffsets(c *curve) (likelihood [entryMargins]float64) {
	for entryMargin := range likelihood {
		likelihood[entryMargin] = c.floor
	}
	for offset, chance := range p.offsets {
		first := c.first + offsetSteps(offset)
		for i := max(-first, 0); i < min(len(c.excess), entryMargins-first); i++ {
			likelihood[first+i] += chance * float64(c.excess[i])
		}
	}
	return likelihood
}

// addOffsets adds what one timer contributes to the probabilities of the pairs' offsets.
func (p *prior) addOffsets(post *posterior, cell *cellEvidence, timer int) {
	const unlikely = 1e-4
	for entryMargin, chance := range post.joint[timer] {
		for i := 0; chance > unlikely && i < len(cell.pairs); i++ {
			for offset, share := range p.offsetsGiven(&cell.pairs[i].byTimer[timer], entryMargin) {
				post.offsets[i][offset] += chance * share
			}
		}
	}
}

// offsetsGiven returns the probability of each of a pair's individual offsets, if its cell has that entry margin.
func (p *prior) offsetsGiven(c *curve, entryMargin int) (chances [len(offsetsDB)]float64) {
	for offset := range chances {
		chances[offset] = p.offsets[offset] * c.at(entryMargin-offsetSteps(offset))
	}
	normalise(chances[:])
	return chances
}

func (post *posterior) timers() (chances [len(timersMS)]float64) {
	for timer := range chances {
		chances[timer] = sum(post.joint[timer][:])
	}
	return chances
}

func (post *posterior) entryMargins() (chances [entryMargins]float64) {
	for timer := range post.joint {
		add(chances[:], post.joint[timer][:])
	}
	return chances
}
