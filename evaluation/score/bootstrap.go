package score

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
)

const resamples = 1000

// Interval is a figure with its 95% interval.
type Interval struct {
	Value Figure `json:"value"`
	Low   Figure `json:"low"`
	High  Figure `json:"high"`
}

// Show formats a figure, or gives a dash for an undefined one.
func (f Figure) Show(format string) string {
	if !f.Defined() {
		return "-"
	}
	return fmt.Sprintf(format, f)
}

// Bounds formats the interval alone. It is empty if there is none, or if it has no width.
func (i Interval) Bounds(format string) string {
	if !i.Low.Defined() || i.Low == i.High {
		return ""
	}
	return i.Low.Show(format) + " to " + i.High.Show(format)
}

// Estimate gives some figures of the UEs, with intervals. It resamples whole UEs, because one UE's
// results are far from independent. One UE gives no interval. It is seeded, so it repeats.
func Estimate[T any](ues []T, figures func(iter.Seq[*T]) []Figure) []Interval {
	values, random := figures(each(ues)), rand.New(rand.NewPCG(1, 0))
	samples := make([][]Figure, len(values))
	drawn := func(yield func(*T) bool) {
		for i := 0; i < len(ues) && yield(&ues[random.IntN(len(ues))]); i++ {
		}
	}
	for round := 0; round < resamples && len(ues) > 1; round++ {
		for i, figure := range figures(drawn) {
			if figure.Defined() {
				samples[i] = append(samples[i], figure)
			}
		}
	}
	intervals := make([]Interval, len(values))
	for i, sample := range samples {
		// A figure that is often undefined rests on too few UEs.
		intervals[i] = (Interval{values[i], None, None})
		if len(sample) >= resamples-resamples/40 {
			slices.Sort(sample)
			intervals[i].Low, intervals[i].High = sample[len(sample)/40], sample[len(sample)-1-len(sample)/40]
		}
	}
	return intervals
}

func each[T any](values []T) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for i := 0; i < len(values) && yield(&values[i]); i++ {
		}
	}
}
