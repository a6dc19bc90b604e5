package sim_test

import (
	"errors"
	"fmt"
	"maps"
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

func attemptsUnder(t *testing.T, scheme handover.Scheme, file string) (attempts []handover.Attempt) {
	logs, err := fixture.Simulator(t, file, sim.Config{UEs: 6, Duration: 20 * time.Second, Seed: 1}).RunOne(t.Context(), sim.Trial{Scheme: scheme})
	require.NoError(t, err)
	for _, log := range logs {
		attempts = append(attempts, log.Attempts...)
	}
	return attempts
}

func TestReleasedScenariosKeepTheirUEsIDs(t *testing.T) {
	for name, prefix := range map[string]string{
		scenario.PaperLOS: "paper-los-10d7b6-s1-", scenario.PaperNLOS: "paper-nlos-50cb20-s1-", scenario.City: "city-ad001c-s1-",
	} {
		simulator, err := sim.New(scenario.BuiltIn(name), sim.Config{UEs: 1, Duration: time.Second, Seed: 1})
		require.NoError(t, err)
		require.Equal(t, prefix, simulator.Prefix)
	}
}

func TestEachLabelHasTheUEsTrueT0(t *testing.T) {
	simulator := fixture.Simulator(t, "base: region", sim.Config{UEs: 30, Duration: 40 * time.Second, Seed: 1})
	logs, err := simulator.RunOne(t.Context(), sim.Trial{Scheme: handover.Legacy})
	require.NoError(t, err)
	episodes := fixture.Corpus(t, fixture.Collect(t, simulator)).Episodes
	require.Len(t, episodes, len(logs), "no UE's silence ends its episode")
	timers, labelled := map[time.Duration]bool{}, 0
	for i, episode := range episodes {
		var number int
		_, err := fmt.Sscanf(strings.TrimPrefix(episode.UE, simulator.Prefix), "%d", &number)
		require.NoError(t, err)
		truth := logs[number].Attempts
		// The log leaves out a handover that the drive's end cuts off.
		require.Contains(t, []int{len(truth), len(truth) + 1}, len(episode.Handovers))
		for j, attempt := range truth {
			require.Equal(t, attempt.T0, episode.Handovers[j].T0)
			require.Equal(t, attempt.To, episode.Handovers[j].Target)
			timers[attempt.Reported.Sub(attempt.T0)] = true
		}
		for _, row := range fixture.Rows(episodes[i : i+1]) {
			next := slices.IndexFunc(truth, func(a handover.Attempt) bool { return a.T0 >= row.Time })
			if row.Labelled() && next >= 0 {
				require.Equal(t, truth[next].T0.Sub(row.Time).Seconds(), row.TEF)
				labelled++
			}
		}
	}
	require.ElementsMatch(t, simulator.Scenario.Settings.RandomCells.TimeToTrigger, slices.Collect(maps.Keys(timers)))
	require.Greater(t, labelled, 1000)
}

func TestSettingsComeFirstAndOnce(t *testing.T) {
	for _, byUE := range []bool{false, true} {
		simulator := fixture.Simulator(t, "base: region", sim.Config{UEs: 2, Duration: time.Second, ByUE: byUE})
		records, want := fixture.Collect(t, simulator).Records, simulator.Scenario.SettingsRecords()
		require.NotEmpty(t, want)
		require.Equal(t, want, records[:len(want)])
		require.Empty(t, ofKind(records[len(want):], schemas.KindSettings))
		require.False(t, slices.ContainsFunc(want, func(r schemas.Record) bool { return r.Time != 0 || r.UE != "" }))
	}
}

func TestEverySchemeObeysTheSettings(t *testing.T) {
	const (
		byCell = "settings: {random_cells: {offset_db: 1, hysteresis_db: 0.5, time_to_trigger: 100ms}}"
		byPair = "settings: {rows: [{neighbour: 1, individual_offset_db: 2}, {neighbour: 2, individual_offset_db: 2}, {neighbour: 3, individual_offset_db: 2}]}"
		mixed  = "settings: {rows: [{cell: 1, time_to_trigger: 160ms}, {cell: 1, neighbour: 2, time_to_trigger: 64ms}, {cell: 3, neighbour: 2, allowed: false}]}"
	)
	for _, scheme := range handover.Schemes {
		require.Equal(t, attemptsUnder(t, scheme, "event: {offset_db: 1, hysteresis_db: 0.5, time_to_trigger: 100ms}"), attemptsUnder(t, scheme, byCell))
		require.Equal(t, attemptsUnder(t, scheme, "event: {offset_db: 1}"), attemptsUnder(t, scheme, byPair))
		timers := map[string]int64{}
		for _, attempt := range attemptsUnder(t, scheme, mixed) {
			if attempt.Reported != 0 {
				timers[attempt.From+">"+attempt.To] = attempt.Reported.Sub(attempt.T0).Milliseconds()
			}
		}
		require.Equal(t, map[string]int64{"1>2": 64, "1>3": 160, "2>1": 40, "2>3": 40, "3>1": 40}, timers, scheme)
	}
}

func TestACellCanHaveItsOwnEvent(t *testing.T) {
	const file = `{report: {rsrq_and_sinr: true}, settings: {rows: [
  {cell: 1, quantity: sinr, offset_db: 9}, {cell: 2, event: a3+a5, offset_db: 15, threshold1: -60, threshold2: -85}]}}`
	seen := map[string]bool{}
	for _, record := range simulate(t, file, sim.Config{UEs: 6, Duration: 20 * time.Second, Seed: 1}) {
		if record.Kind != schemas.KindA3 && record.Kind != schemas.KindA5 {
			continue
		}
		seen[record.Serving+" "+string(record.Kind)] = true
		if record.Serving == "1" {
			own, _ := record.Cells[0].Level(schemas.SINR)
			target, _ := record.Cells[record.Target[0]-'1'].Level(schemas.SINR)
			require.InDelta(t, 11, target-own, 1.5, "just past the offset and hysteresis")
		}
	}
	require.Equal(t, map[string]bool{"1 a3": true, "2 a5": true, "3 a3": true}, seen)
}

func TestAStrongerSecondCarrierIsReportedAndChangesNothingElse(t *testing.T) {
	config := sim.Config{UEs: 3, Duration: 15 * time.Second, Seed: 1}
	want, got := simulate(t, "base: paper-los", config), simulate(t, "second_carrier: {carrier_ghz: 3.5, power_dbm: 40}", config)
	require.NotEmpty(t, ofKind(want, schemas.KindA3))
	for i := range got {
		record := &got[i]
		record.UE = want[i].UE
		if len(record.Cells) == 0 {
			continue
		}
		require.Len(t, record.Cells, 3+2)
		strongest := slices.MaxFunc(record.Cells, func(a, b schemas.Cell) int { return int(a.RSRP - b.RSRP) })
		require.Equal(t, "3500", strongest.Carrier)
		require.Contains(t, []string{"4", "5", "6"}, strongest.ID)
		record.Cells = record.Cells[:3]
		for j := range record.Cells {
			require.Equal(t, "28000", record.Cells[j].Carrier)
			record.Cells[j].Carrier = ""
		}
	}
	fixture.RequireSame(t, want, got)
}

func TestRSRQAndSINRFollowTheInterference(t *testing.T) {
	mean := func(load float64, quantity schemas.Quantity) (mean float32) {
		file := fmt.Sprintf("{radio: {load: %v}, report: {rsrq_and_sinr: true}}", load)
		reports := ofKind(simulate(t, file, sim.Config{UEs: 3, Duration: 5 * time.Second}), schemas.KindReport)
		for _, report := range reports {
			level, isMeasured := report.Cells[report.Serving[0]-'1'].Level(quantity)
			require.True(t, isMeasured && 2*level == float32(int(2*level)), "%v is in half dB", level)
			mean += level / float32(len(reports))
		}
		return mean
	}
	require.Greater(t, mean(0, schemas.SINR), mean(1, schemas.SINR)+3)
	require.Greater(t, mean(0, schemas.RSRQ), mean(1, schemas.RSRQ))
	require.InDelta(t, -11, mean(0, schemas.RSRQ), 0.1, "a twelfth, rounded down")
}

func TestEachUEKeepsItsOwnReportPeriod(t *testing.T) {
	const file = "report: {periods: [40ms, 1s], events_only: 0.3}"
	byUE := map[string][]schemas.Record{}
	for _, record := range simulate(t, file, sim.Config{UEs: 1000, Duration: 4 * time.Second, Seed: 1}) {
		byUE[record.UE] = append(byUE[record.UE], record)
	}
	counts := map[time.Duration]int{}
	for _, records := range byUE {
		reports, events := ofKind(records, schemas.KindReport), ofKind(records, schemas.KindA3)
		if len(reports) == len(events) {
			for i := range events {
				require.Equal(t, events[i].Time, reports[i].Time)
			}
			counts[0]++
			continue
		}
		period := 4 * time.Second / time.Duration(len(reports))
		for i := range reports {
			require.Equal(t, reports[0].Time.Add(time.Duration(i)*period), reports[i].Time)
		}
		counts[period]++
	}
	require.InDeltaMapValues(t, map[time.Duration]int{0: 300, 40 * time.Millisecond: 350, time.Second: 350}, counts, 45, "three standard deviations")
}

func TestARegionalDriveIsTheSameInAnyCompany(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	merged := simulate(t, "base: region", sim.Config{UEs: 20, Duration: 3 * time.Second, Seed: 1})
	slices.SortStableFunc(merged, func(a, b schemas.Record) int { return strings.Compare(a.UE, b.UE) })
	fixture.RequireSame(t, merged, simulate(t, "base: region", sim.Config{UEs: 20, Duration: 3 * time.Second, Seed: 1, ByUE: true}))
}

func TestAUEThatLeavesTheNetworkFallsSilentAndComesBack(t *testing.T) {
	const file = "{base: region, layout: {sites: 4}, report: {period: 200ms}, routes: [{speed: 150, path: [{x: 0, y: 0}, {x: 4000, y: 0}]}]}"
	reports := ofKind(simulate(t, file, sim.Config{UEs: 1, Duration: 110 * time.Second}), schemas.KindReport)
	var longest time.Duration
	for i := range reports[1:] {
		longest = max(longest, reports[i+1].Time.Sub(reports[i].Time))
	}
	require.Greater(t, longest, 30*time.Second)
}

// startingBytes is the memory that each UE adds by its first report, with its share of the cached channel.
func startingBytes(t testing.TB, sites int) (bytes float64) {
	const ues = 200
	live := func() float64 {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		return float64(memory.HeapAlloc)
	}
	simulator := fixture.Simulator(t, fmt.Sprintf("{base: region, layout: {sites: %d}}", sites), sim.Config{UEs: ues, Duration: time.Second})
	var before float64
	enough := errors.New("enough")
	err := simulator.Produce(t.Context(), func(batch *schemas.Batch) error {
		if batch.Records[0].Kind == schemas.KindSettings { // These come before any UE is made.
			before = live()
			return nil
		}
		bytes = (live() - before) / ues
		return enough
	})
	require.ErrorIs(t, err, enough)
	return bytes
}

func TestAUEsMemoryDoesNotGrowWithFarCells(t *testing.T) {
	require.InEpsilon(t, startingBytes(t, 400), startingBytes(t, 2000), 0.15)
}

// BenchmarkLayout says how many UEs could drive in real time, by the number of cells. Run it with -cpu 1 for one core's.
func BenchmarkLayout(b *testing.B) {
	for _, sites := range []int{7, 100, 1000, 5000} {
		b.Run(fmt.Sprint(3*sites, " cells"), func(b *testing.B) {
			const ues, duration = 100, 30 * time.Second
			file := fmt.Sprintf("{base: region, layout: {sites: %d}}", sites)
			for b.Loop() {
				b.StopTimer()
				simulator := fixture.Simulator(b, file, sim.Config{UEs: ues, Duration: duration})
				b.StartTimer()
				require.NoError(b, simulator.Produce(b.Context(), func(*schemas.Batch) error { return nil }))
			}
			b.ReportMetric(float64(b.N)*ues*duration.Seconds()/b.Elapsed().Seconds(), "UEs")
			b.ReportMetric(startingBytes(b, sites)/1000, "kB/UE")
		})
	}
}
