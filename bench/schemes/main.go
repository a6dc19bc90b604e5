// Command schemes measures what a prediction is worth in closed loop, and prints the tables of docs/results.md.
// For each scenario and seed it draws the surroundings, trains trees on some UEs, and drives others under every scheme.
package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"eshop/evaluation/closedloop"
	"eshop/internal/cli"
	"eshop/predictor"
	"eshop/predictor/model"
	"eshop/processors/labels"
	"eshop/producers/simulator/handover"
	"eshop/producers/simulator/scenario"
	"eshop/producers/simulator/sim"
	"eshop/trainer"
	"eshop/trainer/corpus"
)

type command struct {
	cli.LogFlags
	Scenarios []string `default:"city,region" enum:"city,region" help:"Which scenarios."`
	Seeds     int      `default:"3" help:"How many seeds. Each draws the surroundings and the traffic."`
}

// experiment is one scenario's sizes. Every UE drives for a minute.
type experiment struct {
	trainingUEs, testUEs int
	// ready is the model's goal.
	ready float64
	// busyUEs is how many compete for the cells' contexts in a further run, if there is one.
	busyUEs int
}

var experiments = map[string]experiment{
	scenario.City: {trainingUEs: 1000, testUEs: 600, ready: 0.95, busyUEs: 4000},
	// A tenth of its UEs send no periodic report, and no trigger can be ready for those.
	scenario.Region: {trainingUEs: 2000, testUEs: 800, ready: 0.8},
}

const (
	driveTime, busyTime = time.Minute, 10 * time.Second
	// testSeeds is added to the seed of the training UEs.
	testSeeds = 1000
)

var busySchemes = []handover.Scheme{handover.ESHOP, handover.ESHOPConditional, handover.Rule, handover.Legacy, handover.Conditional}

// result is one seed's.
type result struct {
	*closedloop.Comparison
	busy map[handover.Scheme]closedloop.Outcome
}

func main() { os.Exit(cli.Main(&command{}, kong.Name("schemes"))) }

func (c *command) Run(ctx context.Context, log zerolog.Logger) error {
	for _, name := range c.Scenarios {
		var results []result
		for seed := 1; seed <= c.Seeds; seed++ {
			log.Info().Msgf("%s, seed %d", name, seed)
			r, err := experiments[name].run(ctx, name, seed)
			if err != nil {
				return err
			}
			results = append(results, r)
		}
		fmt.Print(tables(name, results))
	}
	return nil
}

func (e experiment) run(ctx context.Context, name string, seed int) (r result, err error) {
	scene := scenario.BuiltIn(name)
	scene.SiteSeed = seed
	training, err := sim.New(scene, sim.Config{UEs: e.trainingUEs, Duration: driveTime, Seed: uint64(seed)})
	if err != nil {
		return r, err
	}
	m, err := e.train(ctx, training)
	if err != nil {
		return r, err
	}
	judge := predictor.ByModel(m)
	test, err := training.With(training.Scenario, sim.Config{UEs: e.testUEs, Duration: driveTime, Seed: uint64(testSeeds + seed)})
	if err != nil {
		return r, err
	}
	drive, err := closedloop.Advised(ctx, test, judge)
	if err != nil {
		return r, err
	}
	r.Comparison, err = closedloop.Compare(ctx, test, drive, judge)
	if err != nil || e.busyUEs == 0 {
		return r, err
	}
	busy, err := training.With(training.Scenario, sim.Config{UEs: e.busyUEs, Duration: busyTime, Seed: uint64(testSeeds + seed)})
	if err != nil {
		return r, err
	}
	r.busy, err = closedloop.Outcomes(ctx, busy, judge, busySchemes...)
	return r, err
}

// train sets the model for the slowest preparation, and for the time that a trigger and a stored command are on their way.
func (e experiment) train(ctx context.Context, simulator *sim.Simulator) (*model.Model, error) {
	data, err := corpus.Label(ctx, simulator, labels.DefaultMaxCountdown)
	if err != nil {
		return nil, err
	}
	defer data.Close()
	delays := &simulator.Scenario.Handover
	_, slowest := delays.Preparation()
	options := trainer.Options{Preset: trainer.Trees, Ready: e.ready, Preparation: slowest + delays.Report + delays.Trigger + delays.Command, Targets: 2, Seed: 1}
	m, _, err := trainer.Train(ctx, nil, data, options, func(string, int, int, float64) {})
	return m, err
}
