package estimate

import (
	"cmp"
	"math"
	"slices"
)

// Settings disagree with some reports if estimated ones make those likelier by both of these, as logarithms.
const (
	// decisiveGain is far beyond what chance gives the worst of many thousands of cells.
	decisiveGain = 20
	// materialGain is for each report. Without it, the slightest flaw of the error model would condemn any large feed.
	materialGain = 0.2
)

// Verdict says whether the settings that were in force explain a feed's A3 reports.
type Verdict struct {
	// Handovers counts the A3 reports that could be used.
	Handovers int
	Agrees    bool
	// Examples are a few pairs of cells that disagree, the worst first.
	Examples []Mismatch
}

// Mismatch is a pair of cells whose A3 reports suggest another setting than the one in force.
// Both entry margins are the pair's own, after its individual offset.
type Mismatch struct {
	Cell, Neighbour  string
	Given, Estimated Setting
	gain             float64
}

// Check compares the settings that were in force with estimated ones. It is nil if nothing has been collected.
// It estimates only the cells that fit worst, so its cost hardly grows with the feed.
func (c *Collector) Check() *Verdict {
	const checkedTraces, mostExamples = 600, 5
	cells := c.sortedCells()
	if len(cells) == 0 {
		return nil
	}
	verdict := &Verdict{Agrees: true}
	for _, cell := range cells {
		verdict.Handovers += cell.handovers
	}
	suspects := firstCells(c.roundingModel().worstFirst(cells), checkedTraces)
	model, f := c.likeliestFit(suspects)
	givenModel := c.modelOfGiven(suspects, model)
	var totalGain, totalTraces float64
	for i, cell := range suspects {
		// The evidence is an average over all settings, so a cell gains nothing merely by being fitted.
		gain := f.prior.update(&f.cells[i]).logEvidence - givenModel.givenSupport(cell)
		traces := model.independentTraces(cell)
		totalGain += gain
		totalTraces += traces
		verdict.Agrees = verdict.Agrees && !isDecisive(gain, traces)
		if gain > materialGain*traces {
			verdict.Examples = append(verdict.Examples, model.mismatches(cell, f.prior.estimate(&f.cells[i]))...)
		}
	}
	if verdict.Agrees && !isDecisive(totalGain, totalTraces) {
		return &Verdict{Handovers: verdict.Handovers, Agrees: true}
	}
	slices.SortStableFunc(verdict.Examples, func(a, b Mismatch) int { return cmp.Compare(b.gain, a.gain) })
	return &Verdict{Handovers: verdict.Handovers, Examples: verdict.Examples[:min(len(verdict.Examples), mostExamples)]}
}

// modelOfGiven gives the settings in force the noise that suits them best, as the estimate has. Otherwise noise
// that an estimate can absorb, in cells with one or two handovers, would be taken for wrong settings.
func (c *Collector) modelOfGiven(cells []*cellSample, model errorModel) errorModel {
	if model.biasDB > 0 { // The bias gives them the benefit of the doubt already.
		return model
	}
	return c.likeliestModel(func(tried errorModel) (support float64) {
		for _, cell := range cells {
			support += tried.givenSupport(cell)
		}
		return support
	})
}

func isDecisive(gain, traces float64) bool {
	return gain > max(decisiveGain, materialGain*traces)
}

func (m errorModel) supportOf(t *trace, setting Setting) float64 {
	h := m.suppose(t, setting.TimeToTrigger.Seconds())
	return h.support(setting.MarginDB)
}

// givenSupport is that of the cell's traces for the settings that were in force.
func (m errorModel) givenSupport(cell *cellSample) (total float64) {
	biases := m.biases()
	for _, traces := range cell.byPair() {
		total += overBias(biases, func(steps int) (support float64) {
			for _, t := range traces {
				support += m.supportOf(t, Setting{t.given.TimeToTrigger, t.given.MarginDB + stepDB*float64(steps)})
			}
			return m.weight(len(traces)) * support
		})
	}
	return total
}

// independentTraces is how many independent ones the cell's traces are worth.
func (m errorModel) independentTraces(cell *cellSample) (total float64) {
	for _, traces := range cell.byPair() {
		total += m.weight(len(traces)) * float64(len(traces))
	}
	return total
}

// worstFirst sorts cells by how many standard errors their support for the given settings lies below the feed's mean.
func (m errorModel) worstFirst(cells []*cellSample) []*cellSample {
	supports := map[*cellSample]float64{}
	var total, traces float64
	for _, cell := range cells {
		supports[cell] = m.givenSupport(cell)
		total += supports[cell]
		traces += float64(len(cell.traces))
	}
	score := func(cell *cellSample) float64 {
		count := float64(len(cell.traces))
		return (supports[cell] - count*total/traces) / math.Sqrt(count)
	}
	slices.SortStableFunc(cells, func(a, b *cellSample) int { return cmp.Compare(score(a), score(b)) })
	return cells
}

// mismatches returns the cell's pairs that the estimate explains better. Where the settings in force vary, each names those that fit worst.
func (m errorModel) mismatches(cell *cellSample, estimate Cell) (all []Mismatch) {
	for _, pair := range estimate.Pairs {
		mismatch := Mismatch{Cell: cell.id, Neighbour: pair.Neighbour, Estimated: Setting{estimate.TimeToTrigger, estimate.MarginDB - pair.IndividualOffsetDB}}
		var worst float64
		for i := range cell.traces {
			t := &cell.traces[i]
			if t.target != pair.Neighbour {
				continue
			}
			gain := m.supportOf(t, mismatch.Estimated) - m.supportOf(t, t.given)
			mismatch.gain += gain
			if gain > worst {
				worst, mismatch.Given = gain, t.given
			}
		}
		if mismatch.gain > 0 {
			all = append(all, mismatch)
		}
	}
	return all
}
