package general

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"eshop/predictor/candidate"
	"eshop/predictor/model"
	"eshop/processors/labels"
	"eshop/producers/simulator/scenario"
	"eshop/producers/simulator/sim"
	"eshop/trainer/corpus"
	"eshop/trainer/forest"
)

// feed is a site's labelled drives at one report period, and the preparation time that its thresholds are found for.
type feed struct {
	*corpus.Corpus
	period, preparation time.Duration
}

// site is what one random scenario gives.
type site struct {
	cases *forest.Cases
	// A held site is kept from the trees. Only such a site keeps its feeds.
	isHeld bool
	feeds  []feed
}

func closeAll(sites []site) {
	for _, s := range sites {
		for _, f := range s.feeds {
			f.Close()
		}
	}
}

func simulate(ctx context.Context, card model.Card, options Options) ([]site, error) {
	const heldEvery = 6
	sites := make([]site, options.Sites)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for number := range sites {
		group.Go(func() error {
			if number%100 == 0 {
				options.Log("simulating site %d of %d", number+1, len(sites))
			}
			s := &sites[number]
			s.isHeld, s.cases = number%heldEvery == 0, forest.NewCases(candidate.GeneralWidth)
			return s.simulate(ctx, number, card, options)
		})
	}
	return sites, group.Wait()
}

func (s *site) simulate(ctx context.Context, number int, card model.Card, options Options) error {
	d := drawer{rand.New(rand.NewPCG(uint64(number), 0))}
	scene, err := scenario.Parse(fmt.Sprint("site ", number), []byte(d.scenario(number)))
	if err != nil {
		return err
	}
	simulator, err := sim.New(scene, sim.Config{UEs: options.UEs, Duration: options.Duration, Seed: uint64(number), ByUE: true})
	if err != nil {
		return err
	}
	drives, err := corpus.Label(ctx, untold{simulator}, labels.DefaultMaxCountdown)
	if err != nil {
		return err
	}
	defer drives.Close()
	for _, stride := range d.strides() {
		thinned, err := d.logging(stride).apply(drives.Episodes, d)
		if err != nil {
			return err
		}
		s.collect(card, thinned.Episodes, d)
		err = cmp.Or(drives.Err(), thinned.Err())
		if err != nil || !s.isHeld {
			thinned.Close()
		} else {
			s.feeds = append(s.feeds, feed{thinned, time.Duration(stride) * simulatedPeriod, d.preparation()})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// collect bounds what one feed adds, so that those whose UEs hand over all the time do not drown the rest.
func (s *site) collect(card model.Card, all corpus.Episodes, d drawer) {
	const mostHandovers, reports = 160, 120
	size := all.Size()
	collector := forest.Collector{
		Cases: s.cases, Card: &card, Random: d.Rand,
		DueShare: min(mostHandovers/float64(size.Handovers), 1), ReportShare: reports / float64(size.Reports),
	}
	for i := range all {
		card.Preparation = d.preparation()
		collector.Add(&all[i])
	}
}
