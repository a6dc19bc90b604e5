package estimate

import "math"

// A UE sends its A3 report once the target's margin has stayed above the entry margin for the time-to-trigger (TS 38.331 clause 5.5.4.4).
// So a timer and an entry margin explain a report if the margin rose through the entry margin just one timer before, stayed above it,
// and had not stayed above it for that long earlier.

const (
	// strayRate is the likelihood, for each second, of a report that no setting explains, such as one after a lost measurement.
	// It keeps a single handover from ruling a setting out.
	strayRate = 0.02
	// ignoredShare allows for an earlier report that the network ignored, or that the feed lacks.
	ignoredShare = 0.05
	// logisticScale gives a logistic distribution a standard deviation of 1. Its tails suit fading better than a Gaussian's.
	logisticScale = 0.5513
	// reach is the distance, in such scales, beyond which a likelihood no longer counts beside strayRate.
	reach = 9
)

// hypothesis is what a trace shows if the timer has one length. It gives the likelihood of any entry margin.
type hypothesis struct {
	// entry is the margin when the timer began, and riseRate how fast it was then rising, in dB a second.
	entry, entryScale, riseRate float64
	// arrivalRate is the likelihood that the UE came to the cell just then. A target that is above the entry margin already starts
	// the timer at once.
	arrivalRate float64
	// held is the least margin while the timer ran, and earlier the greatest that was kept up for as long before.
	held, earlier, scale float64
}

func (m errorModel) suppose(t *trace, timer float64) hypothesis {
	// The margin crossed the entry margin at some time between the test that started the timer and the test before.
	start := -timer
	crossing := start - m.tick/2
	at := t.read(crossing)
	h := hypothesis{
		entry:      at.margin,
		entryScale: logisticScale * math.Sqrt(square(m.noiseDB)+at.marginVariance+square(at.slope*m.tick)/12),
		scale:      logisticScale * m.noiseDB,
	}
	if start < t.arrivedAfter {
		return h
	}
	// The rate of crossings is the density at the entry margin times the mean rising slope, by Rice's formula.
	slopeScale := logisticScale * math.Sqrt(2*square(m.noiseDB/at.step)+at.slopeVariance)
	h.riseRate = slopeScale * softplus(at.slope/slopeScale)
	if start <= t.arrivedBy {
		window := t.arrivedBy - t.arrivedAfter + m.tick
		h.arrivalRate = 1 / max(window, 1e-3)
		h.riseRate *= (start - t.arrivedAfter) * h.arrivalRate
	}
	// The report just after the crossing has had its say in the slope.
	h.held = t.lowest(t.firstAfter(crossing)+1, 0)
	h.earlier = t.highestHeld(timer, crossing-at.step)
	return h
}

// bounds returns the entry margins outside which the hypothesis explains nothing.
func (h *hypothesis) bounds() (least, most float64) {
	least, most = h.entry-reach*h.entryScale, min(h.entry+reach*h.entryScale, h.held+reach*h.scale)
	switch {
	case h.arrivalRate > 0:
		return math.Inf(-1), most
	case h.riseRate == 0:
		return 0, -1
	}
	return least, most
}

// support is the logarithm of how much likelier the entry margin makes the report than a stray one. It is never negative.
func (h *hypothesis) support(entryMarginDB float64) float64 {
	above := logistic((h.entry - entryMarginDB) / h.entryScale)
	began := h.riseRate*above*(1-above)/h.entryScale + h.arrivalRate*above
	lasted := logistic((h.held - entryMarginDB) / h.scale)
	wasFirst := ignoredShare + (1-ignoredShare)*logistic((entryMarginDB-h.earlier)/h.scale)
	return math.Log(1 + began*lasted*wasFirst/strayRate)
}

// saturated is the argument beyond which logistic and softplus are as good as straight.
const saturated = 14

func logistic(x float64) float64 {
	switch {
	case x > saturated:
		return 1
	case x < -saturated:
		return 0
	}
	return 1 / (1 + math.Exp(-x))
}

func softplus(x float64) float64 {
	if x > saturated {
		return x
	}
	return math.Log1p(math.Exp(x))
}
