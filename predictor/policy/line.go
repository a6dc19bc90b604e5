package policy

import (
	"errors"

	"eshop/schemas"
)

// Line is the countdown without a model: the best candidate's lead, extrapolated in a straight line.
type Line struct {
	// EntryDB is the margin at which A3 enters, under the settings that the line was tuned for.
	EntryDB float32 `json:"entry_db"`
	// Smoothing is about how many reports the slope is averaged over.
	Smoothing float32 `json:"smoothing"`
	// Longest is how many seconds ahead the line is trusted.
	Longest float32 `json:"longest_s"`
}

// DefaultLine is for when there is no data to tune one on.
func DefaultLine(entryDB float32) Line { return Line{EntryDB: entryDB, Smoothing: 8, Longest: 4} }

// Validate checks the line's ranges.
func (l Line) Validate() error {
	if !(l.Smoothing >= 1 && l.Longest >= 0) {
		return errors.New("the extrapolation's settings are out of range")
	}
	return nil
}

// Trend is what a Line remembers of one UE. The zero value is ready.
type Trend struct {
	Serving string
	Time    schemas.Time
	Margin  float32
	// Slope is in dB a second.
	Slope float32
}

// Countdown takes the UE's next report, and returns the seconds to T0. The line was tuned for an event that enters at tunedEntryDB.
func (l Line) Countdown(trend *Trend, seen *Observation, tunedEntryDB float32) float32 {
	if seen.Count == 0 {
		*trend = Trend{}
		return l.Longest
	}
	margin, slope := seen.Leads[0]+tunedEntryDB, float32(0)
	if trend.Serving == seen.Serving {
		slope = trend.Slope + ((margin-trend.Margin)*1e6/float32(seen.Time-trend.Time)-trend.Slope)/l.Smoothing
	}
	*trend = Trend{seen.Serving, seen.Time, margin, slope}
	switch {
	case margin >= l.EntryDB:
		return 0
	case slope*l.Longest <= l.EntryDB-margin:
		return l.Longest
	}
	return (l.EntryDB - margin) / slope
}
