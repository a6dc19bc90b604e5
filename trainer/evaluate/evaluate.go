package evaluate

import (
	"context"
	"fmt"
	"time"

	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/schemas"
	"eshop/trainer/corpus"
	"eshop/trainer/score"
)

// Report is a model's scores beside its baselines', on whole streams.
type Report struct {
	corpus.Size
	PreparationMs float64 `json:"preparation_ms"`
	// Goal is the readiness that the model was set for.
	Goal float64 `json:"ready_goal"`
	// Settings are the scored handovers', and ModelSettings those that the model was trained for.
	Settings      schemas.EventSettings `json:"settings"`
	ModelSettings schemas.EventSettings `json:"model_settings"`
	// TrainingFiles counts the scored files that the model's training had read.
	TrainingFiles int `json:"training_files,omitempty"`
	// Model is the model as it is served. Where that is much triggering by the rule, Network shows what its network would do.
	Model     score.Scores  `json:"model"`
	Network   *score.Scores `json:"network,omitempty"`
	BeatsRule bool          `json:"beats_rule"` // on its validation UEs
	Starter   bool          `json:"starter_model,omitempty"`
	// The baselines were tuned on the model's validation UEs.
	Rule          score.Scores    `json:"rule"`
	Extrapolation score.Scores    `json:"extrapolation"`
	RuleDB        float32         `json:"rule_db"`
	Unfit         predictor.Unfit `json:"unfit_reports"`
}

// baseline is a judge with no network, at one of the model's tuned points.
func baseline(m *model.Model, point policy.Point) predictor.Judge {
	return predictor.Judge{Fallback: point, Line: m.Points.Line, Preparation: m.Preparation, Settings: m.Settings}
}

// Run scores the model on the episodes, for targets that take that long to prepare.
func Run(ctx context.Context, m *model.Model, all corpus.Episodes, preparation time.Duration) (Report, error) {
	if event, found, err := all.Event(); err != nil {
		return Report{}, err
	} else if found && event != m.Features.Event {
		return Report{}, fmt.Errorf("the model foretells %s, but these handovers follow %s", m.Features.Event, event)
	}
	if _, _, err := all.Settings(); err != nil {
		return Report{}, err
	}
	judge, points, settings := predictor.ByModel(m), m.Points, settingsOf(m, all)
	served, network := newPlayer(judge, judge.Known, false), newPlayer(predictor.ByNetwork(m), points.Known, false)
	rule, line := newPlayer(baseline(m, points.Rule), points.Rule, true), newPlayer(baseline(m, points.LineTrigger), points.LineTrigger, false)
	players := []*player{served, network, rule, line}
	for _, p := range players {
		p.tally.Preparation = preparation
	}
	if err := playAll(ctx, m, all, players...); err != nil {
		return Report{}, err
	}
	report := Report{
		Size: all.Size(), PreparationMs: 1000 * preparation.Seconds(), BeatsRule: points.BeatsRule, Starter: m.Starter,
		Goal: m.Ready, Settings: settings, ModelSettings: m.Settings, RuleDB: judge.FallbackUnder(settings).Enter,
		Model: served.tally.Scores(), Rule: rule.tally.Scores(), Extrapolation: line.tally.Scores(), Unfit: served.out.Unfit,
	}
	if settings == m.Settings && (!report.BeatsRule || report.Unfit.Cell > report.Reports/100) {
		report.Network = new(network.tally.Scores())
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
	judge := predictor.ByModel(m)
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
	return tally.Scores(), nil
}
