// Package general trains the built-in model on eshop's own simulator, over many random sites, bands, speeds, filters,
// report periods and settings. It needs no cgo, and reads no data.
package general

import (
	"context"
	"slices"
	"time"

	"eshop/evaluation/evaluate"
	"eshop/predictor"
	"eshop/predictor/candidate"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/processors/features"
	"eshop/processors/labels"
	"eshop/schemas"
	"eshop/trainer"
	"eshop/trainer/boost"
	"eshop/trainer/corpus"
	"eshop/trainer/forest"
)

// Options size a training.
type Options struct {
	// Of the Sites, a sixth are kept from the trees, to decide when to stop and to set the thresholds.
	Sites, UEs, Trees int
	Duration          time.Duration
	// Log is told how far the work has come.
	Log func(format string, values ...any)
}

// nominalPeriod is the unit of the general model's horizons.
const nominalPeriod = 80 * time.Millisecond

// Train returns the model, set for the default preparation time.
func Train(ctx context.Context, options Options) (*model.Model, error) {
	card := newCard()
	sites, err := simulate(ctx, card, options)
	defer closeAll(sites)
	if err != nil {
		return nil, err
	}
	fitted, checked := forest.NewCases(candidate.GeneralWidth), forest.NewCases(candidate.GeneralWidth)
	var held []feed
	for i := range sites {
		to := fitted
		if sites[i].isHeld {
			to = checked
		}
		to.Append(sites[i].cases)
		sites[i].cases = nil
		held = append(held, sites[i].feeds...)
	}
	recipe := boost.Options{Loss: boost.Logistic, Trees: options.Trees, Depth: 8, Rate: 0.07, Penalty: 60, Cases: 300_000, FeatureShare: 0.5, Seed: 1}
	recipe.Progress = func(tree int, loss float64) {
		if tree%40 == 0 {
			options.Log("tree %d of %d, validation loss %.5f", tree, options.Trees, loss)
		}
	}
	trees := forest.FitGeneral(ctx, fitted, checked, recipe)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	m, err := model.NewForest(card, trees)
	if err != nil {
		return nil, err
	}
	return tune(m, held, options.Log)
}

func newCard() model.Card {
	card := model.Card{
		Preset: "general", Starter: true, Features: features.Spec{Set: features.Candidate, OnLeads: true}, Settings: schemas.PaperSettings(),
		Period: nominalPeriod, Scale: model.Scale{Mean: 3, Spread: 3, Longest: float32(labels.DefaultMaxCountdown.Seconds())},
		Preparation: policy.DefaultPreparation, Leads: []time.Duration{policy.DefaultPreparation + nominalPeriod}, Points: model.Untuned(),
	}
	for periods := time.Duration(1); periods <= 16; periods *= 2 {
		card.Horizons = append(card.Horizons, periods*nominalPeriod)
	}
	card.Forest = forest.NewCard(nil, len(card.Horizons))
	card.Forest.Thresholds.Ready = []float64{0.5, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995}
	for class := range card.Forest.Thresholds.LogOdds {
		card.Forest.Thresholds.LogOdds[class] = make([]float32, len(card.Forest.Thresholds.Ready))
	}
	return card
}

// tune sets the thresholds of each class of feeds, and calibrates the horizons over all.
func tune(m *model.Model, sites []feed, log func(string, ...any)) (*model.Model, error) {
	const enoughHandovers, calibrationRows = 50, 600
	thresholds := &m.Card.Forest.Thresholds
	var found [policy.NoticeClasses][][]float32
	pooled := new(evaluate.Recording)
	for _, s := range sites {
		own := *m
		own.Preparation = s.preparation
		pooled.Append(evaluate.Record(&own, s.Episodes.AtMost(calibrationRows)))
		if s.Episodes.Size().Handovers >= enoughHandovers {
			class := policy.NoticeClass(s.preparation, s.period)
			found[class] = append(found[class], thresholdsAt(&own, s.Episodes))
		}
	}
	for class, byFeed := range found {
		for i := range thresholds.Ready {
			thresholds.LogOdds[class][i] = typical(byFeed, i)
		}
		// A higher goal must not have a higher threshold, though other feeds decide it.
		for i := 1; i < len(thresholds.Ready); i++ {
			thresholds.LogOdds[class][i] = min(thresholds.LogOdds[class][i], thresholds.LogOdds[class][i-1])
		}
		log("class %d of notice has %d feeds, and the thresholds %v", class, len(byFeed), thresholds.LogOdds[class])
	}
	m.Points.BeatsRule, m.Points.ServesUnknown = true, true
	m.Points.Line = policy.DefaultLine(schemas.PaperEntryDB)
	return trainer.Calibrate(m, pooled)
}

// typical is the median threshold for one goal, over the feeds that can reach it. The others would miss it at any threshold,
// and would only make the rest overshoot. It is zero if there are none.
func typical(byFeed [][]float32, goal int) float32 {
	var reached []float32
	for _, logOdds := range byFeed {
		if goal < len(logOdds) {
			reached = append(reached, logOdds[goal])
		}
	}
	if len(reached) == 0 {
		return 0
	}
	slices.Sort(reached)
	return reached[(len(reached)-1)/2]
}

// thresholdsAt returns the highest threshold that reaches each readiness on one feed, up to the first that is out of reach.
func thresholdsAt(m *model.Model, all corpus.Episodes) (logOdds []float32) {
	var points []policy.Point
	for enter := float32(2); enter >= -8; enter -= 0.125 {
		points = append(points, policy.Point{Signal: policy.Due, Enter: enter, Keep: enter - policy.UsualSlack, Targets: 2})
	}
	trials := evaluate.Record(m, all).Sweep(points, func(point policy.Point) predictor.Judge {
		judge := predictor.ByOutputs(m)
		judge.Known = point
		return judge
	})
	for _, ready := range m.Card.Forest.Thresholds.Ready {
		first := slices.IndexFunc(trials, func(trial evaluate.Trial) bool { return float64(trial.Ready) >= ready })
		if first < 0 {
			break
		}
		logOdds = append(logOdds, points[first].Enter)
	}
	return logOdds
}
