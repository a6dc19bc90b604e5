// Package closedloop compares handover schemes in the simulator, on the same UEs, and times the event by speed
// and hysteresis. Of eshop it imports schemas, the producers' and predictor's packages, and score.
package closedloop

import (
	"context"
	"slices"
	"time"

	"eshop/evaluation/score"
	"eshop/predictor"
	"eshop/producers/simulator/handover"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

// earlyShare leaves a tenth of the UEs to the event, as a network must whose model is to be guarded and retrained.
const earlyShare = 0.9

// Comparison is every scheme's results on the same drives.
type Comparison struct {
	Scenario  string  `json:"scenario"`
	UEs       int     `json:"ues"`
	DurationS float64 `json:"duration_s"`
	Seed      uint64  `json:"seed"`
	// PreparationMs is the least and the most that a target takes to prepare.
	PreparationMs [2]score.Figure `json:"preparation_ms"`
	// Contexts is how many UEs a cell can be prepared for at once.
	Contexts int `json:"contexts"`
	Drive
	// TriggerMs is the time from a report to its trigger, by percentile.
	TriggerMs map[int]score.Figure        `json:"trigger_ms"`
	RuleDB    float32                     `json:"rule_db"`
	Schemes   map[handover.Scheme]Outcome `json:"schemes"`
	// Change is ESHOP's figures less legacy's.
	Change Outcome `json:"eshop_less_legacy"`
	// Fixed is legacy under each of a range of settings.
	Fixed        []Fixed      `json:"fixed_settings"`
	Optimisation Optimisation `json:"mro"`
	// HasModel is false if the rule drove the schemes eshop-conditional and early.
	HasModel bool `json:"has_model"`

	overstatesFailures bool
}

// Compare sets a drive under ESHOP beside the other schemes. The judge drives those of them that predict, and its fallback is the rule.
func Compare(ctx context.Context, simulator *sim.Simulator, eshop Drive, judge predictor.Judge) (*Comparison, error) {
	c := newComparison(simulator, eshop, judge)
	optimiser := simulator.NewOptimiser()
	var err error
	c.Optimisation, err = optimise(ctx, simulator, optimiser)
	if err != nil {
		return nil, err
	}
	// The dearest trials come first, so that the threads end together.
	trials := trialsOf(simulator, judge, handover.Early, handover.ESHOPConditional, handover.Rule, handover.Legacy, handover.Conditional, handover.Oracle)
	trials = append(trials, sim.Trial{Scheme: handover.MRO, Settings: optimiser.Records()})
	schemes := len(trials)
	for _, fixed := range c.Fixed {
		trials = append(trials, fixed.trial(simulator))
	}
	logs, err := simulator.Run(ctx, trials...)
	if err != nil {
		return nil, err
	}
	duration := simulator.Config().Duration
	c.Schemes = map[handover.Scheme]Outcome{handover.ESHOP: outcomeOf(eshop.Logs, duration)}
	for i, trial := range trials[:schemes] {
		c.Schemes[trial.Scheme] = outcomeOf(logs[i], duration)
	}
	for i := range c.Fixed {
		c.Fixed[i].Outcome = outcomeOf(logs[schemes+i], duration)
	}
	c.Change = c.Schemes[handover.ESHOP].Less(c.Schemes[handover.Legacy])
	return c, nil
}

// Outcomes drives the UEs under some schemes alone, all in process. Those cannot include MRO, which must learn first.
func Outcomes(ctx context.Context, simulator *sim.Simulator, judge predictor.Judge, schemes ...handover.Scheme) (map[handover.Scheme]Outcome, error) {
	logs, err := simulator.Run(ctx, trialsOf(simulator, judge, schemes...)...)
	if err != nil {
		return nil, err
	}
	outcomes := map[handover.Scheme]Outcome{}
	for i, scheme := range schemes {
		outcomes[scheme] = outcomeOf(logs[i], simulator.Config().Duration)
	}
	return outcomes, nil
}

// trialsOf gives each scheme that predicts a predictor of its own.
func trialsOf(simulator *sim.Simulator, judge predictor.Judge, schemes ...handover.Scheme) (trials []sim.Trial) {
	delays := &simulator.Scenario.Handover
	for _, scheme := range schemes {
		trial := sim.Trial{Scheme: scheme}
		switch scheme {
		case handover.Rule:
			rule := predictor.ByRule(judge.Fallback)
			_, rule.Preparation = delays.Preparation()
			trial.Adviser = new(Drive).advisedBy(rule, delays)
		case handover.ESHOP, handover.ESHOPConditional:
			trial.Adviser = new(Drive).advisedBy(judge, delays)
		case handover.Early:
			trial.Adviser = new(Drive).advisedBy(judge, delays)
			trial.Settings = []schemas.Record{{Kind: schemas.KindSettings, Settings: &schemas.Settings{EarlyShare: new(float32(earlyShare))}}}
		default:
		}
		trials = append(trials, trial)
	}
	return trials
}

func newComparison(simulator *sim.Simulator, eshop Drive, judge predictor.Judge) *Comparison {
	config, scene := simulator.Config(), &simulator.Scenario
	least, most := scene.Handover.Preparation()
	c := &Comparison{
		Scenario: scene.Name, UEs: config.UEs, DurationS: config.Duration.Seconds(), Seed: config.Seed, Drive: eshop,
		PreparationMs: [2]score.Figure{milliseconds(least), milliseconds(most)}, Contexts: scene.Handover.Contexts,
		TriggerMs: map[int]score.Figure{50: score.None, 99: score.None},
		RuleDB:    judge.Fallback.MarginDB(scene.Labelling().EventSettings(), most, scene.Report.Period),
		Fixed:     sweep(), overstatesFailures: scene.OverstatesFailures(), HasModel: !judge.Known.IsRule(),
	}
	delays := slices.Sorted(slices.Values(eshop.delays))
	if len(delays) > 0 {
		for percentile := range c.TriggerMs {
			c.TriggerMs[percentile] = milliseconds(delays[len(delays)*percentile/100])
		}
	}
	return c
}

func milliseconds(duration time.Duration) score.Figure {
	return score.Figure(duration) / score.Figure(time.Millisecond)
}
