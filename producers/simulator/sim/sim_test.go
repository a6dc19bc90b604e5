package sim_test

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"eshop/internal/fixture"
	"eshop/producers/simulator/handover"
	"eshop/producers/simulator/scenario"
	"eshop/producers/simulator/sim"
	"eshop/schemas"
)

func simulate(t *testing.T, file string, config sim.Config) []schemas.Record {
	return fixture.Collect(t, fixture.Simulator(t, file, config)).Records
}

func ofKind(records []schemas.Record, kind schemas.Kind) []schemas.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r schemas.Record) bool { return r.Kind != kind })
}

func TestOneSeedGivesTheSameRecordsAtAnyThreadCount(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for file, ues := range map[string]int{"base: paper-nlos": 700, "base: city": 100} {
		var want []schemas.Record
		for _, threads := range []int{1, 2, 5} {
			runtime.GOMAXPROCS(threads)
			got := simulate(t, file, sim.Config{UEs: ues, Duration: time.Second, Seed: 1})
			if want == nil {
				want = got
			}
			require.True(t, reflect.DeepEqual(want, got), "%s on %d threads", file, threads)
		}
	}
}

func TestAUEsDriveDependsOnTheSeedsAlone(t *testing.T) {
	const los = "base: paper-los"
	merged := simulate(t, los, sim.Config{UEs: 3, Duration: 25 * time.Second, Seed: 1})
	slices.SortStableFunc(merged, func(a, b schemas.Record) int { return strings.Compare(a.UE, b.UE) })
	require.Equal(t, merged, simulate(t, los, sim.Config{UEs: 4, Duration: 25 * time.Second, Seed: 1, ByUE: true})[:len(merged)])

	one := sim.Config{UEs: 1, Duration: time.Second, Seed: 1}
	elsewhere := simulate(t, "site_seed: 2", one)[0]
	require.NotEqual(t, merged[0].Cells, elsewhere.Cells)
	require.NotEqual(t, merged[0].UE, elsewhere.UE)
	require.Equal(t, fixture.Simulator(t, los, one).Track(0, 9), fixture.Simulator(t, "site_seed: 2", one).Track(0, 9), "the site's seed leaves the traffic alone")
	other := one
	other.Seed = 2
	require.NotEqual(t, merged[0].Cells, simulate(t, los, other)[0].Cells)
	require.Equal(t, fixture.Simulator(t, los, one).Radio.Survey(9, 50, 0), fixture.Simulator(t, los, other).Radio.Survey(9, 50, 0), "and the traffic's the site")
}

func TestThePapersScenario(t *testing.T) {
	for _, name := range []string{scenario.PaperLOS, scenario.PaperNLOS} {
		for _, speed := range []float64{25, 31} {
			file := fmt.Sprintf("{base: %s, routes: [{circle: {radius: [40, 60]}, speed: %v}]}", name, speed)
			records := simulate(t, file, sim.Config{UEs: 40, Duration: 20 * time.Second, Seed: 1})
			require.Len(t, ofKind(records, schemas.KindReport), 40*500)
			reported := map[string]schemas.Record{}
			for _, record := range records {
				switch record.Kind {
				case schemas.KindReport:
					require.True(t, len(record.Cells) == 3 && len(record.Cells[2].Beams) == 12)
				case schemas.KindA3:
					reported[record.UE] = record
				case schemas.KindHandover:
					require.Equal(t, reported[record.UE].Target, record.Target)
					require.InDelta(t, 2+25+2+40, record.Time.Sub(reported[record.UE].Time).Milliseconds(), 10)
				default:
				}
			}
			every := 40 * 20 / float64(len(ofKind(records, schemas.KindA3)))
			require.True(t, every >= 3 && every <= 4.6, "%s: every %v s", file, every)
			require.InDelta(t, 3, 2*math.Pi*50/speed/every, 0.25, "handovers a lap")
		}
	}
}

func TestSettingsMoveTheEvent(t *testing.T) {
	first := func(file string) schemas.Record {
		records := simulate(t, file, sim.Config{UEs: 1, Duration: 20 * time.Second, Seed: 1})
		return records[slices.IndexFunc(records, func(r schemas.Record) bool { return r.Target != "" })]
	}
	usual := first("base: paper-los")
	require.Less(t, first("event: {hysteresis_db: 0}").Time, usual.Time)
	require.Less(t, first("measurement: {filter_coefficient: 1}").Time, usual.Time)
	require.Equal(t, usual.Time.Add(24*time.Millisecond), first("event: {time_to_trigger: 64ms}").Time, "between two bursts")
	favoured := fmt.Sprintf("{id: %s, bearing: ", usual.Target)
	sites := strings.Replace("sites: [{x: 0, y: 0, cells: [{id: 1, bearing: 0}, {id: 2, bearing: 120}, {id: 3, bearing: 240}]}]", favoured, "{offset_db: -4, "+favoured[1:], 1)
	require.Greater(t, first(sites).Time, usual.Time)

	a5 := first("event: {kind: a5, threshold1_dbm: -88, threshold2_dbm: -85}")
	require.Equal(t, schemas.KindA5, a5.Kind)
}

