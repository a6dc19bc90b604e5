package model

import (
	"errors"
	"slices"

	"eshop/predictor/policy"
)

// Thresholds say at which log-odds the general trees reached each readiness on a typical simulated site.
type Thresholds struct {
	// Ready is in rising order, and LogOdds has a threshold for each, in each class of notice.
	Ready   []float64                       `json:"ready"`
	LogOdds [policy.NoticeClasses][]float32 `json:"log_odds"`
}

func (t *Thresholds) validate() error {
	isUneven := slices.ContainsFunc(t.LogOdds[:], func(class []float32) bool { return len(class) != len(t.Ready) })
	if len(t.Ready) == 0 || isUneven || !slices.IsSorted(t.Ready) {
		return errors.New("the model's thresholds are out of order")
	}
	return nil
}

// At interpolates one class's threshold. Beyond the table's ends, it is that of the nearest.
func (t *Thresholds) At(class int, ready float64) float32 {
	logOdds := t.LogOdds[class]
	next, _ := slices.BinarySearch(t.Ready, ready)
	if next == 0 || next == len(t.Ready) {
		return logOdds[min(next, len(t.Ready)-1)]
	}
	share := float32((ready - t.Ready[next-1]) / (t.Ready[next] - t.Ready[next-1]))
	return logOdds[next-1] + share*(logOdds[next]-logOdds[next-1])
}

// Point is the operating point for that readiness, at every rate.
func (t *Thresholds) Point(ready float64) policy.Point {
	point := policy.Point{Signal: policy.Due, Keep: -policy.UsualSlack, Targets: 2}
	for class := range point.Shifts {
		point.Shifts[class] = t.At(class, ready)
	}
	return point
}
