package policy

import (
	"time"

	"eshop/processors/episodes"
	"eshop/schemas"
)

// The trend is not trusted further ahead than this.
const (
	trendIntervals = 100
	longestTrend   = 30 * time.Second
)

// Trend is the countdown without a model: it extrapolates the best neighbour's margin in a straight
// line. The zero value is ready. Fields are exported for snapshots.
type Trend struct {
	Serving string
	Time    schemas.Time
	Margin  float32
	Slope   float32 // dB a second, smoothed
}

// Countdown takes the next report, and returns the seconds until its margin reaches entryDB.
func (t *Trend) Countdown(report *episodes.Report, evidence Evidence, entryDB float32) float32 {
	slope := float32(0)
	if evidence.Target == "" {
		*t = Trend{}
	} else {
		if t.Serving == report.Serving {
			slope = t.Slope + ((evidence.Margin-t.Margin)/float32(report.Time.Sub(t.Time).Seconds())-t.Slope)/8
		}
		*t = Trend{report.Serving, report.Time, evidence.Margin, slope}
	}
	farthest := float32(longestTrend.Seconds())
	if report.Interval > 0 {
		farthest = min(farthest, float32(trendIntervals*report.Interval.Seconds()))
	}
	switch {
	case evidence.Target != "" && evidence.Margin >= entryDB:
		return 0
	case slope <= 0:
		return farthest
	}
	return min((entryDB-evidence.Margin)/slope, farthest)
}
