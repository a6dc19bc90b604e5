package inspect

import (
	"fmt"
	"time"

	"eshop/processors/estimate"
)

// SettingsCheck says whether the settings in force explain the feed's A3 reports.
type SettingsCheck struct {
	Handovers int  `json:"handovers"`
	Agree     bool `json:"agree"`
	// Examples are a few pairs of cells that disagree, the worst first.
	Examples []SettingsExample `json:"examples"`
	Remedy   string            `json:"remedy,omitempty"`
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
	// MarginDB is the offset plus the hysteresis, less the neighbour's individual offset.
	MarginDB float64 `json:"margin_db"`
}

func (s Setting) String() string {
	return fmt.Sprintf("%g ms above %.3g dB", s.TimeToTriggerMS, s.MarginDB)
}

const remedy = "give the network's own settings with --settings FILE, or estimate them with 'eshop estimate FEED --out FILE'"

func newSettingsCheck(verdict *estimate.Verdict) *SettingsCheck {
	if verdict == nil {
		return nil
	}
	check := &SettingsCheck{Handovers: verdict.Handovers, Agree: verdict.Agrees, Examples: []SettingsExample{}}
	if !check.Agree {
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

// summary is for the table of findings.
func (c *SettingsCheck) summary() string {
	switch {
	case c == nil:
		return "not checked, as that takes the feed's own A3 reports"
	case c.Agree:
		return "no disagreement with " + count(c.Handovers, "A3 report")
	}
	return "disagree with the A3 reports"
}

// notes is empty unless the settings disagree.
func (c *SettingsCheck) notes() []string {
	if c == nil || c.Agree {
		return nil
	}
	note := "The settings in force disagree with the A3 reports, so labels and triggers would be mistimed."
	if len(c.Examples) > 0 {
		worst := c.Examples[0]
		note += fmt.Sprintf(" UEs in cell %q seem to report %q once its lead has been %s, where the settings say %s.", worst.Cell, worst.Neighbour, worst.Estimated, worst.Given)
	}
	return []string{note, "To mend that, " + c.Remedy + "."}
}