func TestTheLabellersMachineFindsTheSimulatorsA5Events(t *testing.T) {
	const file = "{report: {period: 10ms, cell_quality: true}, event: {kind: a5, threshold1_dbm: -88, threshold2_dbm: -85}}"
	batch := fixture.Collect(t, fixture.Simulator(t, file, sim.Config{UEs: 10, Duration: 20 * time.Second}))
	reported := fixture.Corpus(t, batch).Episodes
	require.Greater(t, reported.Size().Handovers, 20)
	batch.Labelling.Source = schemas.FromMachine
	batch.Labelling.Event.Threshold2-- // a level is above a whole number where, rounded down, it is above the one before
	for i, found := range fixture.Corpus(t, batch).Episodes {
		require.Len(t, found.Handovers, len(reported[i].Handovers))
		for j, want := range reported[i].Handovers {
			want.Event = batch.Labelling.Event
			require.Equal(t, want, found.Handovers[j])
		}
	}
}

func TestTheCity(t *testing.T) {
	simulator := fixture.Simulator(t, "base: city", sim.Config{UEs: 20, Duration: 20 * time.Second, Seed: 1})
	heard, served := map[string]bool{}, map[string]bool{}
	for _, report := range ofKind(fixture.Collect(t, simulator).Records, schemas.KindReport) {
		require.True(t, len(report.Cells) == 5 && len(report.Cells[4].Beams) == 4)
		require.True(t, slices.ContainsFunc(report.Cells, func(c schemas.Cell) bool { return c.ID == report.Serving }))
		heard[report.Cells[4].ID], served[report.Serving] = true, true
	}
	require.Greater(t, min(len(heard), len(served)), 10)
	for ue := range 20 {
		for _, at := range simulator.Track(ue, 200) {
			offStreet := min(math.Abs(math.Remainder(at.X-50, 100)), math.Abs(math.Remainder(at.Y-50, 100)))
			require.True(t, offStreet < 2.01 && max(math.Abs(at.X), math.Abs(at.Y)) < 252.01, at)
		}
	}
}

func TestPathsAndShares(t *testing.T) {
	simulator := fixture.Simulator(t, `routes:
  - {share: 3, speed: 10, path: [{x: 0, y: 20}, {x: 0, y: 20}, {x: 30, y: 20}]}
  - {speed: 10, path: [{x: 0, y: -20}, {x: 30, y: -20}, {x: 30, y: -60}, {x: 0, y: -20}]}`, sim.Config{UEs: 400, Duration: 12 * time.Second})
	north := 0
	for ue := range 400 {
		track := simulator.Track(ue, 13)
		require.InDelta(t, 0, math.Hypot(track[12].X-track[0].X, track[12].Y-track[0].Y), 1e-6, "120 m is there and back twice, or once round")
		if track[0].Y == 20 {
			north++
		}
	}
	require.InDelta(t, 300, north, 30)
}

func TestAUEWithoutALinkReportsNothing(t *testing.T) {
	const file = "routes: [{speed: 150, path: [{x: 20, y: 0}, {x: 3000, y: 0}]}]\nradio: {line_of_sight: never}"
	config := sim.Config{UEs: 1, Duration: 40 * time.Second}
	logs, err := fixture.Simulator(t, file, config).RunOne(t.Context(), sim.Trial{Scheme: handover.Legacy})
	require.NoError(t, err)
	require.Positive(t, logs[0].LinkFailures)
	require.Less(t, len(ofKind(simulate(t, file, config), schemas.KindReport)), 500)
}

func TestAnInterruptedRunClosesItsUEs(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var last *schemas.Batch
	require.ErrorIs(t, fixture.Simulator(t, "base: paper-los", sim.Config{UEs: 2, Duration: time.Hour}).Produce(ctx, func(batch *schemas.Batch) error {
		last = batch
		cancel()
		return nil
	}), context.Canceled)
	require.Len(t, ofKind(last.Records, schemas.KindClose), 2)
}

// BenchmarkSimulate says how many UEs could drive in real time. Run it with -cpu 1 for one core's.
func BenchmarkSimulate(b *testing.B) {
	for _, name := range []string{scenario.PaperLOS, scenario.PaperNLOS, scenario.City} {
		b.Run(name, func(b *testing.B) {
			const ues, duration = 2500, 30 * time.Second
			for b.Loop() {
				require.NoError(b, fixture.Simulator(b, "base: "+name, sim.Config{UEs: ues, Duration: duration}).Produce(b.Context(), func(*schemas.Batch) error { return nil }))
			}
			b.ReportMetric(float64(b.N)*ues*duration.Seconds()/b.Elapsed().Seconds(), "UEs")
		})
	}
}
