package inspect

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"eshop/processors/estimate"
	"eshop/schemas"
)

// SettingsCheck says whether the settings in force explain the feed's A3 reports.
type SettingsCheck struct {
	Handovers int  `json:"handovers"`
	Agree     bool `json:"agree"`
	// RuledOut counts the handovers that the settings can give no trigger for.
	RuledOut int `json:"ruled_out"`
	// Examples are a few pairs of cells that disagree, the worst first.
	Examples []SettingsExample `json:"examples"`
	Remedy   string            `json:"remedy,omitempty"`

	isMistimed bool
}

// SettingsExample is a pair of cells whose A3 reports suggest other settings than those in force.
type SettingsExample struct {
	Cell      string  `json:"cell"`
	Neighbour string  `json:"neighbour"`
	Given     Setting `json:"given"`
	Estimated Setting `json:"estimated"`
}

// Setting is what decides when a UE reports one neighbour.
type Setting struct {
	TimeToTriggerMS float64 `json:"time_to_trigger_ms"`
	// MarginDB is the entry margin: the offset plus the hysteresis, less the neighbour's individual offset.
	MarginDB float64 `json:"margin_db"`
}

func (s Setting) String() string {
	return fmt.Sprintf("above %.3g dB for %g ms", s.MarginDB, s.TimeToTriggerMS)
}

const remedy = "give the network's own settings with --settings FILE, or estimate them with 'eshop estimate FEED --out FILE'"

// Obstacle is one reason why the settings in force can give no trigger for a part of the feed.
type Obstacle struct {
	Cause     estimate.Cause `json:"cause"`
	Handovers int            `json:"handovers"`
	Reports   int            `json:"reports"`
	// Note has an example and the remedy.
	Note string `json:"note"`
}

func newObstacles(found []estimate.Obstacle) []Obstacle {
	obstacles := []Obstacle{}
	for _, obstacle := range found {
		text := obstacle.String()
		obstacles = append(obstacles, Obstacle{obstacle.Cause, obstacle.Handovers, obstacle.Reports, strings.ToUpper(text[:1]) + text[1:] + "."})
	}
	return obstacles
}

func newSettingsCheck(verdict *estimate.Verdict, obstacles []Obstacle) *SettingsCheck {
	check := &SettingsCheck{Examples: []SettingsExample{}}
	for _, obstacle := range obstacles {
		check.RuledOut += obstacle.Handovers
	}
	if check.RuledOut > 0 {
		check.Remedy = "mend what each of the obstacles names"
	}
	if verdict == nil && check.RuledOut == 0 {
		return nil
	}
	if verdict == nil {
		return check
	}
	check.Handovers, check.isMistimed = verdict.Handovers, !verdict.Agrees
	check.Agree = verdict.Agrees && check.RuledOut == 0
	if check.isMistimed {
		check.Remedy = remedy
	}
	for _, example := range verdict.Examples {
		check.Examples = append(check.Examples, SettingsExample{example.Cell, example.Neighbour, newSetting(example.Given), newSetting(example.Estimated)})
	}
	return check
}

func newSetting(s estimate.Setting) Setting {
	return Setting{TimeToTriggerMS: float64(s.TimeToTrigger) / float64(time.Millisecond), MarginDB: s.MarginDB}
}

// settingsSummary is for the table of findings.
func (f *Findings) settingsSummary() string {
	c := f.Settings
	switch {
	case c == nil && f.a3Reports > 0:
		return "not checked, as no A3 report's target and serving cell were measured just before"
	case c == nil && f.ignoredA3.count > 0:
		return "not checked, as they ignore the feed's A3 reports"
	case c == nil:
		return "not checked, as that takes the feed's own A3 reports"
	case c.Agree:
		return "no disagreement with " + count(c.Handovers, "A3 report")
	case c.RuledOut == 0:
		return "disagree with the A3 reports"
	}
	ruledOut := fmt.Sprintf("rule out %d of %s", c.RuledOut, count(f.Handovers, "handover"))
	if c.isMistimed {
		return "disagree with the A3 reports, and " + ruledOut
	}
	return ruledOut
}

// settingsNotes name each way in which the settings in force do not suit the feed.
func (f *Findings) settingsNotes() (notes []string) {
	for _, obstacle := range f.Obstacles {
		notes = append(notes, obstacle.Note)
	}
	return slices.Concat(notes, f.ignoredA3.notes(schemas.EventA3, schemas.EventA5), f.ignoredA5.notes(schemas.EventA5, schemas.EventA3), f.Settings.notes())
}

// notes is empty unless a time-to-trigger or an entry margin disagrees.
func (c *SettingsCheck) notes() []string {
	if c == nil || !c.isMistimed {
		return nil
	}
	note := "The settings in force disagree with the A3 reports, so labels and triggers would be mistimed."
	if len(c.Examples) > 0 {
		worst := c.Examples[0]
		note += fmt.Sprintf(" UEs in cell %q seem to report %q once its margin has been %s, where the settings say %s.", worst.Cell, worst.Neighbour, worst.Estimated, worst.Given)
	}
	return []string{note, "To mend that, " + c.Remedy + "."}
}
