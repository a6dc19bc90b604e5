package sim_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/producers/sim"
	"eshop/schemas"
)

func simulate(t *testing.T, change func(*sim.Config)) *schemas.Batch {
	config := sim.Config{Scenario: sim.PaperLOS, UEs: 12, Duration: 20 * time.Second, Seed: 1, Speed: 25, HysteresisDB: 1}
	change(&config)
	simulator, err := sim.New(config)
	require.NoError(t, err)
	return fixture.Collect(t, simulator)
}

func TestAUEsDriveDependsOnTheSeedAlone(t *testing.T) {
	merged := simulate(t, func(c *sim.Config) { c.UEs = 3 })
	slices.SortStableFunc(merged.Records, func(a, b schemas.Record) int { return strings.Compare(a.UE, b.UE) })
	require.Equal(t, merged.Records, simulate(t, func(c *sim.Config) { c.UEs, c.ByUE = 4, true }).Records[:len(merged.Records)])
	require.NotEqual(t, merged.Records[0].Cells, simulate(t, func(c *sim.Config) { c.UEs, c.Seed = 1, 2 }).Records[0].Cells)
}

func TestThePapersScenario(t *testing.T) {
	for _, scenario := range []string{sim.PaperLOS, sim.PaperNLOS} {
		for _, speed := range []float64{25, 31} {
			batch := simulate(t, func(c *sim.Config) { c.Scenario, c.Speed = scenario, speed })
			require.Equal(t, 12*500, batch.Reports())
			reported, handovers := map[string]schemas.Record{}, 0
			for _, record := range batch.Records {
				switch record.Kind {
				case schemas.KindReport:
					require.Len(t, record.Cells, 3)
					require.Len(t, record.Cells[2].Beams, 12)
				case schemas.KindA3:
					reported[record.UE], handovers = record, handovers+1
				case schemas.KindHandover:
					require.Equal(t, reported[record.UE].Target, record.Target)
					require.Equal(t, 40*time.Millisecond, record.Time.Sub(reported[record.UE].Time))
				default:
				}
			}
			laps := 12 * 20 * speed / 314 // of a 50 m circle
			require.InDelta(t, 3, float64(handovers)/laps, 0.45, "%s at %v m/s", scenario, speed)
		}
	}
}

func TestHysteresisDelaysTheA3Report(t *testing.T) {
	first := func(hysteresis float32) schemas.Time {
		records := simulate(t, func(c *sim.Config) { c.UEs, c.HysteresisDB = 1, hysteresis }).Records
		return records[slices.IndexFunc(records, func(r schemas.Record) bool { return r.Kind == schemas.KindA3 })].Time
	}
	require.Less(t, first(0), first(1))
}

func TestAnInterruptedRunClosesItsUEs(t *testing.T) {
	simulator, err := sim.New(sim.Config{Scenario: sim.PaperLOS, UEs: 2, Duration: time.Hour, Speed: 25})
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var last *schemas.Batch
	require.ErrorIs(t, simulator.Produce(ctx, func(batch *schemas.Batch) error {
		last = batch
		cancel()
		return nil
	}), context.Canceled)
	require.Len(t, last.Records, 2)
	require.Equal(t, schemas.KindClose, last.Records[1].Kind)
}
