package closedloop

import (
	"context"
	"fmt"
	"strings"

	"eshop/producers/simulator/handover"
	"eshop/producers/simulator/mro"
	"eshop/producers/simulator/scenario"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

const (
	// A round takes about as long as one scheme does alone.
	leastRounds, mostRounds = 2, 20
	// The offsets have settled once a round brings at most one step for this many that came before.
	settledRatio = 50
	// roundSeeds sets each round's seed far from any that a user would type.
	roundSeeds = 1 << 40
)

// Optimisation is what MRO did before it was scored.
type Optimisation struct {
	// Steps counts the changes of an offset in each round. A round has as many UEs as the comparison, but others.
	Steps     []int `json:"steps"`
	IsSettled bool  `json:"settled"`
	// Faults counts the failures and ping-pongs that it learnt from.
	Faults int `json:"faults"`
	// Offsets are the rows of a settings table that it ended with.
	Offsets []*schemas.Settings `json:"offsets"`
}

// optimise lets the optimiser learn from new UEs, round by round, until its offsets settle.
func optimise(ctx context.Context, simulator *sim.Simulator, optimiser *mro.Optimiser) (result Optimisation, err error) {
	config, scene := simulator.Config(), simulator.Scenario
	scene.SecondCarrier = scenario.SecondCarrier{} // It serves no UE, and takes time to measure.
	for len(result.Steps) < mostRounds && !result.IsSettled {
		config.Seed += roundSeeds
		round, err := simulator.With(scene, config)
		if err != nil {
			return result, err
		}
		before := optimiser.Steps
		if _, err := round.RunOne(ctx, sim.Trial{Scheme: handover.MRO, Optimiser: optimiser, IsEndless: true}); err != nil {
			return result, err
		}
		steps := optimiser.Steps - before
		result.Steps = append(result.Steps, steps)
		// A first round may show faults and yet move nothing, as a step takes several at one pair.
		result.IsSettled = steps*settledRatio <= before && len(result.Steps) >= leastRounds
	}
	result.Faults = optimiser.Faults
	for _, record := range optimiser.Records() {
		result.Offsets = append(result.Offsets, record.Settings)
	}
	return result, nil
}

// String lists the first few offsets.
func (o Optimisation) String() string {
	const listed = 3
	text := fmt.Sprintf("MRO changed the offsets of %s, on %s in %d rounds of other UEs", counted(len(o.Offsets), "pair"), counted(o.Faults, "fault"), len(o.Steps))
	if len(o.Offsets) == 0 {
		return text + ". A change takes several faults at one pair."
	}
	if !o.IsSettled {
		text += ", and had not settled yet"
	}
	var offsets []string
	for _, row := range o.Offsets[:min(len(o.Offsets), listed)] {
		offsets = append(offsets, fmt.Sprintf("%+g dB from cell %q to %q", *row.IndividualOffsetDB, row.Cell, row.Neighbour))
	}
	if len(o.Offsets) > listed {
		offsets = append(offsets, "and more, which --json lists")
	}
	return text + ". It ended with " + strings.Join(offsets, ", ") + "."
}

func counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
