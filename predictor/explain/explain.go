// Package explain plays one UE through the predictor, and shows what was seen and decided around one time.
// Of eshop it imports schemas, stage, episodes and the predictor's packages.
package explain

import (
	"context"
	"fmt"
	"math"
	"slices"

	"eshop/internal/stage"
	"eshop/predictor"
	"eshop/predictor/guard"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/processors/episodes"
	"eshop/schemas"
)

// Question asks for that many of a UE's reports on each side of a time. With no time, it asks only for the UE's handovers.
type Question struct {
	UE      string
	At      schemas.Time
	Reports int
}

// Explanation is what 'eshop explain --json' prints. docs/guard.md defines each field.
type Explanation struct {
	UE    string       `json:"ue"`
	First schemas.Time `json:"first_report"`
	Last  schemas.Time `json:"last_report"`
	// Model is the id of the model that was played, or schemas.RuleID.
	Model         string     `json:"model"`
	PreparationMs float64    `json:"preparation_ms"`
	Reports       []Report   `json:"reports"`
	Handovers     []Handover `json:"handovers"`
	// Preparations are those that were held at some time during the reports.
	Preparations []Preparation `json:"preparations"`
	// Sent is set if the triggers that were really sent are known. It has those of the reports.
	Sent *[]schemas.Trigger `json:"sent,omitempty"`
}

// Report is one of the UE's reports, and what came of it.
type Report struct {
	Time       schemas.Time `json:"time"`
	Serving    string       `json:"serving"`
	ServingDBm *float32     `json:"serving_dbm"`
	// Settings and Thresholds are in words.
	Settings   string            `json:"settings"`
	Thresholds string            `json:"thresholds"`
	TEF        float32           `json:"tef"`
	Candidates []Candidate       `json:"candidates"`
	Triggers   []schemas.Trigger `json:"triggers"`
	// EarlyChance is the model's for an early handover, where one could be sent.
	EarlyChance float64 `json:"early_chance,omitempty"`
}

// Candidate is a neighbour that could be the target.
type Candidate struct {
	Cell            string   `json:"cell"`
	DBm             *float32 `json:"dbm"`
	LeadDB          float32  `json:"lead_db"`
	OffsetDB        float32  `json:"individual_offset_db"`
	TimeToTriggerMs float64  `json:"time_to_trigger_ms"`
	// Chance is the model's that the candidate is due.
	Chance    *float64 `json:"chance"`
	DecidedBy Decider  `json:"decided_by"`
}

// Decider is who was in charge of a candidate.
type Decider string

// These are the deciders.
const (
	ByModel Decider = "model"
	ByRule  Decider = "rule"
	// ByGuard is the rule, in a place where the guard has let it take over.
	ByGuard Decider = "guard"
)

// Handover is one that the UE asked for.
type Handover struct {
	T0      schemas.Time `json:"t0"`
	Time    schemas.Time `json:"time"`
	From    string       `json:"from"`
	Target  string       `json:"target"`
	IsReady bool         `json:"ready"`
	// LeadMs is how long its target had been held. It is nil if it was not.
	LeadMs *float64 `json:"lead_ms"`
}

// Preparation is one target's time in reserve.
type Preparation struct {
	Target  string          `json:"target"`
	Began   schemas.Time    `json:"began"`
	Ended   schemas.Time    `json:"ended"`
	Outcome schemas.Outcome `json:"outcome"`
}

