package estimate

import (
	"math"
	"sort"
)

// trace is the target's margin, which is how far it is above the serving cell, at the reports around one A3 report. Times are
// seconds from that report.
type trace struct {
	target string
	points []point // There are at least two, in order of time.
	// The UE came to the serving cell between these two times.
	arrivedAfter, arrivedBy float64
	// given is what the settings in force say of the pair.
	given Setting
}

type point struct{ time, margin float32 }

// reading is the margin at one instant, with the doubt that comes of there being no report at that instant.
type reading struct {
	margin, marginVariance float64
	slope, slopeVariance   float64 // The slope is in dB a second.
	// step is the time between the two reports that the slope comes from.
	step float64
}

// firstAfter returns the index of the first point that is later than that time, or their number.
func (t *trace) firstAfter(at float64) int {
	return sort.Search(len(t.points), func(i int) bool { return float64(t.points[i].time) > at })
}

// segment returns the slope and the length of the line that ends at point i.
func (t *trace) segment(i int) (slope, step float64) {
	step = max(float64(t.points[i].time-t.points[i-1].time), 1e-6)
	return float64(t.points[i].margin-t.points[i-1].margin) / step, step
}

// read interpolates. The more the trace bends at the two nearest reports, the less the line between them is trusted.
func (t *trace) read(at float64) reading {
	next := t.firstAfter(at)
	switch next {
	case 0:
		return t.extrapolate(at, t.points[0], 1)
	case len(t.points):
		return t.extrapolate(at, t.points[next-1], next-1)
	}
	slope, step := t.segment(next)
	// bend is the mean square of the changes of slope.
	var bend float64
	for _, other := range [...]int{next - 1, next + 1} {
		if other >= 1 && other < len(t.points) {
			otherSlope, _ := t.segment(other)
			bend += square(otherSlope-slope) / 2
		}
	}
	since := at - float64(t.points[next-1].time)
	// Half-way, the doubt is a quarter of the bend over one step. That is between a parabola's eighth and a random walk's third.
	return reading{
		margin: float64(t.points[next-1].margin) + slope*since, marginVariance: bend * since * (step - since) / 4,
		slope: slope, slopeVariance: bend / 4, step: step,
	}
}

// extrapolate holds the nearest margin, from which the truth may have moved as fast as it did over the nearest segment.
func (t *trace) extrapolate(at float64, nearest point, segment int) reading {
	slope, step := t.segment(segment)
	speed := square(slope) + square(1/step) // A level in whole dB can hide a change of 1 dB.
	return reading{margin: float64(nearest.margin), marginVariance: speed * square(at-float64(nearest.time)), slopeVariance: speed, step: step}
}

// lowest returns the least margin from point first until the end, which is plus infinity if that point is later.
func (t *trace) lowest(first int, end float64) float64 {
	least := math.Inf(1)
	for i := first; i < len(t.points) && float64(t.points[i].time) <= end; i++ {
		least = min(least, float64(t.points[i].margin))
	}
	return least
}

// highestHeld returns the greatest margin that was kept up for the duration, in this cell and before the end.
// It is minus infinity if there was no time for that.
func (t *trace) highestHeld(duration, end float64) float64 {
	highest := math.Inf(-1)
	for i, p := range t.points {
		start := float64(p.time)
		if start < t.arrivedBy || start+duration > end || float64(p.margin) <= highest {
			continue
		}
		held := t.lowest(i, start+duration)
		if held > highest {
			highest = max(highest, min(held, t.read(start+duration).margin))
		}
	}
	return highest
}

func square(x float64) float64 { return x * x }
