// Package handover is the procedure between a UE and its gNB: the event report, the preparation of the
// target, the command and its execution (TS 38.300 clause 9.2.3), with failures as TR 36.839 counts them.
// It is pure, and imports schemas and events.
package handover

import (
	"time"

	"eshop/schemas"
)

// Scheme is a way of handing over. Under every scheme, an event report starts a preparation if its target has none yet.
type Scheme string

// The schemes.
const (
	// Legacy prepares on the event report alone.
	Legacy Scheme = "legacy"
	// ESHOP prepares on a predictor's triggers.
	ESHOP Scheme = "eshop"
	// Rule prepares on the threshold rule's triggers.
	Rule Scheme = "rule"
	// Conditional prepares on an earlier report, and the UE then executes by itself (clause 9.2.3.4).
	Conditional Scheme = "conditional"
	// Oracle knows the future, and prepares just in time.
	Oracle Scheme = "oracle"
	// ESHOPConditional is conditional handover whose candidates are prepared and released on a predictor's triggers.
	ESHOPConditional Scheme = "eshop-conditional"
	// MRO is legacy, with each pair's individual offset set by mobility robustness optimisation (clause 15.5.2).
	MRO Scheme = "mro"
	// Early is ESHOP, and also commands a handover on a predictor's trigger, without an event report.
	Early Scheme = "early"
)

// isConditional reports whether the UE is given each prepared target's command to keep.
func (s Scheme) isConditional() bool { return s == Conditional || s == ESHOPConditional }

// Schemes lists them in the order in which they are compared.
var Schemes = []Scheme{Legacy, ESHOP, Rule, Oracle, Conditional, ESHOPConditional, MRO, Early}

// Settings are a scenario's delays and timers. docs/scenarios.md describes each.
type Settings struct {
	IntraGNB        Steps         `yaml:"intra_gnb"`
	InterGNB        Steps         `yaml:"inter_gnb"`
	Report          time.Duration `yaml:"report" range:"0s 1s"`
	Trigger         time.Duration `yaml:"trigger" range:"0s 10s"`
	Command         time.Duration `yaml:"command" range:"0s 1s"`
	Execution       time.Duration `yaml:"execution" range:"1ms 10s"`
	Reestablishment time.Duration `yaml:"reestablishment" range:"1ms 30s"`
	PingPong        time.Duration `yaml:"ping_pong" range:"0s 1m"`
	Monitoring      Monitoring    `yaml:"monitoring"`
	Conditional     struct {
		LeadDB     float32 `yaml:"lead_db" range:"0 30"`
		Candidates int     `yaml:"candidates" range:"1 8"`
	} `yaml:"conditional"`
	// Contexts is how many UEs a cell can be prepared for at once, as each holds a random-access preamble (TS 38.321 clause 5.1.2).
	// It changes no plain feed, so it stays out of the hash in a UE's id.
	Contexts int `yaml:"contexts" range:"1 1000000" json:"-"`
}

// Steps are a preparation's, each with its least and greatest delay (the paper's Figures 7 and 8).
type Steps struct {
	Decision        [2]time.Duration `yaml:"decision" range:"0s 1s"`
	Request         [2]time.Duration `yaml:"request" range:"0s 1s"`
	Admission       [2]time.Duration `yaml:"admission" range:"0s 1s"`
	Acknowledgement [2]time.Duration `yaml:"acknowledgement" range:"0s 1s"`
}

// Total is the sum of the steps' delays. A slowness of 0 gives each its least delay, and 1 its greatest.
func (s *Steps) Total(slowness float64) (total time.Duration) {
	for _, step := range [...][2]time.Duration{s.Decision, s.Request, s.Admission, s.Acknowledgement} {
		total += step[0] + time.Duration(slowness*float64(step[1]-step[0]))
	}
	return total.Round(time.Microsecond)
}

// Preparation returns the least and the most time that a preparation takes, within a gNB or between two.
func (s *Settings) Preparation() (least, most time.Duration) {
	return min(s.IntraGNB.Total(0), s.InterGNB.Total(0)), max(s.IntraGNB.Total(1), s.InterGNB.Total(1))
}

// SetPreparation makes every preparation take that long. Only the steps' total changes a result.
func (s *Settings) SetPreparation(total time.Duration) {
	s.IntraGNB = Steps{Admission: [2]time.Duration{total, total}}
	s.InterGNB = s.IntraGNB
}

// Air is a UE's true radio conditions at the latest sample, without measurement error.
type Air interface {
	// Level returns a cell's level in dBm.
	Level(cell int) float32
	// SINR returns a cell's SINR as a linear ratio.
	SINR(cell int) float32
}

// Advice is a trigger, and when it reaches the gNB.
type Advice struct {
	schemas.Trigger
	Arrives schemas.Time
}
