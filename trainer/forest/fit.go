package forest

import (
	"cmp"
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"eshop/predictor/candidate"
	"eshop/predictor/model"
	"eshop/predictor/policy"
	"eshop/predictor/trees"
	"eshop/schemas"
	"eshop/trainer/boost"
	"eshop/trainer/corpus"
)

const (
	// mostReports bounds the training rows, whose visits are held in memory.
	mostReports = 1_500_000
	// reportCases is about how many reports the countdown is fitted to.
	reportCases = 200_000
	// validationReports bounds the rows that decide when to stop.
	validationReports = 200_000
)

// Options are the choices of one fit.
type Options struct {
	// Validation are episodes that decide when to stop. Like is an earlier fit, whose numbers of trees stand in for those.
	// With neither, the trees are few and shallow, as suits little data.
	Validation corpus.Episodes
	Like       *model.Forest
	// Trees, if set, is the most that each ensemble has.
	Trees int
	Seed  uint64
	// Progress is told of each tree of the ensemble that decides the triggers.
	Progress func(tree, trees int, validationLoss float64)
}

// Fit fits a site's own trees on top of the general model's, under a card that has the settings, period and horizons already.
func Fit(ctx context.Context, card model.Card, general *model.Model, train corpus.Episodes, options Options) (*model.Model, boost.Result, error) {
	train, validation := train.AtMost(mostReports), options.Validation.AtMost(validationReports)
	card.Forest = describe(&card, train)
	card.Forest.Thresholds = general.Card.Forest.Thresholds
	criteria, err := card.Estimated.Criteria()
	if err != nil {
		return nil, boost.Result{}, err
	}
	collect := func(all corpus.Episodes, isTraining bool) *Cases {
		c := Collector{
			Cases: NewCases(len(card.Forest.Inputs)), Card: &card, Criteria: criteria, General: &general.Forest.General,
			Random: rand.New(rand.NewPCG(options.Seed, 1)), DueShare: 1, ReportShare: reportCases / float64(train.Size().Reports), IsTraining: isTraining,
		}
		for i := 0; i < len(all) && ctx.Err() == nil; i++ {
			c.Add(&all[i])
		}
		return c.Cases
	}
	checked := make(chan *Cases, 1)
	go func() { checked <- collect(validation, false) }()
	fitted := collect(train, true)
	forest := model.Forest{General: general.Forest.General}
	forest.Places, err = fitted.learnPlaces()
	check := <-checked
	if err := cmp.Or(err, context.Cause(ctx)); err != nil {
		return nil, boost.Result{}, err
	}
	check.lookUp(forest.Places)

	recipes := siteRecipes(train.Size().Handovers, options)
	// The countdown comes first, so that an interruption leaves a whole model.
	fitted.fitCountdown(context.WithoutCancel(ctx), &forest, check, recipes)
	recipes.due.Progress = func(tree int, loss float64) { options.Progress(tree, recipes.due.Trees, loss) }
	site := boost.Fit(ctx, &fitted.due.Data, &check.due.Data, recipes.due)
	forest.Site = site.Ensemble
	m, err := model.NewForest(card, forest)
	return m, site, err
}

// FitGeneral fits the trees of the general model.
func FitGeneral(ctx context.Context, train, validation *Cases, recipe boost.Options) model.Forest {
	forest := model.Forest{Places: new(candidate.Places)}
	forest.General = boost.Fit(ctx, &train.due.Data, &validation.due.Data, recipe).Ensemble
	recipe.Trees, recipe.Depth, recipe.Progress = 64, 5, nil
	train.fitCountdown(ctx, &forest, validation, recipesAround(recipe))
	return forest
}

// recipes has one for each ensemble.
type recipes struct{ due, countdown, soon boost.Options }

// recipesAround gives the two ensembles that no trigger depends on fewer trees, which learn faster, as they run at every report.
func recipesAround(due boost.Options) recipes {
	const mostSoonTrees, mostCountdownTrees = 64, 240
	all := recipes{due, due, due}
	all.soon.Rate, all.soon.Trees = 0.15, min(due.Trees, mostSoonTrees)
	all.countdown.Rate, all.countdown.Trees = 0.1, min(due.Trees, mostCountdownTrees)
	all.countdown.Loss = boost.Squared
	return all
}

// SiteRecipe is that of the ensemble that decides a site's triggers, where validation data says when to stop.
func SiteRecipe(seed uint64) boost.Options {
	return boost.Options{Loss: boost.Logistic, Trees: 1600, Depth: 6, Rate: 0.035, Penalty: 30, Cases: 40_000, FeatureShare: 0.4, Seed: seed}
}

func siteRecipes(handovers int, options Options) recipes {
	due := SiteRecipe(options.Seed)
	if len(options.Validation) == 0 && options.Like == nil {
		// The trees grow with the evidence, which is the handovers and not the reports.
		due.Trees = int(8 * math.Sqrt(float64(handovers)))
		due.Depth = 3 + min(handovers/400, 2)
		due.Penalty = 10
	}
	due.Trees = min(cmp.Or(options.Trees, due.Trees), trees.MaxTrees)
	all := recipesAround(due)
	if like := options.Like; like != nil {
		all.due.Trees, all.countdown.Trees, all.soon.Trees = like.Site.Trees, like.Countdown.Trees, like.Soon.Trees
	}
	return all
}

func (c *Cases) fitCountdown(ctx context.Context, forest *model.Forest, validation *Cases, all recipes) {
	forest.Soon = boost.Fit(ctx, &c.soon.Data, &validation.soon.Data, all.soon).Ensemble
	forest.Countdown = boost.Fit(ctx, &c.countdown.Data, &validation.countdown.Data, all.countdown).Ensemble
}

// NewCard returns the card of a forest that takes those numbers, and whose horizons are not calibrated yet.
func NewCard(numbers []string, horizons int) *model.ForestCard {
	return &model.ForestCard{Inputs: candidate.Names(numbers), Numbers: numbers, Horizons: slices.Repeat([]model.Affine{{Scale: 1}}, horizons)}
}

// describe notes which numbers, report rates and timers the episodes have. A rate counts if one report in 200 comes at it.
func describe(card *model.Card, all corpus.Episodes) *model.ForestCard {
	numbers := map[string]int{}
	var notices [policy.NoticeClasses]int
	reports := 0
	for i := range all {
		for _, report := range all[i].Reports() {
			reports++
			if report.Interval > 0 {
				notices[policy.NoticeClass(card.Preparation, report.Interval)]++
			}
			for name := range report.Numbers {
				numbers[name]++
			}
		}
	}
	names := slices.SortedFunc(maps.Keys(numbers), func(a, b string) int { return cmp.Or(numbers[b]-numbers[a], cmp.Compare(a, b)) })
	own := NewCard(names[:min(len(names), candidate.MaxNumbers)], len(card.Horizons))
	for class, count := range notices {
		own.Notices[class] = 200*count > reports
	}
	for _, settings := range append([]schemas.EventSettings{card.Settings}, card.OtherSettings...) {
		own.Timers = append(own.Timers, settings.TimeToTrigger)
	}
	for _, settings := range card.Estimated {
		own.Timers = append(own.Timers, settings.TimeToTrigger)
	}
	slices.Sort(own.Timers)
	own.Timers = slices.Compact(own.Timers)
	return own
}
