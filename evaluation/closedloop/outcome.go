package closedloop

import (
	"iter"
	"slices"
	"time"

	"eshop/evaluation/score"
	"eshop/producers/simulator/handover"
)

// Outcome is how one scheme did. docs/handover.md defines each figure.
type Outcome struct {
	// Handovers includes those that failed.
	Handovers int `json:"handovers"`

	NoWait      score.Interval `json:"no_wait_percent"`
	DelayMs     score.Interval `json:"delay_ms"`
	LostDB      score.Interval `json:"rsrp_lost_db"`
	LostOver1DB score.Interval `json:"lost_over_1db_percent"`
	// Shadowing goes both ways, so a share that lost much says little without the share that gained.
	GainedOver1DB score.Interval `json:"gained_over_1db_percent"`

	Failed       score.Interval `json:"failed_percent"`
	Interrupted  score.Interval `json:"interrupted_percent"`
	LinkFailures score.Interval `json:"link_failures_per_hour"`
	PingPongs    score.Interval `json:"ping_pong_percent"`

	// A scheme that hands over more often has smaller shares of failures for that alone, which these show up.
	// FailuresPerHour also has the links that failed outside any handover, or else never handing over would look safest.
	HandoversPerHour score.Interval `json:"handovers_per_hour"`
	FailuresPerHour  score.Interval `json:"failures_per_hour"`
	PingPongsPerHour score.Interval `json:"ping_pongs_per_hour"`
	TooLate          score.Interval `json:"too_late_per_hour"`
	TooEarly         score.Interval `json:"too_early_per_hour"`
	WrongCell        score.Interval `json:"wrong_cell_per_hour"`
	Early            score.Interval `json:"commanded_early_percent"`

	HeldMs          score.Interval `json:"held_ms"`
	Wasted          score.Interval `json:"wasted"`
	Refused         score.Interval `json:"refused_percent"`
	NetworkMessages score.Interval `json:"network_messages"`
	AirMessages     score.Interval `json:"air_messages"`

	// Losses holds the loss of each commanded handover, in dB and in order.
	Losses []float64 `json:"-"`
	ues    []sums
}

// What is summed over a UE's drive.
const (
	attempts = iota
	commands
	successes
	hours
	unwaited
	delayMs
	lostDB
	lostOver1DB
	gainedOver1DB
	failures
	interruptions
	linkFailures
	pingPongs
	heldMs
	wasted
	networkMessages
	airMessages
	requests
	refusals
	tooLate
	tooEarly
	wrongCell
	commandedEarly
	allFailures
	sumCount
)

type sums [sumCount]score.Figure

// question is a table's. A measure may answer several.
type question int

const (
	whenToPrepare question = 1 << iota
	whenToHandOver
)

// measure is a ratio of two sums.
type measure struct {
	name, format string
	answers      question
	scale        score.Figure
	part, whole  int
	field        func(*Outcome) *score.Interval
}

var measures = []measure{
	{"No wait for preparation, %", "%.1f", whenToPrepare, 100, unwaited, commands, func(o *Outcome) *score.Interval { return &o.NoWait }},
	{"Event to command, ms", "%.1f", whenToPrepare, 1, delayMs, commands, func(o *Outcome) *score.Interval { return &o.DelayMs }},
	{"RSRP lost meanwhile, dB", "%.2f", whenToPrepare, 1, lostDB, commands, func(o *Outcome) *score.Interval { return &o.LostDB }},
	{"Lost over 1 dB, %", "%.1f", whenToPrepare, 100, lostOver1DB, commands, func(o *Outcome) *score.Interval { return &o.LostOver1DB }},
	{"Gained over 1 dB, %", "%.1f", whenToPrepare, 100, gainedOver1DB, commands, func(o *Outcome) *score.Interval { return &o.GainedOver1DB }},
	{"Handover failures, %", "%.1f", whenToPrepare | whenToHandOver, 100, failures, attempts, func(o *Outcome) *score.Interval { return &o.Failed }},
	{"Failures that cut the link, %", "%.1f", whenToPrepare | whenToHandOver, 100, interruptions, attempts, func(o *Outcome) *score.Interval { return &o.Interrupted }},
	{"Radio link failures per UE-hour", "%.1f", whenToPrepare | whenToHandOver, 1, linkFailures, hours, func(o *Outcome) *score.Interval { return &o.LinkFailures }},
	{"Ping-pongs, %", "%.1f", whenToPrepare | whenToHandOver, 100, pingPongs, successes, func(o *Outcome) *score.Interval { return &o.PingPongs }},
	{"Reserved until arrival, ms per handover", "%.0f", whenToPrepare, 1, heldMs, attempts, func(o *Outcome) *score.Interval { return &o.HeldMs }},
	{"Wasted preparations per handover", "%.3f", whenToPrepare, 1, wasted, attempts, func(o *Outcome) *score.Interval { return &o.Wasted }},
	{"Preparations refused, %", "%.1f", whenToPrepare, 100, refusals, requests, func(o *Outcome) *score.Interval { return &o.Refused }},
	{"Messages between cells per handover", "%.2f", whenToPrepare, 1, networkMessages, attempts, func(o *Outcome) *score.Interval { return &o.NetworkMessages }},
	{"Messages over the air per handover", "%.2f", whenToPrepare, 1, airMessages, attempts, func(o *Outcome) *score.Interval { return &o.AirMessages }},
	{"Handovers per UE-hour", "%.0f", whenToHandOver, 1, attempts, hours, func(o *Outcome) *score.Interval { return &o.HandoversPerHour }},
	{"Failures of handover or link per UE-hour", "%.1f", whenToHandOver, 1, allFailures, hours, func(o *Outcome) *score.Interval { return &o.FailuresPerHour }},
	{"Ping-pongs per UE-hour", "%.1f", whenToHandOver, 1, pingPongs, hours, func(o *Outcome) *score.Interval { return &o.PingPongsPerHour }},
	{"Too late, per UE-hour", "%.1f", whenToHandOver, 1, tooLate, hours, func(o *Outcome) *score.Interval { return &o.TooLate }},
	{"Too early, per UE-hour", "%.1f", whenToHandOver, 1, tooEarly, hours, func(o *Outcome) *score.Interval { return &o.TooEarly }},
	{"To the wrong cell, per UE-hour", "%.1f", whenToHandOver, 1, wrongCell, hours, func(o *Outcome) *score.Interval { return &o.WrongCell }},
	{"Commanded before the event, %", "%.1f", whenToHandOver, 100, commandedEarly, attempts, func(o *Outcome) *score.Interval { return &o.Early }},
}

