package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"eshop/internal/stage"
	"eshop/internal/storage"
	"eshop/internal/strictyaml"
	"eshop/producers/simulator/scenario"
	"eshop/producers/simulator/sim"
)

type scenarioFlags struct {
	Scenario string        `placeholder:"NAME|FILE" help:"paper-los (the default), paper-nlos, city, region, or a YAML file."`
	UEs      int           `name:"ues" default:"400" help:"How many UEs drive."`
	Duration time.Duration `default:"30s" help:"How long each drives."`
	Speed    *float64      `placeholder:"M/S" help:"Every UE's speed, in place of the scenario's. The paper has 25 and 31."`
	SiteSeed *uint32       `placeholder:"N" help:"Seeds the surroundings, in place of the scenario's site_seed."`
}

// orFeed calls use with the feed if there is one. Otherwise it passes the simulator, both as the source and as itself.
// See inFlags.read for rejects.
func (f scenarioFlags) orFeed(ctx context.Context, log zerolog.Logger, feed inFlags, seed uint64, rejects string, use func(stage.Source, *sim.Simulator) error) error {
	if len(feed.In) > 0 {
		return feed.read(ctx, log, rejects, func(source stage.Source) error { return use(source, nil) })
	}
	simulator, err := f.simulator(feed.eventFlags, seed, false)
	if err != nil {
		return err
	}
	return use(simulator, simulator)
}

// simulator applies the flags to the scenario.
func (f scenarioFlags) simulator(event eventFlags, seed uint64, byUE bool) (*sim.Simulator, error) {
	scene, err := f.load()
	if err != nil {
		return nil, err
	}
	if f.Speed != nil {
		if !(*f.Speed >= 0 && *f.Speed <= scenario.MaxSpeed) {
			return nil, fmt.Errorf("--speed must be from 0 to %d m/s, not %v", scenario.MaxSpeed, *f.Speed)
		}
		scene = scene.At(*f.Speed)
	}
	if f.SiteSeed != nil {
		scene.SiteSeed = int(*f.SiteSeed)
	}
	labelling := event.choices().Apply(scene.Labelling())
	if err := labelling.Validate(); err != nil {
		return nil, err
	}
	scene.Event = scenario.EventOf(labelling)
	return sim.New(scene, sim.Config{UEs: f.UEs, Duration: f.Duration, Seed: seed, ByUE: byUE})
}

func (f scenarioFlags) load() (scenario.Scenario, error) {
	text, name, err := f.read()
	if err != nil {
		return scenario.Scenario{}, err
	}
	scene, err := scenario.Parse(name, text)
	if err != nil {
		return scene, fmt.Errorf("scenario %s: %w", f.Scenario, err)
	}
	return scene, nil
}

func (f scenarioFlags) read() (text []byte, name string, err error) {
	name = strings.ToLower(cmp.Or(f.Scenario, scenario.PaperLOS))
	text, ok := scenario.Text(name)
	if ok {
		return text, name, nil
	}
	text, err = storage.ReadFile(f.Scenario, strictyaml.MaxBytes+1)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", fmt.Errorf("scenario %q is neither a file nor one of %s", f.Scenario, strings.Join(scenario.BuiltIns, ", "))
	}
	return text, strings.TrimSuffix(filepath.Base(f.Scenario), filepath.Ext(f.Scenario)), err
}
