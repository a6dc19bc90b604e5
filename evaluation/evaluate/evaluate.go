package evaluate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"eshop/evaluation/score"
	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/schemas"
	"eshop/trainer/corpus"
)

// Report is a model's scores beside its baselines', on whole streams.
type Report struct {
	corpus.Size
	PreparationMs float64 `json:"preparation_ms"`
	// CostRatio repeats the model's, as the one figure that prices it.
	CostRatio score.Figure `json:"cost_ratio"`
	// Goal is the readiness that the model was set for.
	Goal float64 `json:"ready_goal"`
	// Settings are the commonest in the scored reports, and ModelSettings in those that the model was trained on.
	Settings      schemas.EventSettings `json:"settings"`
	ModelSettings schemas.EventSettings `json:"model_settings"`
	// TrainingFiles counts the scored files that the model's training had read.
	TrainingFiles int `json:"training_files,omitempty"`
	// Model scores the model as it is served. Where the rule does much of that triggering, Network shows what the model's own outputs
	// would do.
	Model   score.Scores  `json:"model"`
	Network *score.Scores `json:"network,omitempty"`
	// BeatsRule means that the model beat the rule on its validation UEs.
	BeatsRule bool `json:"beats_rule"`
	// ServesUnknown means that the general trees trigger where the model was not trained, and not the rule.
	ServesUnknown bool `json:"serves_unknown,omitempty"`
	Starter       bool `json:"starter_model,omitempty"`
	// The baselines were tuned on the model's validation UEs.
	Rule          score.Scores `json:"rule"`
	Extrapolation score.Scores `json:"extrapolation"`
	// PlainRule knows no settings. RuleDB is the rule's lead as a margin under Settings.
	PlainRule   score.Scores    `json:"plain_rule"`
	RuleDB      float32         `json:"rule_db"`
	PlainRuleDB float32         `json:"plain_rule_db"`
	Unfit       predictor.Unfit `json:"unfit_reports"`
}

// IsUnderOtherSettings reports whether most reports came under settings that the model was not trained for.
func (r Report) IsUnderOtherSettings() bool { return 2*r.Unfit.Settings > r.Reports }

// baseline is a judge with no model, at one of the model's tuned points.
func baseline(m *model.Model, point policy.Point) predictor.Judge {
	return predictor.Judge{Fallback: point, Line: m.Points.Line, Preparation: m.Preparation, Settings: m.Settings}
}

// withBaselinesFor stands in for tuning where there was none. The general model has met no feed, so its period, its usual lead
// times and its extrapolation follow from the episodes' report period. None of those changes the model's own triggers.
func withBaselinesFor(m *model.Model, all corpus.Episodes) *model.Model {
	if !m.Starter || m.Forest == nil {
		return m
	}
	own := *m
	own.Period = cmp.Or(all.Period(), m.Period)
	notice, points := policy.Notice(own.Preparation, own.Period), &own.Points
	points.LineTrigger = policy.Point{Signal: policy.Extrapolation, Enter: -float32(notice.Seconds()), Keep: -2 * float32(notice.Seconds()), Targets: 1}
	for _, point := range []*policy.Point{&points.Known, &points.Unknown, &points.Rule, &points.PlainRule, &points.LineTrigger} {
		point.Lead = notice + own.Period/2
	}
	return &own
}

// Run scores the model on the episodes, for targets that take that long to prepare.
func Run(ctx context.Context, m *model.Model, all corpus.Episodes, preparation time.Duration) (Report, error) {
	events := all.Events()
	if len(events) > 0 && !slices.Contains(events, m.Features.Event) {
		return Report{}, fmt.Errorf("the model foretells %s, but these handovers follow %s", m.Features.Event, events[0])
	}
	m = withBaselinesFor(m, all)
	judge, points := predictor.ByModel(m), m.Points
	settings := append(all.Settings(m.Features.Event), m.Settings)[0]
	if !m.Features.OnLeads && !m.FitsSettings(settings) {
		judge.Fallback = policy.DefaultRule() // That is the rule which then triggers in its place.
		judge.Fallback.Lead = points.Rule.Lead
	}
	plainPoint := cmp.Or(points.PlainRule, points.Rule)
	served, network := newPlayer(judge, judge.Known, false), newPlayer(predictor.ByOutputs(m), points.Known, false)
	rule, plain := newPlayer(baseline(m, judge.Fallback), judge.Fallback, true), newPlayer(baseline(m, plainPoint), plainPoint, true)
	line := newPlayer(baseline(m, points.LineTrigger), points.LineTrigger, false)
	players := []*player{served, network, rule, plain, line}
	for _, p := range players {
		p.tally.Preparation = preparation
	}
	plainRules := frontierPlayers(all, preparation)
	if err := playAll(ctx, m, all, append(players, plainRules...)...); err != nil {
		return Report{}, err
	}
	frontier := frontierOf(plainRules)
	report := Report{
		Size: all.Size(), PreparationMs: 1000 * preparation.Seconds(), BeatsRule: points.BeatsRule, Starter: m.Starter, ServesUnknown: points.ServesUnknown,
		Goal: m.Ready, Settings: settings, ModelSettings: m.Settings,
		RuleDB: judge.Fallback.MarginDB(settings, m.Preparation, m.Period), PlainRule: plain.tally.Scores(frontier), PlainRuleDB: plainPoint.Enter,
		Model: served.tally.Scores(frontier), Rule: rule.tally.Scores(frontier), Extrapolation: line.tally.Scores(frontier), Unfit: served.out.Unfit,
	}
	report.CostRatio = report.Model.CostRatio
	if !report.IsUnderOtherSettings() && (!report.BeatsRule || !report.ServesUnknown && report.Unfit.Cell > report.Reports/100) {
		report.Network = new(network.tally.Scores(frontier))
	}
	return report, nil
}

// Served scores what a predictor really made of the episodes' reports, each UE's in time order.
func Served(m *model.Model, all corpus.Episodes, output predictor.Output, preparation time.Duration) (score.Scores, error) {
	predictions, triggers := map[string][]schemas.Prediction{}, map[string][]schemas.Trigger{}
	for _, prediction := range output.Predictions {
		predictions[prediction.UE] = append(predictions[prediction.UE], prediction)
	}
	for _, trigger := range output.Triggers {
		triggers[trigger.UE] = append(triggers[trigger.UE], trigger)
	}
	judge := predictor.ByModel(withBaselinesFor(m, all))
	tally := newTally(judge, judge.Known)
	tally.Preparation = preparation
	for i := range all {
		episode := &all[i]
		tally.Begin(TruthOf(episode))
		for row := range episode.Rows(0, episode.Count) {
			rest := predictions[row.UE]
			if len(rest) == 0 || rest[0].Time != row.Time {
				return score.Scores{}, fmt.Errorf("UE %q does not have one prediction for each report", row.UE)
			}
			tally.Prediction(row, &rest[0])
			predictions[row.UE] = rest[1:]
		}
		rest, count := triggers[episode.UE], 0
		for count < len(rest) && rest[count].Time <= episode.Last {
			count++
		}
		tally.Triggers(rest[:count])
		triggers[episode.UE] = rest[count:]
	}
	plainRules := frontierPlayers(all, preparation)
	err := playAll(context.Background(), nil, all, plainRules...)
	return tally.Scores(frontierOf(plainRules)), err
}