func outcomeOf(logs []handover.Log, duration time.Duration) (outcome Outcome) {
	outcome.ues = make([]sums, len(logs))
	for i, log := range logs {
		outcome.ues[i], outcome.Handovers = sumsOf(log, duration), outcome.Handovers+len(log.Attempts)
		for _, attempt := range log.Attempts {
			if attempt.Commanded != 0 {
				outcome.Losses = append(outcome.Losses, float64(attempt.LostDB))
			}
		}
	}
	slices.Sort(outcome.Losses)
	outcome.estimate()
	return outcome
}

// Pool gives the outcome of several runs' UEs together.
func Pool(outcomes ...Outcome) (pooled Outcome) {
	for _, outcome := range outcomes {
		pooled.Handovers += outcome.Handovers
		pooled.ues = append(pooled.ues, outcome.ues...)
	}
	pooled.estimate()
	return pooled
}

func (o *Outcome) estimate() {
	o.set(score.Estimate(o.ues, func(drawn iter.Seq[*sums]) []score.Figure {
		var total sums
		for ue := range drawn {
			total.add(ue)
		}
		return total.ratios()
	}))
}

func (o *Outcome) set(intervals []score.Interval) {
	for i, interval := range intervals {
		*measures[i].field(o) = interval
	}
}

// Less gives each figure's difference from another scheme's. Both drove the same UEs, so its
// intervals are far narrower than either's own.
func (o Outcome) Less(other Outcome) Outcome {
	pairs := make([][2]sums, len(o.ues))
	for i := range pairs {
		pairs[i] = [2]sums{o.ues[i], other.ues[i]}
	}
	difference := Outcome{Handovers: o.Handovers - other.Handovers}
	difference.set(score.Estimate(pairs, func(drawn iter.Seq[*[2]sums]) []score.Figure {
		var ours, theirs sums
		for pair := range drawn {
			ours.add(&pair[0])
			theirs.add(&pair[1])
		}
		figures := ours.ratios()
		for i, figure := range theirs.ratios() {
			figures[i] -= figure
		}
		return figures
	}))
	return difference
}

func (s *sums) add(other *sums) {
	for i := range s {
		s[i] += other[i]
	}
}

func (s *sums) ratios() (figures []score.Figure) {
	for _, measure := range measures {
		figures = append(figures, measure.scale*s[measure.part]/s[measure.whole])
	}
	return figures
}

func sumsOf(log handover.Log, duration time.Duration) sums {
	s := sums{
		attempts: score.Figure(len(log.Attempts)), hours: score.Figure(duration.Hours()), linkFailures: score.Figure(log.LinkFailures), heldMs: milliseconds(log.Held),
		wasted: score.Figure(log.Wasted), networkMessages: score.Figure(log.NetworkMessages), airMessages: score.Figure(log.AirMessages),
		requests: score.Figure(log.Preparations + log.Refusals), refusals: score.Figure(log.Refusals),
		tooLate: score.Figure(log.Faults[handover.TooLate]), tooEarly: score.Figure(log.Faults[handover.TooEarly]), wrongCell: score.Figure(log.Faults[handover.WrongCell]),
	}
	s[allFailures] = s[linkFailures]
	count := func(sum int, holds bool) {
		if holds {
			s[sum]++
		}
	}
	for _, attempt := range log.Attempts {
		completed := attempt.Failure == "" || attempt.Failure == handover.LateCommand
		count(failures, attempt.Failure != "")
		count(allFailures, attempt.Failure != "" && attempt.Failure != handover.LinkLost)
		count(successes, completed)
		count(interruptions, !completed)
		count(pingPongs, attempt.PingPong)
		count(commandedEarly, attempt.IsEarly)
		if attempt.Commanded != 0 {
			s[commands], s[delayMs], s[lostDB] = s[commands]+1, s[delayMs]+milliseconds(attempt.Commanded.Sub(attempt.Reported)), s[lostDB]+score.Figure(attempt.LostDB)
			count(unwaited, attempt.Wait == 0)
			count(lostOver1DB, attempt.LostDB > 1)
			count(gainedOver1DB, attempt.LostDB < -1)
		}
	}
	return s
}