// Explain plays a source that holds no other UE. The decisions are the guard's, unless the source brings those itself.
func Explain(ctx context.Context, source stage.Source, judge predictor.Judge, decisions []guard.Decision, q Question) (*Explanation, error) {
	e := &Explanation{UE: q.UE, Model: schemas.RuleID, PreparationMs: 1000 * judge.Preparation.Seconds(), Reports: []Report{}, Handovers: []Handover{}}
	if judge.Model != nil {
		e.Model = judge.Model.ID
	}
	logic := predictor.NewFinalStage(judge, decisions)
	hasReports, later := false, 0
	logic.OnReport = func(report *episodes.Report, input *predictor.Input, verdict *predictor.Verdict) {
		if !hasReports {
			e.First = report.Time
		}
		hasReports, e.Last = true, report.Time
		if report.Time > q.At {
			later++
		}
		if q.At == 0 || later > q.Reports {
			return
		}
		e.Reports = append(e.Reports, describe(&judge, report, input, verdict))
		if later == 0 && len(e.Reports) > q.Reports {
			e.Reports = e.Reports[1:]
		}
	}
	logic.OnHandover = func(h episodes.Handover) {
		e.Handovers = append(e.Handovers, Handover{T0: h.T0, Time: h.A3, From: h.From, Target: h.Target})
	}
	var log policy.Log
	_, err := stage.Run(ctx, source, logic, func(output predictor.Output) error {
		log.Triggers = append(log.Triggers, output.Triggers...)
		log.Preparations = append(log.Preparations, output.Preparations...)
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case !hasReports:
		return nil, fmt.Errorf("there is no report of UE %q", q.UE)
	case q.At != 0 && (q.At < e.First || q.At > e.Last.Add(policy.Execution)):
		return nil, fmt.Errorf("the UE's reports run from %s to %s, which leaves out %s", e.First, e.Last, q.At)
	}
	e.addOutcomes(&log)
	return e, nil
}

func describe(judge *predictor.Judge, report *episodes.Report, input *predictor.Input, verdict *predictor.Verdict) Report {
	r := Report{
		Time: report.Time, Serving: report.Serving, ServingDBm: levelOf(report, report.Serving), TEF: verdict.TEF,
		Settings: fmt.Sprintf("event %s, %s", input.Event, input.Settings), Thresholds: thresholds(judge, input, verdict), Candidates: []Candidate{},
	}
	if input.EarlyConfidence > 0 {
		r.Settings += fmt.Sprintf("; this UE may be handed over early, at a chance of %g", input.EarlyConfidence)
		r.EarlyChance = verdict.EarlyChance
	}
	for rank, cell := range input.Neighbours[:input.Count] {
		c := Candidate{
			Cell: cell, DBm: levelOf(report, cell), LeadDB: input.Leads[rank], OffsetDB: report.Criteria.PairOf(cell).OffsetDB,
			TimeToTriggerMs: 1000 * input.TimesToTrigger[rank].Seconds(), DecidedBy: ByModel,
		}
		if verdict.Point.Signal == policy.Due && !verdict.IsBetweenSteps {
			c.Chance = new(model.Probability(verdict.Urgencies[rank]))
		}
		if verdict.IsCovered[rank] {
			c.DecidedBy = ByGuard
		} else if verdict.Decider == schemas.RuleID {
			c.DecidedBy = ByRule
		}
		r.Candidates = append(r.Candidates, c)
	}
	return r
}

// levelOf prefers the serving cell's carrier, as an id can be on several.
func levelOf(report *episodes.Report, id string) (dbm *float32) {
	for _, cell := range report.Cells {
		if cell.ID == id && (dbm == nil || cell.Carrier == report.Carrier) {
			dbm = new(cell.RSRP)
		}
	}
	return dbm
}

func thresholds(judge *predictor.Judge, input *predictor.Input, verdict *predictor.Verdict) string {
	point, rule := verdict.Point, judge.Fallback
	if point.IsRule() {
		rule = point
	}
	margin := rule.MarginDB(input.Settings, judge.Preparation, input.Interval)
	text := fmt.Sprintf("the rule prepares at a lead of %g dB", margin-input.Settings.EntryMargin())
	wait := input.Settings.TimeToTrigger - policy.Notice(judge.Preparation, input.Interval)
	if rule.Signal == policy.Lead && wait > 0 {
		text += fmt.Sprintf(" that has lasted %.0f ms", 10*math.Round(100*wait.Seconds()))
	}
	text += fmt.Sprintf(", and cancels %g dB lower", rule.Enter-rule.Keep)
	switch point.Signal {
	case policy.Due:
		return fmt.Sprintf("the model prepares at a chance of %.4f, and cancels below %.4f; %s", model.Probability(point.Enter), model.Probability(point.Keep), text)
	case policy.Countdown:
		return fmt.Sprintf("the model prepares at a countdown of %.3f s, and cancels above %.3f s; %s", -point.Enter, -point.Keep, text)
	default:
		return text
	}
}

// addOutcomes also drops the handovers that are not near the reports, if there are any reports.
func (e *Explanation) addOutcomes(log *policy.Log) {
	type ending struct {
		target string
		at     schemas.Time
	}
	used := map[ending]schemas.Preparation{}
	for _, p := range log.Preparations {
		if p.Outcome == schemas.Used || p.Outcome == schemas.UsedLate {
			used[ending{p.Target, p.End}] = p
		}
	}
	for i := range e.Handovers {
		h := &e.Handovers[i]
		p, wasHeld := used[ending{h.Target, h.Time}]
		if wasHeld {
			h.IsReady, h.LeadMs = p.Outcome == schemas.Used, new(float64(p.End-p.Begin)/1000)
		}
	}
	e.Preparations = []Preparation{}
	if len(e.Reports) == 0 {
		return
	}
	first, last := e.Reports[0].Time, e.Reports[len(e.Reports)-1].Time
	for _, p := range log.Preparations {
		if p.Begin <= last && p.End >= first {
			e.Preparations = append(e.Preparations, Preparation{p.Target, p.Begin, p.End, p.Outcome})
		}
	}
	for i := range e.Reports {
		e.Reports[i].Triggers = e.between(log.Triggers, e.Reports[i].Time, e.Reports[i].Time)
	}
	e.Handovers = slices.DeleteFunc(e.Handovers, func(h Handover) bool { return h.Time < first })
	next := slices.IndexFunc(e.Handovers, func(h Handover) bool { return h.Time > last })
	if next > 0 {
		e.Handovers = e.Handovers[:next]
	} else if next == 0 {
		e.Handovers = e.Handovers[:1] // With none among the reports, the next is their outcome.
	}
}

// SetSent takes the triggers that were really sent, of any UE.
func (e *Explanation) SetSent(triggers []schemas.Trigger) {
	if len(e.Reports) > 0 {
		e.Sent = new(e.between(triggers, e.Reports[0].Time, e.Reports[len(e.Reports)-1].Time))
	}
}

func (e *Explanation) between(all []schemas.Trigger, first, last schemas.Time) []schemas.Trigger {
	some := []schemas.Trigger{}
	for _, trigger := range all {
		if trigger.UE == e.UE && trigger.Time >= first && trigger.Time <= last {
			some = append(some, trigger)
		}
	}
	return some
}
